//! What a watch does before it asks a member again.
//!
//! All watches of a member lose it together, and would come back together. So each waits for the member's cache, if one is
//! about to become current. If it must ask the member itself, it waits for its turn.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use crate::fleet::member_query::MemberQuery;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{FirstPage, PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::members::MemberError;
use crate::members::reader::Freshness;

/// For a member that the client knows to be missing. Any other waits no longer than the member timeout.
const MAX_WAIT_FOR_CACHE: Duration = Duration::from_secs(30);

pub struct Reconnect<'a> {
    pub target: &'a Target,
    pub query: &'a MemberQuery,
    /// Whether the client has been told that the member is missing.
    pub is_missing: bool,
}

impl Reconnect<'_> {
    pub async fn before_list(&self) {
        self.wait(None).await;
    }

    /// Fails if the member has returned with an earlier version than the watch's. It would accept the watch, and send
    /// nothing until it has reached that version again.
    pub async fn before_watch(&self, version: &str) -> Result<(), MemberError> {
        let has_turn = self.wait(Some(version)).await;
        if has_turn && self.is_missing && self.is_ahead_of_member(version).await {
            return Err(MemberError::expired("its version has gone back, as after a restore from a backup"));
        }
        Ok(())
    }

    /// Returns whether the member itself will be asked. One that is not ready is not: the request fails at once.
    async fn wait(&self, version: Option<&str>) -> bool {
        let member = &self.target.member;
        let wait = async {
            let max_wait = if self.is_missing { MAX_WAIT_FOR_CACHE } else { self.query.read.timeout };
            let cached = member.reader.wait_for_cache(&self.query.read, &self.query.selectors, version);
            let is_cached = timeout(max_wait, cached).await == Ok(true);
            if !is_cached {
                member.health_state.recovery.turn().await;
            }
            !is_cached
        };

        tokio::select! {
            biased;
            _ = member.health_state.wait_until_unready() => false,
            has_turn = wait => has_turn,
        }
    }

    /// The first watch of each type asks the member, and the others use its answer.
    async fn is_ahead_of_member(&self, version: &str) -> bool {
        let Ok(version) = version.parse() else { return false };
        let recovery = &self.target.member.health_state.recovery;
        let type_name = self.query.read.path.type_name();
        if recovery.has_reached(&type_name, version) {
            return false;
        }
        // The caller may be allowed to watch and not to list. Any other failure is left for the watch to meet.
        let Some(newest) = self.newest_version().await else { return false };
        recovery.record_version(type_name, newest);
        newest < version
    }

    async fn newest_version(&self) -> Option<u64> {
        let mut read = MemberRequest::clone(&self.query.read);
        read.inner.freshness = Freshness { is_live: true, ..Freshness::default() };
        let one_item = FirstPage { limit: 1, ..PagerQueue::first_page(0, 1, None) };
        let mut pager = Pager::open(Arc::new(read), self.target.clone(), PageStart::default(), one_item).await.ok()?;
        pager.stop().await.ok()?;
        pager.version().parse().ok()
    }
}
