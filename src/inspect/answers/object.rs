//! One object's YAML. It is polled, since it costs one member one get.

use std::time::Duration;

use super::application::ObjectName;
use super::publisher::{Freshness, Poll, Publisher};
use crate::inspect::client::Client;
use crate::inspect::error::ReadError;
use crate::inspect::manifest::{self, Manifest};

const INTERVAL: Duration = Duration::from_secs(5);

/// The name is the one that the fleet view has.
pub async fn follow(
    client: &Client,
    object: &ObjectName,
    publisher: &mut Publisher<Manifest>,
) -> Result<(), ReadError> {
    let mut poll = Poll::every(INTERVAL);
    loop {
        let manifest = manifest::read(client, &object.resource, &object.namespace, &object.name).await?;
        publisher.send(manifest, Freshness::default()).await;
        if client.is_past() {
            return Ok(());
        }
        poll.wait().await;
    }
}
