//! One member cluster.

use std::sync::Arc;

use tokio::task::AbortHandle;

use super::agent::AgentTunnels;
use super::cache::MemberCache;
use super::client::MemberClient;
use super::health::{Health, HealthState};
use super::id::MemberId;
use super::reader::{MemberReader, OtherUsers};
use super::record::Record;
use crate::api::discovery::catalog::Catalog;

pub struct Member {
    pub record: Record,
    pub id: MemberId,
    /// The origins of other records with this name.
    pub ignored_records: Vec<String>,
    pub health_state: Arc<HealthState>,
    /// For gets, lists and watches of objects.
    pub reader: Arc<dyn MemberReader>,
    /// Those as whom `reader` repeats a request that is refused.
    pub(super) other_users: OtherUsers,
    /// For everything else: proxied requests, logs, reviews and OpenAPI.
    pub client: Arc<MemberClient>,
    /// What `reader` answers from where it can. An alias has none.
    pub cache: Option<Arc<dyn MemberCache>>,
    /// Present if the member is reached through its agents.
    pub agent: Option<Arc<AgentTunnels>>,
    /// The registry ends the probe with the record, although open requests may hold this member for longer.
    pub(super) probe: Option<AbortHandle>,
}

impl Member {
    pub fn name(&self) -> &str {
        &self.record.name
    }

    pub fn health(&self) -> Arc<Health> {
        self.health_state.current()
    }

    /// Whether `other` is an alias that reaches this member's cluster as another user.
    pub fn has_other_user(&self, other: &Member) -> bool {
        self.other_users.load().iter().any(|client| Arc::ptr_eq(client, &other.client))
    }

    /// The span of all work for this member.
    pub fn span(&self) -> tracing::Span {
        tracing::debug_span!("member", cluster = self.name())
    }
}

/// Equal catalogs are interned, so comparing addresses is enough.
pub fn distinct_catalogs(members: &[Arc<Member>]) -> Vec<Arc<Catalog>> {
    let mut distinct: Vec<Arc<Catalog>> = Vec::new();
    for catalog in members.iter().filter_map(|member| member.health().catalog.clone()) {
        if !distinct.iter().rev().any(|known| Arc::ptr_eq(known, &catalog)) {
            distinct.push(catalog);
        }
    }
    distinct
}
