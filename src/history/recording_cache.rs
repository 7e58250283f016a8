//! The cache, with a recorder for each of a member's recorded types.

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::discovery::keep_catalog;
use super::member::MemberHistory;
use super::reader::HistoryReader;
use super::recorder::Recorder;
use super::recording::Recording;
use super::service::History;
use crate::cache::{CacheConfig, MemberStores, MemoryCache};
use crate::members::MemberId;
use crate::members::cache::{Cache, CacheStatus, CacheUsage, MemberCache};
use crate::members::client::MemberClient;
use crate::members::reader::MemberReader;
use crate::query::HealthRules;

struct RecordingCache {
    cache: MemoryCache,
    history: Arc<History>,
}

struct RecordedMember {
    stores: MemberStores,
    history: Arc<MemberHistory>,
    stop: CancellationToken,
}

/// `None` if no type is cached.
pub fn build_cache(config: CacheConfig, rules: &HealthRules, history: Option<&Arc<History>>) -> Option<Box<dyn Cache>> {
    let cache = config.into_cache(rules)?;
    Some(match history {
        Some(history) => Box::new(RecordingCache { cache, history: history.clone() }),
        None => Box::new(cache),
    })
}

impl Cache for RecordingCache {
    fn start(
        &self,
        name: &str,
        id: MemberId,
        client: &MemberClient,
        state_changed: &watch::Sender<()>,
    ) -> Arc<dyn MemberCache> {
        let stores = self.cache.start_stores(name, client, state_changed);
        let recorded = stores.stores.iter().filter(|store| self.history.config.types.contains(&store.type_name));
        let history = Arc::new(MemberHistory {
            context: self.history.context.clone(),
            id: id.iter().map(|byte| format!("{byte:02x}")).collect(),
            client: ArcSwap::from_pointee(client.clone()),
            recordings: recorded.cloned().map(Recording::new).collect(),
        });
        self.history.register(id, &history);

        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(keep_catalog(history.clone())));
        for recording in &history.recordings {
            let span =
                tracing::warn_span!(parent: None, "history", cluster = name, resource = recording.cached.type_name);
            let recorder = Recorder::new(history.clone(), recording.clone());
            tokio::spawn(stop.clone().run_until_cancelled_owned(recorder.run()).instrument(span));
        }
        Arc::new(RecordedMember { stores, history, stop })
    }

    fn usage(&self) -> CacheUsage {
        self.cache.usage()
    }
}

impl MemberCache for RecordedMember {
    fn reader(&self, name: &str, live: Arc<MemberClient>) -> Arc<dyn MemberReader> {
        let present = self.stores.reader(name, live.clone());
        Arc::new(HistoryReader { name: name.into(), member: self.history.clone(), live, present })
    }

    fn statuses(&self) -> Vec<CacheStatus> {
        self.stores.statuses()
    }

    fn use_client(&self, client: &MemberClient) {
        self.history.client.store(Arc::new(client.clone()));
        self.stores.use_client(client);
    }

    fn stop(&self) {
        self.stop.cancel();
        self.stores.stop();
    }
}
