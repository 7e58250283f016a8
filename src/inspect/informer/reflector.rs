//! An informer's task: it reads the collection, follows its watch, and begins again with a backoff when that fails.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use http::StatusCode;
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use super::store::{ObjectKey, Objects, Store, Summary};
use super::summarizer::Summarizer;
use super::unwatched::Unwatched;
use crate::inspect::client::Client;
use crate::inspect::error::ReadError;
use crate::inspect::last_known::take_last_seen;
use crate::inspect::list_watch::{Item, ListMeta, ListWatch, PAGE_SIZE, Page};
use crate::inspect::narrowing::MAX_NAMED_CLUSTERS;
use crate::inspect::omissions::Omissions;
use crate::inspect::retry::Retry;
use crate::inspect::watch::{Bookmark, Change, Watch, WatchStart};
use crate::workloads::fields::Fields;

/// For what cannot be watched, such as metrics or a count.
const POLL_INTERVAL: Duration = Duration::from_secs(15);
/// The interval is at least so many times as long as the list took.
const REST_FACTOR: u32 = 10;
const MAX_SLEEP: Duration = Duration::from_secs(3600);

type Listed<T> = BTreeMap<String, Objects<T>>;

pub struct Reflector<T> {
    client: Client,
    collection: ListWatch,
    store: Arc<Mutex<Store<T>>>,
    changed: Arc<Notify>,
    summarizer: Summarizer<T>,
    unwatched: Unwatched,
    /// Those of the watch's response.
    warnings: BTreeSet<String>,
    /// From which the watch can go on.
    resource_version: Option<String>,
}

impl<T: Summary> Reflector<T> {
    pub fn new(
        client: Client,
        collection: ListWatch,
        store: Arc<Mutex<Store<T>>>,
        changed: Arc<Notify>,
        summarizer: Summarizer<T>,
    ) -> Self {
        let unwatched = Unwatched::default();
        let warnings = BTreeSet::new();
        Self { client, collection, store, changed, summarizer, unwatched, warnings, resource_version: None }
    }

    pub async fn run(mut self) {
        let mut retry = Retry::default();
        loop {
            let began = Instant::now();
            let result = self.attempt().await;
            if result.is_ok() && self.client.is_past() {
                return;
            }

            self.edit(|store| _ = store.read_at.get_or_insert_with(Timestamp::now));
            if let Err(error) = &result {
                self.fail(error);
            }
            sleep(retry.delay(began.elapsed(), result.err().as_ref())).await;
        }
    }

