//! One object's YAML, as its member stores it.

use serde::Serialize;
use serde_json::Value;

use super::client::{Client, FLEET};
use super::discovery::Discovery;
use super::error::ReadError;
use super::last_known::take_last_seen;
use super::scope::Scope;
use super::{secret_values, yaml};
use crate::api::accept::JSON;
use crate::api::names;
use crate::workloads::fields::Fields;
use crate::workloads::health::HealthStatus;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Manifest {
    pub yaml: String,
    /// Whose copy it is. Empty on a member's own API.
    #[serde(skip)]
    pub cluster: String,
    /// Set if the cluster does not answer. The YAML is then the fleet view's last known copy.
    #[serde(rename = "lastSeen")]
    last_seen: Option<String>,
    #[serde(flatten)]
    pub status: HealthStatus,
    #[serde(rename = "hasHealth")]
    has_health: bool,
}

/// `name` is the object's name in the fleet view.
pub async fn read(client: &Client, resource: &str, namespace: &str, name: &str) -> Result<Manifest, ReadError> {
    let discovery = Discovery::read(client).await?;
    let resource = discovery.resolve(resource)?;
    if resource.namespaced && namespace.is_empty() {
        return Err(ReadError::InvalidRequest(format!("{} are in namespaces, so name one", resource.name())));
    }
    let (mut object, headers) = client.get::<Value>(&resource.path(FLEET, namespace, name)?, JSON).await?;
    let is_last_known = headers.contains_key(names::LAST_KNOWN_CLUSTERS_HEADER);
    let last_seen = is_last_known.then(|| take_last_seen(&mut object).unwrap_or_default());

    let cluster = if matches!(client.scope, Scope::Fleet(_)) { object.cluster().to_owned() } else { String::new() };

    // The fleet view adds a label and rewrites references, so YAML that may be copied comes from the member itself.
    if !is_last_known && !client.is_past() && names::is_dns_label(&cluster) {
        let suffix = format!("@{cluster}");
        let [namespace, name] = [namespace, name].map(|text| text.strip_suffix(&suffix).unwrap_or(text));
        object = client.get_on_member(&cluster, &resource.path("", namespace, name)?).await?;
    }

    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    secret_values::hide(client, resource, &mut object);
    Ok(Manifest {
        yaml: yaml::of(&object)?,
        cluster,
        last_seen,
        status: resource.assess(&object),
        has_health: resource.has_health(&object),
    })
}
