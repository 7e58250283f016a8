//! The unhealthy objects that the matrix of workloads does not have.

use super::client::Client;
use super::copies::Selection;
use super::error::ReadError;
use super::filter::Filter;
use super::per_type;
use super::resource_type::ResourceType;
use super::search::{self, Found, SearchedTypes};
use crate::workloads::health::Health;

const TYPES: [&str; 3] = ["nodes", "pods", "persistentvolumeclaims"];

/// The worst first.
pub async fn find(client: &Client, namespace: &str) -> Result<Found, ReadError> {
    let discovery = per_type::discover(client).await?;
    let required = TYPES.into_iter().filter_map(|name| discovery.resolve(name).ok()).collect();
    let mut searched = SearchedTypes { required, ..SearchedTypes::default() };
    searched.add_types_with_health(&discovery);
    searched.optional.retain(|resource| !is_left_out(resource));
    if !namespace.is_empty() {
        searched.keep_namespaced();
    }

    let selection = Selection { namespace, ..Selection::default() };
    let filter = Filter::new(None, None, true)?;
    let mut found = search::search_types(client, &searched, &selection, "", &filter, &|_| {}).await?;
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
