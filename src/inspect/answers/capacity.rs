//! Each cluster's capacity, counted again whenever one of its nodes or pods changes.

use std::collections::BTreeSet;

use serde::Serialize;

use super::coverage::{Coverage, Reading};
use super::publisher::Publisher;
use crate::inspect::capacity::{SCHEDULED_AND_UNFINISHED, with_cause};
use crate::inspect::client::{Client, FLEET};
use crate::inspect::error::ReadError;
use crate::inspect::informer::{Informer, Store, Summary, Wakeup};
use crate::inspect::list_watch::ListWatch;
use crate::workloads::capacity::{Capacity, CapacityCounter, Contribution};

const MAX_MALFORMED: usize = 10;

/// A cluster that has no node has no row.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClusterCapacity {
    #[serde(flatten)]
    capacity: Capacity,
    /// Some of the nodes and pods that are left out of the figures, each with its cause.
    malformed: Vec<String>,
}

impl Summary for Contribution {}

pub async fn follow(
    client: &Client,
    (): &(),
    publisher: &mut Publisher<Coverage, ClusterCapacity>,
) -> Result<(), ReadError> {
    // A cluster that does not answer has no room to offer.
    let client = &client.clone().without_last_known();
    let mut wakeup = Wakeup::default();
    let nodes = ListWatch::new(format!("{FLEET}/api/v1/nodes"));
    let nodes = Informer::start(client, nodes, &wakeup, |node, _| Some(Contribution::of_node(&node.object)));
    let pods = ListWatch::new(format!("{FLEET}/api/v1/pods")).with_fields(SCHEDULED_AND_UNFINISHED);
    let pods = Informer::start(client, pods, &wakeup, |pod, _| Contribution::of_pod(&pod.object));

    loop {
        wakeup.changed().await;
        let reading = count_changed(&mut nodes.store(), &mut pods.store(), publisher);
        match reading.first_failure() {
            Some(error) => publisher.fail(&with_cause(error.clone())).await,
            None => reading.publish(publisher, reading.has_answer().then(|| reading.coverage())).await,
        }
    }
}

fn count_changed(
    nodes: &mut Store<Contribution>,
    pods: &mut Store<Contribution>,
    publisher: &mut Publisher<Coverage, ClusterCapacity>,
) -> Reading {
    let changed: BTreeSet<_> = nodes.take_changed().into_keys().chain(pods.take_changed().into_keys()).collect();
    for cluster in changed {
        let mut counter = CapacityCounter::default();
        nodes.of_cluster(&cluster).chain(pods.of_cluster(&cluster)).for_each(|(_, object)| counter.add(object));
        let capacity = counter.finish();
        let malformed = capacity.malformed.iter().take(MAX_MALFORMED).cloned().collect();
        let has_nodes = nodes.of_cluster(&cluster).next().is_some();
        publisher.set_row(cluster, has_nodes.then_some(ClusterCapacity { capacity, malformed }));
    }

    let mut reading = Reading::of("nodes", nodes);
    reading.add("pods", pods);
    reading
}
