//! The unhealthy objects that the matrix of workloads does not have.

use super::client::Client;
use super::copies::Selection;
use super::discovery::Discovery;
use super::error::ReadError;
use super::filter::Filter;
use super::search::{self, Found};
use crate::workloads::health::Health;

const TYPES: [&str; 3] = ["nodes", "pods", "persistentvolumeclaims"];

/// The worst first.
pub async fn find(client: &Client, namespace: &str) -> Result<Found, ReadError> {
    let discovery = Discovery::read(client).await?;
    let served = TYPES.into_iter().filter_map(|name| discovery.resolve(name).ok());
    let types: Vec<_> = served.filter(|it| it.namespaced || namespace.is_empty()).map(|it| it.name()).collect();
    let selection = Selection { namespace, ..Selection::default() };
    let filter = Filter::new(None, None, true)?;
    let mut found = search::search(client, &types, &selection, "", &filter, &|_| {}).await?;
    found.objects.retain(|object| object.status.health != Health::Suspended);
    found
        .objects
        .sort_by_key(|object| (object.status.health != Health::Degraded, object.status.health != Health::Unknown));
    Ok(found)
}
