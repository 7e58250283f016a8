//! The source of named fleets: the ConfigMap `kubefan-fleets`.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use serde::Deserialize;
use tokio::sync::oneshot;

use super::informer;
use crate::api::label_selector::LabelSelector;
use crate::api::names::{FLEET_OF_ALL, FLEETS_CONFIG_MAP, is_dns_label};
use crate::api::text::one_line;
use crate::members::{FleetDefinition, NamedFleet, Registry};
use crate::query::magnitude::seconds;

/// A misspelt or forgotten selector must not select every member, so it is required and nothing else is allowed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct StoredFleet {
    selector: Option<String>,
    strict: Option<bool>,
    last_known: Option<String>,
}

/// The receiver fires once the fleets are in the registry.
pub fn start(hub: kube::Client, namespace: &str, registry: Arc<Registry>) -> oneshot::Receiver<()> {
    let config = watcher::Config::default().fields(&format!("metadata.name={FLEETS_CONFIG_MAP}"));
    let mut last_read: Option<ConfigMap> = None;
    let publish = move |maps: Vec<&DeserializeGuard<ConfigMap>>, error: Option<&str>| {
        let decoded = maps.first().map(|map| map.0.as_ref()).transpose();
        if let Ok(map) = decoded {
            last_read = map.cloned();
        }
        let mut fleets = last_read.as_ref().map(read).unwrap_or_default();
        if let Some(cause) = error.or(decoded.err().map(|invalid| invalid.error.as_str())) {
            let problem = one_line(&format!("cannot read the ConfigMap {FLEETS_CONFIG_MAP}: {cause}"));
            fleets.iter_mut().for_each(|fleet| fleet.definition = Err(problem.clone()));
        }
        registry.publish_fleets(fleets);
    };
    informer::spawn_with_error(Api::namespaced(hub, namespace), config, publish)
}

pub fn read(map: &ConfigMap) -> Vec<NamedFleet> {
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
            fleets.push(NamedFleet {
                name: name.clone(),
                created,
                definition: parse(yaml).and_then(|it| it.definition(name)),
            });
        }
    }
    fleets
}

fn parse(yaml: &[u8]) -> Result<StoredFleet, String> {
    // Unquoted, the term `!legacy` is a YAML tag, and ignoring it would select more members.
    let options = serde_saphyr::options! { reject_unsupported_tags: true };
    serde_saphyr::from_slice_with_options(yaml, options).map_err(|error| {
        let cause = one_line(error.to_string().lines().next().unwrap_or_default());
        format!("it must be YAML like {{selector: \"env=prod\", strict: true}}: {cause}")
    })
}

impl StoredFleet {
    pub(super) fn definition(&self, name: &str) -> Result<FleetDefinition, String> {
        if !is_dns_label(name) {
            return Err("its name must be a DNS label, such as prod-eu".to_owned());
        }
        let selector = self.selector.as_ref().ok_or("it has no selector; write selector: \"\" to mean every member")?;
        let duration = |text: &str| {
            let duration = seconds(text.trim()).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            duration.ok_or("lastKnown must be a duration, such as 30m or 2d")
        };

        let last_known = self.last_known.as_deref().map(duration).transpose()?.filter(|age| !age.is_zero());
        if self.strict == Some(true) && last_known.is_some() {
            return Err("a strict fleet cannot have lastKnown, since it gives whole and fresh answers only".to_owned());
        }
        Ok(FleetDefinition {
            last_known,
            selector: LabelSelector::parse(selector).map_err(|error| one_line(&error.to_string()))?,
            strict: self.strict,
        })
    }
}
