//! Decides, for each read, whether the cache answers or the member.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{FutureExt, StreamExt};
use jiff::Timestamp;

use super::continue_token::MemberToken;
use super::error::parse_version;
use super::object::CachedObject;
use super::page::{CachedPage, Extent};
use super::render::Renderer;
use super::selection::Selection;
use super::store::{Found, Snapshot, Store};
use super::type_info::ServedType;
use super::watch::{CachedWatch, until_cached};
use crate::api::names::LAST_SEEN_ANNOTATION;
use crate::api::request_info::attributes;
use crate::members::MemberError;
use crate::members::client::MemberClient;
use crate::members::reader::{
    AnswerSource, LAST_KNOWN_PREFIX, ListPage, ListRequest, ListStart, MemberReader, PendingObject, ReadRequest,
    Selectors, WatchStream,
};

pub struct CachedReader {
    pub name: Arc<str>,
    pub live: Arc<MemberClient>,
    pub stores: Vec<Arc<Store>>,
}

/// A `ListStart` that the cache understands.
#[derive(Default)]
struct Position {
    /// `None` is the latest.
    version: Option<u64>,
    not_older_than: u64,
    start: String,
    /// It goes on with a list of last known objects.
    is_last_known: bool,
}

#[async_trait]
impl MemberReader for CachedReader {
    async fn get(&self, read: &ReadRequest) -> Result<PendingObject, MemberError> {
        let error = match MemberReader::get(&*self.live, read).await {
            Ok(object) => return Ok(object),
            Err(error) => error,
        };

        let snapshot = self.last_known(read, None, &error);
        let Some((object, snapshot)) = snapshot.and_then(|it| Some((named_object(read, &it)?, it))) else {
            return Err(error);
        };
        let mut json = Vec::new();
        Renderer::new(read, false, Some((LAST_SEEN_ANNOTATION, snapshot.last_seen))).write(
            &*object,
            Timestamp::now(),
            &mut json,
        )?;
        self.record(read, &snapshot, Some(error));
        Ok(std::future::ready(Ok(json)).boxed())
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        let position = Position::of(list.start);
        let may_be_cached = !read.freshness.is_live && !read.freshness.is_by_name && read.path.name.is_none();
        if let Some(position) = position.as_ref().filter(|position| may_be_cached && !position.is_last_known)
            && let Some(Found { snapshot, is_current: true }) = self.find(read, position.version)
            && self.live.health.current().ready
            // A later page of the same answer has been reviewed.
            && (list.is_under_way || self.is_allowed(read, "list", list.selectors).await)
            && let Some(page) = page(read, &list, &snapshot, position, false).await?
        {
            self.record(read, &snapshot, None);
            return Ok(page);
        }

        let error = match self.live.list(read, list).await {
            Ok(page) => {
                read.sources.record(&self.name, AnswerSource::Member);
                return Ok(page);
            }
            Err(error) => error,
        };

        // A list that began with current objects must not go on with others.
        if let Some(position) = position.filter(|position| position.version.is_none() || position.is_last_known)
            && let Some(snapshot) = self.last_known(read, position.version, &error)
            && let Some(page) = page(read, &list, &snapshot, &position, true).await?
        {
            self.record(read, &snapshot, Some(error));
            return Ok(page);
        }
        Err(error)
    }

    async fn watch(
        &self,
        read: &ReadRequest,
        selectors: &Arc<Selectors>,
        version: &str,
    ) -> Result<WatchStream, MemberError> {
        if !version.starts_with(LAST_KNOWN_PREFIX) {
            read.sources.record(&self.name, AnswerSource::Member);
        }
        let Some((store, served)) = self.store_to_watch(read) else {
            return self.live.watch(read, selectors, version).await;
        };

        if store.has_expired(version) {
            return Err(MemberError::expired("its objects have been listed anew since this version"));
        }
        let path = read.path.clone();
        let is_table = read.form.is_table();
        let Some(selection) = Selection::new(&served, &path, selectors)? else {
            return self.live.watch(read, selectors, version).await;
        };

        if store.covers(&path, is_table, version) {
            if !self.is_allowed(read, "watch", selectors).await {
                return self.live.watch(read, selectors, version).await;
            }
            if let Some((subscriber, snapshot)) = store.subscribe(&path, is_table, version, selection) {
                self.record(read, &snapshot, None);
                let watch = CachedWatch {
                    store,
                    subscriber,
                    health: self.live.health.clone(),
                    renderer: Renderer::new(read, false, None),
                    is_table,
                    columns: is_table.then(|| snapshot.info.columns.clone()),
                    version: version.parse().unwrap_or_default(),
                };
                return Ok(watch.into_stream().take_until(self.live.until_unauthorized(read, selectors)).boxed());
            }
        }
        let events = self.live.watch(read, selectors, version).await?;
        Ok(until_cached(events, version, move |version| store.covers(&path, is_table, version)))
    }