    fn edit(&self, edit: impl FnOnce(&mut Store<T>)) {
        edit(&mut self.store.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_one();
    }

    fn fail(&mut self, error: &ReadError) {
        if error.code().is_some_and(|code| code.is_client_error()) {
            self.resource_version = None;
        }
        self.edit(|store| match error.code() {
            Some(StatusCode::GONE) => {}
            // What she may no longer read is not kept on her screen.
            Some(StatusCode::FORBIDDEN) => {
                store.replace(|_| true, Listed::new());
                store.omissions = None;
                store.error = Some(error.clone());
            }
            _ => store.error = Some(error.clone()),
        });
    }

    /// Returns when the objects are no longer being kept current.
    async fn attempt(&mut self) -> Result<(), ReadError> {
        if let Some(version) = self.resource_version.clone() {
            let watch = self.collection.watch(&self.client, WatchStart::After(&version)).await?;
            return self.follow(watch).await;
        }
        if self.client.is_past() {
            return self.list_all().await.map(drop);
        }

        let began = Instant::now();
        if self.client.scope.has_queries() {
            match self.collection.watch(&self.client, WatchStart::WithInitialEvents).await {
                Ok(watch) => return self.follow_from_start(watch).await,
                Err(error) if may_be_listed(&error) => _ = self.list_all().await?,
                Err(error) => return Err(error),
            }
        } else {
            let version = self.list_all().await?;
            match self.collection.watch(&self.client, WatchStart::After(&version)).await {
                Ok(watch) => return self.follow(watch).await,
                Err(error) if may_be_listed(&error) => {}
                Err(error) => return Err(error),
            }
        }
        sleep(POLL_INTERVAL.max(began.elapsed() * REST_FACTOR)).await;
        Ok(())
    }

    /// Returns the list's resource version.
    async fn list_all(&mut self) -> Result<String, ReadError> {
        let began = Timestamp::now();
        let (listed, ListMeta { omissions, resource_version }) = self.list(&self.client.clone()).await?;
        self.edit(|store| {
            store.replace(|_| true, listed);
            store.columns = self.summarizer.columns.clone();
            store.omissions = Some(omissions);
            store.read_at = Some(began);
            store.error = None;
        });
        Ok(resource_version)
    }

    async fn list(&mut self, client: &Client) -> Result<(Listed<T>, ListMeta), ReadError> {
        let mut listed = Listed::new();
        let add_page = |page: Page| {
            if !page.columns.0.is_empty() {
                self.summarizer.columns = Arc::new(page.columns);
            }
            page.items.iter().for_each(|item| self.summarizer.add_to(&mut listed, item));
            ControlFlow::Continue(())
        };
        let list_meta = self.collection.for_each_page(client, PAGE_SIZE, add_page).await?;
        Ok((listed, list_meta))
    }

    /// The former objects stay until all of the new ones have arrived.
    async fn follow_from_start(&mut self, mut watch: Watch) -> Result<(), ReadError> {
        let mut listed = Listed::new();
        let outcome = loop {
            let cut = || ReadError::TruncatedBody("the watch ended before all objects had arrived".to_owned());
            let event = watch.events.next().await.ok_or_else(cut)??;
            event.columns.into_iter().for_each(|columns| self.summarizer.columns = Arc::new(columns));
            match event.change {
                Change::Applied(items) => {
                    items.into_iter().for_each(|item| self.summarizer.add_to(&mut listed, &unmarked(item)));
                }
                Change::Bookmark(Bookmark { ends_initial_events: true, outcome, .. }) => {
                    self.resource_version = Some(event.resource_version);
                    break outcome.ok_or(ReadError::NoOutcome)?;
                }
                Change::Bookmark(_) | Change::Deleted(_) => {}
            }
        };

        let mut of_headers = Omissions::default();
        of_headers.add_warnings(&watch.headers);
        self.warnings = of_headers.warnings;
        self.unwatched = Unwatched::default();
        self.unwatched.set_outcome(outcome);
        self.edit(|store| {
            store.replace(|_| true, listed);
            self.describe(store);
        });
        self.follow(watch).await
    }

    async fn follow(&mut self, mut watch: Watch) -> Result<(), ReadError> {
        self.edit(|store| {
            store.read_at = None;
            store.error = None;
        });
        loop {
            let timers = [self.summarizer.next_due(), self.unwatched.list_due()];
            let due = timers.into_iter().flatten().fold(Instant::now() + MAX_SLEEP, Instant::min);
            // A busy watch must not hold up the timers.
            let next = if due > Instant::now() { timeout_at(due, watch.events.next()).await.ok() } else { None };
            let event = match next {
                Some(Some(Ok(event))) => event,
                Some(Some(Err(error))) => return Err(error),
                Some(None) => return Ok(()),
                None => {
                    self.summarize_due();
                    self.list_unwatched().await;
                    continue;
                }
            };

            self.resource_version = Some(event.resource_version).filter(|version| !version.is_empty());
            if let Some(columns) = event.columns {
                self.summarizer.columns = Arc::new(columns);
                self.edit(|store| store.columns = self.summarizer.columns.clone());
            }
            self.apply(event.change);
        }
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Applied(items) => items.into_iter().for_each(|item| self.update(&unmarked(item))),
            Change::Deleted(items) => {
                for item in &items {
                    self.summarizer.forget(item);
                    self.edit(|store| store.set(item.object.cluster(), ObjectKey::of(item), None));
                }
            }
            Change::Bookmark(Bookmark { listed_cluster: Some(cluster), .. }) => {
                self.unwatched.set_loading(&cluster);
                self.edit(|store| {
                    store.replace(|name| *name == cluster, Listed::new());
                    self.describe(store);
                });
            }
            Change::Bookmark(Bookmark { outcome: Some(outcome), .. }) => {
                let selected: BTreeSet<_> = outcome.clusters.iter().map(|cluster| cluster.name.clone()).collect();
                self.unwatched.set_outcome(outcome);
                self.edit(|store| {
                    store.replace(|name| !selected.contains(name), Listed::new());
                    self.describe(store);
                });
            }
            Change::Bookmark(_) => {}
        }
    }

    fn update(&mut self, item: &Item) {
        let summary = self.summarizer.summarize(item);
        self.edit(|store| store.set(item.object.cluster(), ObjectKey::of(item), summary));
    }

    fn describe(&self, store: &mut Store<T>) {
        let mut omissions = self.unwatched.omissions();
        omissions.warnings.extend(self.warnings.iter().cloned());
        store.omissions = Some(omissions);
        store.columns = self.summarizer.columns.clone();
    }

    fn summarize_due(&mut self) {
        for item in self.summarizer.take_due() {
            let mut is_kept = false;
            self.edit(|store| is_kept = store.get(item.object.cluster(), &ObjectKey::of(&item)).is_some());
            if is_kept {
                self.update(&item);
            }
        }
    }

    /// The watch is not read meanwhile. So none of its events is overwritten by an older object of a list.
    async fn list_unwatched(&mut self) {
        let began = Instant::now();
        if self.unwatched.list_due().is_none_or(|due| due > began) {
            return;
        }

        let columns_of_watch = self.summarizer.columns.clone();
        for clusters in self.unwatched.take_clusters_to_list().chunks(MAX_NAMED_CLUSTERS) {
            let answer = self.list(&self.client.clone().only(clusters)).await.ok();
            self.summarizer.columns = columns_of_watch.clone();
            self.unwatched.set_listed(clusters, answer.as_ref().map(|(_, list_meta)| list_meta.omissions.clone()));
            self.edit(|store| {
                if let Some((mut listed, ListMeta { omissions, .. })) = answer {
                    // A last known state is the one that the watch has left in the store.
                    let has_answered =
                        |name: &String| omissions.selected.contains(name) && !omissions.missing.contains_key(name);
                    listed.retain(|name, _| has_answered(name));
                    store.replace(has_answered, listed);
                }
                self.describe(store);
            });
        }
        self.unwatched.finish_lists(began.elapsed());
    }
}

/// A busy server may refuse a watch and still answer a list.
fn may_be_listed(error: &ReadError) -> bool {
    use StatusCode as Code;
    matches!(
        error.code(),
        Some(Code::BAD_REQUEST | Code::FORBIDDEN | Code::METHOD_NOT_ALLOWED | Code::TOO_MANY_REQUESTS)
    )
}

/// The outcome says which objects are last known ones, and the annotation would count as a difference between copies.
fn unmarked(mut item: Item) -> Item {
    take_last_seen(&mut item.object);
    item
}
