//! What the registry needs of a cache, and what a cache says about itself.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::watch;

use super::client::MemberClient;
use super::id::MemberId;
use super::reader::MemberReader;

/// What all members' caches share.
pub trait Cache: Send + Sync {
    /// Must be called within the runtime. `state_changed` is told whenever a type's state changes.
    fn start(
        &self,
        name: &str,
        id: MemberId,
        client: &MemberClient,
        state_changed: &watch::Sender<()>,
    ) -> Arc<dyn MemberCache>;

    fn usage(&self) -> CacheUsage;
}

pub trait MemberCache: Send + Sync {
    /// It asks `live` whatever the cache cannot answer.
    fn reader(&self, name: &str, live: Arc<MemberClient>) -> Arc<dyn MemberReader>;

    fn statuses(&self) -> Vec<CacheStatus>;

    /// For a new credential of the same cluster.
    fn use_client(&self, client: &MemberClient);

    /// Frees the objects, although open requests may hold the member for longer.
    fn stop(&self);
}

pub struct CacheUsage {
    pub limit: usize,
    pub bytes: usize,
    /// How many changes it has received.
    pub events: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum CacheState {
    Loading,
    Current,
    LastKnown,
    NotServed,
    Forbidden,
    DoesNotFit,
    Unsupported,
    Failed,
}

pub struct CacheStatus {
    /// As the operator named it.
    pub type_name: String,
    pub state: CacheState,
    pub message: String,
    pub objects: usize,
    pub bytes: usize,
    /// When the objects were last known to be current, if they no longer are.
    pub last_seen: Option<Timestamp>,
}
