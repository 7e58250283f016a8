//! How full each cluster is.

use std::collections::BTreeMap;

use serde::Serialize;

use super::listing::Listing;
use super::roster::Roster;
use super::{Client, FLEET, Failure, Gaps};
use crate::workloads::capacity::{Capacity, Ledger};
use crate::workloads::fields::Fields;

/// Only spares the transfer: the ledger would pass over the other pods anyway.
const PLACED: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";

#[derive(Serialize)]
pub struct FleetCapacity {
    /// Those whose nodes and pods were both read.
    pub clusters: BTreeMap<String, Capacity>,
    pub total: Capacity,
    #[serde(flatten)]
    pub gaps: Gaps,
}

pub async fn measure(client: &Client) -> Result<FleetCapacity, Failure> {
    let roster = Roster::read(client).await?;
    let mut ledgers: BTreeMap<String, Ledger> = BTreeMap::new();
    let nodes = Listing::new(format!("{FLEET}/api/v1/nodes"));
    let listed = nodes.each(client, |node| ledgers.entry(node.cluster().to_owned()).or_default().add_node(&node));
    let mut gaps = listed.await?.gaps;
    let pods = Listing::new(format!("{FLEET}/api/v1/pods")).with("fieldSelector", PLACED);
    let listed = pods.each(client, |pod| ledgers.get_mut(pod.cluster()).into_iter().for_each(|it| it.add_pod(&pod)));
    gaps.add(listed.await?.gaps);
    roster.explain_silence(client, &ledgers.keys().map(String::as_str).collect(), &mut gaps).await;

    let (mut clusters, mut total) = (BTreeMap::new(), Capacity::default());
    for name in roster.names().filter(|name| !gaps.missing.contains_key(*name)) {
        let capacity = ledgers.remove(name).unwrap_or_default().close();
        gaps.warnings.extend(capacity.malformed.iter().map(|cause| format!("{name} is counted without {cause}")));
        total.add(&capacity);
        clusters.insert(name.to_owned(), capacity);
    }
    Ok(FleetCapacity { clusters, total, gaps })
}
