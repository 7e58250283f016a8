//! The cache's settings, and each member's part of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::dictionary::Dictionaries;
use super::follower::CachedType;
use super::intervals::Intervals;
use super::load::Loader;
use super::reader::CachedReader;
use super::reflector::Reflector;
use super::store::Store;
use super::upstream::Upstream;
use super::usage::Usage;
use crate::members::MemberId;
use crate::members::cache::{Cache, CacheStatus, CacheUsage, MemberCache};
use crate::members::client::MemberClient;
use crate::members::reader::MemberReader;
use crate::query::HealthRules;

/// So that a start does not list every member at once.
const LOADS_AT_ONCE: usize = 4;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct CacheConfig {
    /// As kubectl takes them, in lower case. With none the cache is off.
    pub types: Vec<String>,
    pub memory: usize,
}

pub struct MemoryCache {
    usage: Arc<Usage>,
    types: Vec<(String, Arc<Dictionaries>)>,
    turns: Arc<Semaphore>,
    health_rules: HealthRules,
}

pub struct MemberStores {
    pub stores: Vec<Arc<Store>>,
    upstreams: watch::Sender<Upstream>,
    stop: CancellationToken,
}

impl CacheConfig {
    /// `None` if no type is cached.
    pub fn into_cache(self, health_rules: &HealthRules) -> Option<MemoryCache> {
        if self.types.is_empty() {
            return None;
        }
        let usage = Usage::new(self.memory);
        let types = self.types.into_iter().map(|name| (name, Arc::new(Dictionaries::new(usage.clone())))).collect();
        let turns = Arc::new(Semaphore::new(LOADS_AT_ONCE));
        Some(MemoryCache { usage, types, turns, health_rules: health_rules.clone() })
    }
}

impl MemoryCache {
    pub fn start_stores(&self, name: &str, client: &MemberClient, state_changed: &watch::Sender<()>) -> MemberStores {
        let upstreams = watch::Sender::new(Upstream::of(client));
        let stop = CancellationToken::new();
        let mut stores: Vec<Arc<Store>> = Vec::new();
        for (type_name, dictionaries) in &self.types {
            let store = Arc::new(Store::new(type_name, self.usage.clone(), state_changed.clone()));
            let loader = Loader {
                usage: self.usage.clone(),
                dictionaries: dictionaries.clone(),
                turns: self.turns.clone(),
                health_rules: self.health_rules.clone(),
            };
            let cached = CachedType { store: store.clone(), loader, intervals: Intervals::default() };
            let reflector = Reflector::new(cached, stores.iter().map(|store| store.type_name.clone()).collect());
            stores.push(store.clone());
            let running = stop.clone().run_until_cancelled_owned(reflector.run(upstreams.subscribe()));
            let span = tracing::warn_span!(parent: None, "cache", cluster = name, resource = type_name);
            tokio::spawn(
                async move {
                    running.await;
                    store.clear();
                }
                .instrument(span),
            );
        }
        MemberStores { stores, upstreams, stop }
    }
}

impl Cache for MemoryCache {
    fn start(
        &self,
        name: &str,
        _: MemberId,
        client: &MemberClient,
        state_changed: &watch::Sender<()>,
    ) -> Arc<dyn MemberCache> {
        Arc::new(self.start_stores(name, client, state_changed))
    }

    fn usage(&self) -> CacheUsage {
        let usage = &self.usage;
        CacheUsage { limit: usage.limit, bytes: usage.bytes(), events: usage.events.load(Ordering::Relaxed) }
    }
}

impl MemberCache for MemberStores {
    fn reader(&self, name: &str, live: Arc<MemberClient>) -> Arc<dyn MemberReader> {
        Arc::new(CachedReader { name: name.into(), live, stores: self.stores.clone() })
    }

    fn statuses(&self) -> Vec<CacheStatus> {
        self.stores.iter().map(|store| store.status()).collect()
    }

    fn use_client(&self, client: &MemberClient) {
        if !Arc::ptr_eq(&self.upstreams.borrow().health, &client.health) {
            self.upstreams.send_replace(Upstream::of(client));
        }
    }

    fn stop(&self) {
        self.stop.cancel();
    }
}
