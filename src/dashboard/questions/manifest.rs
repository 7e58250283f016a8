//! One object as its member holds it.

use serde::Serialize;
use serde_json::Value;

use super::types::Catalog;
use super::{Client, FLEET, Failure};
use crate::api::accept::JSON;
use crate::api::names;
use crate::workloads::fields::Fields;
use crate::workloads::health::{self, Verdict};

#[derive(Serialize)]
pub struct Manifest {
    yaml: String,
    /// Those that have logs.
    containers: Vec<String>,
    #[serde(flatten)]
    verdict: Verdict,
}

/// `name` is one from the fleet view.
pub async fn read(client: &Client, resource: &str, namespace: &str, name: &str) -> Result<Manifest, Failure> {
    let catalog = Catalog::read(client).await?;
    let resource = catalog.resolve(resource)?;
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
        yaml: serde_saphyr::to_string(&object)
            .map_err(|error| Failure::unanswered(format!("it has no YAML form: {error}")))?,
        containers: containers.map(|container| container.text("/name").to_owned()).collect(),
        verdict: health::judge(resource.as_kind(), &object),
    })
}
