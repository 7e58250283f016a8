//! Named fleets, from the ConfigMap `kubefan-fleets`.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use serde::Deserialize;
use tokio::sync::oneshot;

use super::sources::informer::follow;
use super::{Member, Registry};
use crate::api::label_selector::LabelSelector;
use crate::api::names::{CLUSTER_LABEL, FLEET_OF_ALL, FLEETS_CONFIG_MAP, MEMBER_LABEL_PREFIX, is_dns_label};
use crate::api::text::one_line;

#[derive(Debug, PartialEq)]
pub struct Fleet {
    pub name: String,
    pub created: Option<Timestamp>,
    /// Or what is wrong with it. A fleet that cannot be read has no members.
    pub definition: Result<Definition, String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Definition {
    pub selector: LabelSelector,
    pub strict: bool,
}

/// A misspelt or forgotten selector must not select every member, so it is required and nothing else is allowed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    selector: Option<String>,
    #[serde(default)]
    strict: bool,
}

impl Fleet {
    pub(super) fn of_all() -> Self {
        Self { name: FLEET_OF_ALL.to_owned(), created: None, definition: Ok(Definition::default()) }
    }

    pub fn includes(&self, member: &Member) -> bool {
        self.definition.as_ref().is_ok_and(|definition| {
            definition.selector.0.iter().all(|term| {
                let key = term.key.strip_prefix(MEMBER_LABEL_PREFIX).unwrap_or(&term.key);
                let label = member.record.labels.get(key).map(String::as_str);
                term.test.passes(if key == CLUSTER_LABEL { Some(member.name()) } else { label })
            })
        })
    }
}

/// The receiver fires once the fleets are in the registry.
pub fn start(hub: kube::Client, namespace: &str, registry: Arc<Registry>) -> oneshot::Receiver<()> {
    let config = watcher::Config::default().fields(&format!("metadata.name={FLEETS_CONFIG_MAP}"));
    follow(Api::namespaced(hub, namespace), config, move |maps: Vec<&DeserializeGuard<ConfigMap>>| {
        registry.publish_fleets(maps.into_iter().filter_map(|map| map.0.as_ref().ok()).flat_map(read).collect());
    })
}

fn read(map: &ConfigMap) -> Vec<Fleet> {
    let created = map.metadata.creation_timestamp.as_ref().map(|time| time.0);
    let texts = map.data.iter().flatten().map(|(name, text)| (name, text.as_bytes()));
    let binaries = map.binary_data.iter().flatten().map(|(name, bytes)| (name, bytes.0.as_slice()));
    let mut fleets = Vec::new();
    for (name, yaml) in texts.chain(binaries) {
        if name == FLEET_OF_ALL {
            tracing::warn!(
                "the fleet {FLEET_OF_ALL} always has every member; its key in {FLEETS_CONFIG_MAP} is ignored"
            );
        } else {
            fleets.push(Fleet { name: name.clone(), created, definition: definition(name, yaml) });
        }
    }
    fleets
}

fn definition(name: &str, yaml: &[u8]) -> Result<Definition, String> {
    if !is_dns_label(name) {
        return Err("its name must be a DNS label, such as prod-eu".to_owned());
    }
    let stored: Stored = serde_saphyr::from_slice(yaml).map_err(|error| {
        let cause = one_line(error.to_string().lines().next().unwrap_or_default());
        format!("it must be YAML like {{selector: \"env=prod\", strict: false}}: {cause}")
    })?;
    let selector = stored.selector.ok_or("it has no selector; write selector: \"\" to mean every member")?;
    Ok(Definition {
        selector: LabelSelector::parse(&selector).map_err(|status| status.message)?,
        strict: stored.strict,
    })
}
