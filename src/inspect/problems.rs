//! The unhealthy objects that the matrix of workloads does not have.

use super::client::Client;
use super::copies::Selection;
use super::error::ReadError;
use super::filter::Filter;
use super::per_type;
use super::resource_type::ResourceType;
use super::search::{self, Found};
use super::searched_types::has_health;
use crate::workloads::health::Health;

const TYPES: [&str; 3] = ["nodes", "pods", "persistentvolumeclaims"];

/// The worst first.
pub async fn find(client: &Client, namespace: &str) -> Result<Found, ReadError> {
    let discovery = per_type::discover(client).await?;
    let is_usual = |name: &str| TYPES.contains(&name);
    let mut searched = discovery.preferred();
    searched.retain(|resource| is_usual(&resource.name()) || has_health(resource) && !is_left_out(resource));
    searched.retain(|resource| resource.namespaced || namespace.is_empty());

    let selection = Selection { namespace, ..Selection::default() };
    let filter = Filter::new(None, None, true)?;
    let mut found = search::search_types(client, &searched, &selection, "", &filter, &|_| {}).await?;
    // Few users may list them all, so one line names them.
    let refused = found.failed.extract_if(.., |name, error| error.is_forbidden() && !is_usual(name));
    let refused: Vec<_> = refused.map(|(name, _)| name).collect();
    if !refused.is_empty() {
        found.omissions.warnings.insert(format!("you may not list {}, so they are not judged", refused.join(", ")));
    }

    found.objects.retain(|object| object.status.health != Health::Suspended);
    found
        .objects
        .sort_by_key(|object| (object.status.health != Health::Degraded, object.status.health != Health::Unknown));
    Ok(found)
}

/// The matrix has the workloads. CRDs come to megabytes in each cluster, too much to read twice a minute.
fn is_left_out(resource: &ResourceType) -> bool {
    matches!(resource.group.as_str(), "apps" | "batch" | "apiextensions.k8s.io")
}
