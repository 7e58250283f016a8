//! The source of named fleets: the ConfigMap `kubefan-fleets`.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use serde::Deserialize;
use tokio::sync::oneshot;

use crate::api::label_selector::LabelSelector;
use crate::api::names::{FLEET_OF_ALL, FLEETS_CONFIG_MAP, is_dns_label};
use crate::api::text::one_line;
use crate::members::Registry;
use crate::members::named_fleet::{FleetDefinition, NamedFleet};
use crate::members::sources::informer;

/// A misspelt or forgotten selector must not select every member, so it is required and nothing else is allowed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    selector: Option<String>,
    #[serde(default)]
    strict: bool,
}

/// The receiver fires once the fleets are in the registry.
pub fn start(hub: kube::Client, namespace: &str, registry: Arc<Registry>) -> oneshot::Receiver<()> {
    let config = watcher::Config::default().fields(&format!("metadata.name={FLEETS_CONFIG_MAP}"));
    informer::spawn(Api::namespaced(hub, namespace), config, move |maps: Vec<&DeserializeGuard<ConfigMap>>| {
        registry.publish_fleets(maps.into_iter().filter_map(|map| map.0.as_ref().ok()).flat_map(read).collect());
    })
}

fn read(map: &ConfigMap) -> Vec<NamedFleet> {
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
            fleets.push(NamedFleet { name: name.clone(), created, definition: definition(name, yaml) });
        }
    }
    fleets
}

fn definition(name: &str, yaml: &[u8]) -> Result<FleetDefinition, String> {
    if !is_dns_label(name) {
        return Err("its name must be a DNS label, such as prod-eu".to_owned());
    }
    let stored: Stored = serde_saphyr::from_slice(yaml).map_err(|error| {
        let cause = one_line(error.to_string().lines().next().unwrap_or_default());
        format!("it must be YAML like {{selector: \"env=prod\", strict: false}}: {cause}")
    })?;
    let selector = stored.selector.ok_or("it has no selector; write selector: \"\" to mean every member")?;
    Ok(FleetDefinition {
        selector: LabelSelector::parse(&selector).map_err(|error| one_line(&error.to_string()))?,
        strict: stored.strict,
    })
}
