//! Keeps a member's types in the store, and gives them back to a server that starts while the member is down.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::clock::{Micros, timestamp};
use super::member::{MemberHistory, NOT_READY};
use super::store::StoreError;
use crate::api::discovery::catalog::Catalog;
use crate::cache::ServedType;
use crate::members::HealthState;

/// Retention deletes a catalog that is much older, unless its member has a stream.
pub const SAVE_INTERVAL: Duration = Duration::from_secs(3600);
const RETRY_INTERVAL: Duration = Duration::from_secs(10);

pub async fn keep_catalog(member: Arc<MemberHistory>) {
    let context = &member.context;
    let mut saved: Option<(Arc<Catalog>, Instant)> = None;
    let mut may_be_stored = true;
    loop {
        let state = member.client.load().health.clone();
        let changed = state.changed();
        let health = state.current();
        let is_saved = |catalog| saved.as_ref().is_some_and(|(it, at)| it == catalog && at.elapsed() < SAVE_INTERVAL);

        // The recorders report a store that fails.
        match &health.catalog {
            Some(catalog) if health.ready && !is_saved(catalog) => {
                let writer = context.database.writer().await;
                let outcome = writer.save_catalog(&member.id, catalog, context.clock.read().wall).await;
                saved = outcome.ok().map(|()| (catalog.clone(), Instant::now()));
            }
            None if health.is_probed() && may_be_stored => may_be_stored = restore(&member, &state).await != Ok(false),
            _ => {}
        }
        let _ = timeout(RETRY_INTERVAL, changed).await;
    }
}

/// Does nothing once the member has answered. Returns whether the store has its types.
pub async fn restore(member: &MemberHistory, health: &HealthState) -> Result<bool, StoreError> {
    let database = &member.context.database;
    let Some(catalog) = database.catalog(&member.id).await? else { return Ok(false) };

    // A span that has ended with no cause says when kubefan stopped, and nothing of the member.
    let mut outage_began = None;
    for recording in &member.recordings {
        let Some(served) = ServedType::resolve(&recording.cached.type_name, &catalog, "") else { continue };
        let Some(stream) = database.stream(&member.id, &served.path.type_name()).await? else { continue };
        let last = database.span_at(stream.id, Micros::MAX).await?.map(|(span, _)| span);
        outage_began = outage_began.max(last.filter(|span| span.cause.starts_with(NOT_READY)).map(|span| span.until));
    }
    health.restore(catalog, outage_began.map(timestamp));
    Ok(true)
}
