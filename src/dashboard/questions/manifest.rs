//! One object's YAML, as its member stores it.

use serde::Serialize;
use serde_json::Value;

use super::client::{Client, FLEET};
use super::discovery::Discovery;
use super::error::ReadError;
use crate::api::accept::JSON;
use crate::api::names;
use crate::workloads::fields::Fields;
use crate::workloads::health::{self, HealthStatus};

#[derive(Serialize)]
pub struct Manifest {
    yaml: String,
    /// The names of a pod's containers. Empty for other types.
    containers: Vec<String>,
    #[serde(flatten)]
    status: HealthStatus,
}

/// `name` is the object's name in the fleet view.
pub async fn read(client: &Client, resource: &str, namespace: &str, name: &str) -> Result<Manifest, ReadError> {
    let discovery = Discovery::read(client).await?;
    let resource = discovery.resolve(resource)?;
    // The fleet view rewrites names and selectors, so YAML that may be copied comes from the member itself.
    let path = match name.rsplit_once('@').filter(|(_, cluster)| names::is_dns_label(cluster)) {
        Some((name, cluster)) => {
            resource.path(&format!("{}/clusters/{cluster}/proxy", names::PROXY_PATH), namespace, name)
        }
        None => resource.path(FLEET, namespace, name),
    };
    let (mut object, _) = client.get::<Value>(&path?, JSON).await?;
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    let lists = ["/spec/containers", "/spec/initContainers", "/spec/ephemeralContainers"];
    let containers =
        lists.iter().filter(|_| resource.name() == "pods").flat_map(|it| object.list(it).unwrap_or_default());
    Ok(Manifest {
        yaml: serde_saphyr::to_string(&object).map_err(|error| ReadError::Yaml(error.to_string()))?,
        containers: containers.map(|container| container.text("/name").to_owned()).collect(),
        status: health::assess(resource.group_kind(), &object),
    })
}
