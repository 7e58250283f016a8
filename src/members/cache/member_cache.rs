//! The cache's settings, and each member's part of it.

use std::sync::Arc;

use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::dictionary::Dictionaries;
use super::follower::CachedType;
use super::intervals::Intervals;
use super::load::Loader;
use super::reflector::Reflector;
use super::store::{CacheStatus, Store};
use super::upstream::Upstream;
use super::usage::Usage;
use crate::members::client::MemberClient;

/// So that a start does not list every member at once.
const LOADS_AT_ONCE: usize = 4;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct CacheConfig {
    /// As kubectl takes them, in lower case. With none the cache is off.
    pub types: Vec<String>,
    pub memory: usize,
}

/// What all members' caches share.
pub struct Cache {
    pub usage: Arc<Usage>,
    types: Vec<(String, Arc<Dictionaries>)>,
    turns: Arc<Semaphore>,
}

pub struct MemberCache {
    pub(super) stores: Vec<Arc<Store>>,
    upstreams: watch::Sender<Upstream>,
    stop: CancellationToken,
}

impl Cache {
    pub fn new(CacheConfig { types, memory }: CacheConfig) -> Option<Self> {
        let usage = Usage::new(memory);
        let types: Vec<_> = types.into_iter().map(|name| (name, Arc::new(Dictionaries::new(usage.clone())))).collect();
        (!types.is_empty()).then(|| Self { usage, types, turns: Arc::new(Semaphore::new(LOADS_AT_ONCE)) })
    }

    /// Must be called within the runtime. `state_changed` is told whenever a type's state changes.
    pub(in crate::members) fn start(
        &self,
        name: &str,
        client: &MemberClient,
        state_changed: &watch::Sender<()>,
    ) -> Arc<MemberCache> {
        let upstreams = watch::Sender::new(Upstream::of(client));
        let stop = CancellationToken::new();
        let mut stores: Vec<Arc<Store>> = Vec::new();
        for (type_name, dictionaries) in &self.types {
            let store = Arc::new(Store::new(type_name, self.usage.clone(), state_changed.clone()));
            let loader =
                Loader { usage: self.usage.clone(), dictionaries: dictionaries.clone(), turns: self.turns.clone() };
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
        Arc::new(MemberCache { stores, upstreams, stop })
    }
}

impl MemberCache {
    pub fn statuses(&self) -> impl Iterator<Item = CacheStatus> {
        self.stores.iter().map(|store| store.status())
    }

    /// For a new credential of the same cluster.
    pub(in crate::members) fn use_client(&self, client: &MemberClient) {
        if !Arc::ptr_eq(&self.upstreams.borrow().health, &client.health) {
            self.upstreams.send_replace(Upstream::of(client));
        }
    }

    /// Frees the objects, although open requests may hold the member for longer.
    pub(in crate::members) fn stop(&self) {
        self.stop.cancel();
    }
}
