//! The clusters that the user may use, and her namespaces. No member is asked.

use std::time::Duration;

use serde::Serialize;

use super::publisher::{Freshness, Poll, Publisher};
use crate::inspect::client::Client;
use crate::inspect::cluster_list::{self, Cluster};
use crate::inspect::error::ReadError;

/// It is polled, since a user may be allowed to read a fleet's members and not to watch `Cluster`s.
const INTERVAL: Duration = Duration::from_secs(2);

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Fleets {
    /// The named fleets that the user may choose.
    fleets: Vec<String>,
}

pub async fn follow(client: &Client, (): &(), publisher: &mut Publisher<Fleets, Cluster>) -> Result<(), ReadError> {
    let mut poll = Poll::every(INTERVAL);
    loop {
        let (list, fleets) = tokio::try_join!(cluster_list::read(client), cluster_list::fleet_names(client))?;
        let clusters = cluster_list::describe(client, &list).await?;
        publisher.set_rows(clusters.into_iter().map(|cluster| (cluster.name.clone(), cluster)));
        publisher.send(Fleets { fleets }, Freshness::default()).await;
        poll.wait().await;
    }
}

/// Empty if no grant limits her.
pub async fn own_namespaces(client: &Client, (): &(), publisher: &mut Publisher<Vec<String>>) -> Result<(), ReadError> {
    publisher.send(client.own_namespaces.clone(), Freshness::default()).await;
    Ok(())
}
