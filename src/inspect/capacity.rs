//! The capacity of each cluster, and of the fleet.

use std::collections::BTreeMap;

use serde::Serialize;

use super::access::check_access;
use super::client::{Client, FLEET};
use super::error::ReadError;
use super::list_watch::ListWatch;
use super::omissions::Omissions;
use crate::workloads::capacity::{Capacity, CapacityCounter};
use crate::workloads::fields::Fields;

/// This only saves bandwidth: the counter ignores the other pods anyway.
pub(super) const SCHEDULED_AND_UNFINISHED: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";

#[derive(Serialize)]
pub struct FleetCapacity {
    /// The clusters whose nodes and pods could both be listed.
    pub clusters: BTreeMap<String, Capacity>,
    pub total: Capacity,
    #[serde(flatten)]
    pub omissions: Omissions,
}

pub async fn measure(client: &Client) -> Result<FleetCapacity, ReadError> {
    // A cluster that does not answer has no room to offer.
    let client = &client.clone().without_last_known();
    check_access(client).await?;
    let mut counters: BTreeMap<String, CapacityCounter> = BTreeMap::new();
    let nodes = ListWatch::new(format!("{FLEET}/api/v1/nodes"));
    let listed = nodes.for_each(client, |node| counters.entry(node.cluster().to_owned()).or_default().add_node(&node));
    let mut omissions = listed.await.map_err(with_cause)?.omissions;
    let pods = ListWatch::new(format!("{FLEET}/api/v1/pods")).with_fields(SCHEDULED_AND_UNFINISHED);
    let listed =
        pods.for_each(client, |pod| counters.get_mut(pod.cluster()).into_iter().for_each(|it| it.add_pod(&pod)));
    omissions.add(listed.await.map_err(with_cause)?.omissions);

    let mut clusters = BTreeMap::new();
    let mut total = Capacity::default();
    for name in omissions.selected.iter().filter(|name| !omissions.missing.contains_key(*name)) {
        let capacity = counters.remove(name).unwrap_or_default().finish();
        omissions.warnings.extend(capacity.malformed.iter().map(|cause| format!("{name} is counted without {cause}")));
        omissions.is_incomplete |= !capacity.malformed.is_empty();
        total.add(&capacity);
        clusters.insert(name.to_owned(), capacity);
    }
    Ok(FleetCapacity { clusters, total, omissions })
}

pub(super) fn with_cause(error: ReadError) -> ReadError {
    if !error.is_forbidden() {
        return error;
    }
    error.explained("capacity counts nodes and the pods of every namespace, which you may not read")
}