    async fn wait_for_cache(&self, read: &ReadRequest, selectors: &Arc<Selectors>, version: Option<&str>) -> bool {
        let Some((store, served)) = self.store_to_watch(read) else { return false };
        store.settled().await;

        let Ok(Some(selection)) = Selection::new(&served, &read.path, selectors) else { return false };
        let is_cached = match version {
            Some(version) => store.has_expired(version) || store.covers(&read.path, read.form.is_table(), version),
            None if read.freshness.is_by_name || selection.names_namespace_by_field() => false,
            None => self.find(read, None).is_some_and(|found| found.is_current),
        };
        // An `impersonate` member gets a review of each read.
        is_cached && !self.live.access.impersonates()
    }
}

impl CachedReader {
    fn store_to_watch(&self, read: &ReadRequest) -> Option<(Arc<Store>, ServedType)> {
        let health = self.live.health.current();
        let catalog = health.catalog.as_ref().filter(|_| health.ready && !read.freshness.is_live)?;
        let served = |store: &Store| ServedType::resolve(&store.type_name, catalog, "").filter(|it| it.has(&read.path));
        self.stores.iter().find_map(|store| Some((store.clone(), served(store)?)))
    }

    fn find(&self, read: &ReadRequest, version: Option<u64>) -> Option<Found> {
        let found = self.stores.iter().find_map(|store| store.snapshot(&read.path, version));
        found.filter(|found| found.snapshot.has_cells || !read.form.is_table())
    }

    /// What may be shown in place of the member's error. A member that cannot review the caller shows her nothing.
    fn last_known(&self, read: &ReadRequest, version: Option<u64>, error: &MemberError) -> Option<Snapshot> {
        let max_age = read.freshness.last_known.filter(|_| error.is_member_fault())?;
        if self.live.access.impersonates() || self.live.health.current().is_credential_rejected() {
            return None;
        }
        self.stores.iter().for_each(|store| store.seen_at(self.live.health.last_ready()));
        let snapshot = self.find(read, version)?.snapshot;
        (Timestamp::now().duration_since(snapshot.last_seen).unsigned_abs() <= max_age).then_some(snapshot)
    }

    /// On any answer but yes the member is read, and so gives its own refusal.
    async fn is_allowed(&self, read: &ReadRequest, verb: &str, selectors: &Selectors) -> bool {
        if !self.live.access.impersonates() {
            return true;
        }
        let access = attributes(verb, &read.path, selectors.fields.required("metadata.name")).into();
        Box::pin(self.live.allows(&read.user, &access, read.timeout)).await == Ok(true)
    }

    /// With a cause, the answer is of last known objects.
    fn record(&self, read: &ReadRequest, snapshot: &Snapshot, cause: Option<MemberError>) {
        snapshot.info.warnings.iter().for_each(|warning| read.warnings.add(warning));
        let last_known =
            |cause: MemberError| AnswerSource::LastKnown { last_seen: snapshot.last_seen, cause: cause.message };
        read.sources.record(&self.name, cause.map_or(AnswerSource::Cache, last_known));
    }
}

impl Position {
    fn of(start: ListStart<'_>) -> Option<Self> {
        let unmarked = |text| str::strip_prefix(text, LAST_KNOWN_PREFIX).unwrap_or(text);
        let position = match start {
            ListStart::Newest => Self::default(),
            ListStart::NotOlderThan(version) => {
                return Some(Self { not_older_than: parse_version(unmarked(version)).ok()?, ..Self::default() });
            }
            ListStart::Version(version) => {
                Self { version: Some(parse_version(unmarked(version)).ok()?), ..Self::default() }
            }
            ListStart::Continue(token) => {
                let token = MemberToken::decode(unmarked(token))?;
                Self { version: Some(token.version), start: token.start, ..Self::default() }
            }
        };
        Some(Self { is_last_known: start.is_last_known(), ..position })
    }
}

/// `None` if only the member can answer.
async fn page(
    read: &ReadRequest,
    list: &ListRequest<'_>,
    snapshot: &Snapshot,
    position: &Position,
    is_last_known: bool,
) -> Result<Option<Box<dyn ListPage>>, MemberError> {
    let selection = Selection::new(&snapshot.info.served, &read.path, list.selectors)?;
    let is_answerable = |selection: &Selection| {
        snapshot.version >= position.not_older_than && (is_last_known || !selection.names_namespace_by_field())
    };
    let Some(selection) = selection.filter(is_answerable) else { return Ok(None) };
    let extent = match &read.path.name {
        Some(_) => named_object(read, snapshot).map(Extent::of_one),
        None => Some(Extent::select(&snapshot.objects, &selection, &position.start, list.limit).await),
    };
    Ok(extent.map(|extent| Box::new(CachedPage::new(read, snapshot, extent, &selection.prefix, is_last_known)) as _))
}

fn named_object(read: &ReadRequest, snapshot: &Snapshot) -> Option<Arc<CachedObject>> {
    let name = read.path.name.as_ref()?;
    let key = read.path.namespace.as_ref().map_or_else(|| name.clone(), |namespace| format!("{namespace}/{name}"));
    snapshot.objects.get(key.as_bytes()).cloned()
}
