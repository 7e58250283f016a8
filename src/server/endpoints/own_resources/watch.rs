//! Watches of `clusters` and `fleets`. No history is kept: a version says what the client holds, and it is told the
//! difference from the present.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::objects::Entry;
use super::selection::{Selection, revisions};
use super::version::{self, Revisions, cursor_id};
use crate::api::error::RequestError;
use crate::api::names::PROXY_API_VERSION;
use crate::api::watch::INITIAL_EVENTS_END;
use crate::fleet::cursor::{CursorId, VersionVector, is_bare};
use crate::fleet::{FleetAuthorizer, FleetError, RECHECK_INTERVAL};
use crate::server::authorization::AuthorizedUser;
use crate::server::response::{self, ServerResult};

/// Changes come in bursts, and each comparison goes through all members.
const COALESCING_DELAY: Duration = Duration::from_millis(50);

struct Watch {
    selection: Selection,
    user: AuthorizedUser,
    changes: Receiver<()>,
    /// What the client holds, by revision.
    held: Revisions,
    /// The objects as last seen, since a deletion shows its object.
    seen: BTreeMap<CursorId, Entry>,
    /// The objects whose events have yet to be sent.
    pending: VecDeque<CursorId>,
    deleted: BTreeMap<CursorId, Entry>,
    is_amid_initial_events: bool,
    end_bookmark_pending: bool,
    recheck_due: Instant,
    deadline: Option<Instant>,
}

pub fn watch(selection: Selection, user: AuthorizedUser) -> ServerResult {
    let watch = match Watch::open(selection, user) {
        Err(error @ RequestError::Expired(_)) => {
            return Ok(response::watch(futures::stream::iter([Err(error.into())])));
        }
        outcome => outcome?,
    };
    let next = async |mut watch: Watch| Ok(watch.next().await?.map(|event| (Bytes::from(format!("{event}\n")), watch)));
    Ok(response::watch(futures::stream::try_unfold(watch, next)))
}

impl Watch {
    fn open(selection: Selection, user: AuthorizedUser) -> Result<Self, RequestError> {
        let changes = selection.registry.changes();
        let seen = by_id(selection.entries());
        let options = &selection.options;
        let held: Revisions = match (options.version.as_deref(), options.fields.required("metadata.name")) {
            _ if options.has_initial_events() => BTreeMap::new(),
            (None, _) => revisions(seen.values()),
            (Some(version), Some(name)) if is_bare(version) => [(cursor_id(name), version.to_owned())].into(),
            (Some(version), _) => version::decode(version, revisions(seen.values()))?,
        };
        if !held.keys().all(|id| seen.contains_key(id)) {
            return Err(RequestError::expired("an object was removed since that resourceVersion: list again"));
        }

        let mut watch = Self {
            is_amid_initial_events: options.has_initial_events(),
            end_bookmark_pending: options.send_initial_events == Some(true),
            deadline: options.timeout.map(|timeout| Instant::now() + timeout),
            recheck_due: Instant::now() + RECHECK_INTERVAL.get(),
            pending: VecDeque::new(),
            deleted: BTreeMap::new(),
            selection,
            user,
            changes,
            held,
            seen: BTreeMap::new(),
        };
        watch.compare(seen);
        Ok(watch)
    }

    async fn next(&mut self) -> Result<Option<Value>, FleetError> {
        loop {
            if let Some(id) = self.pending.pop_front() {
                return Ok(self.event_for(id));
            }
            self.is_amid_initial_events = false;
            if std::mem::take(&mut self.end_bookmark_pending) {
                return Ok(Some(self.end_bookmark()));
            }

            let wake = self.deadline.map_or(self.recheck_due, |deadline| deadline.min(self.recheck_due));
            tokio::select! {
                biased;
                () = sleep_until(wake) => {
                    if Some(wake) == self.deadline {
                        return Ok(None);
                    }
                    self.user.authorize_endpoint().await?;
                    self.recheck_due = Instant::now() + RECHECK_INTERVAL.get();
                }
                Ok(()) = self.changes.changed() => {
                    sleep(COALESCING_DELAY).await;
                    self.changes.mark_unchanged();
                    self.compare(by_id(self.selection.entries()));
                }
            }
        }
    }

    fn compare(&mut self, present: BTreeMap<CursorId, Entry>) {
        self.deleted = std::mem::replace(&mut self.seen, present);
        self.deleted.retain(|id, _| !self.seen.contains_key(id));
        let mut changed: Vec<(&CursorId, &Entry)> =
            self.seen.iter().filter(|(id, entry)| self.held.get(*id) != Some(&entry.revision)).collect();
        changed.sort_by_key(|(_, entry)| &entry.name);
        self.pending = self.deleted.keys().chain(changed.into_iter().map(|(id, _)| id)).copied().collect();
    }

    fn event_for(&mut self, id: CursorId) -> Option<Value> {
        let (change, entry) = match self.seen.get(&id) {
            Some(entry) if self.held.insert(id, entry.revision.clone()).is_some() => ("MODIFIED", entry),
            Some(entry) => ("ADDED", entry),
            None => self.held.remove(&id).and(self.deleted.get(&id)).map(|entry| ("DELETED", entry))?,
        };

        let version = match self.is_amid_initial_events && !self.pending.is_empty() {
            true => VersionVector {
                amid_initial_events: true,
                members: vec![(id, entry.revision.clone())],
                ..VersionVector::default()
            }
            .encode(),
            false => self.version(),
        };
        Some(json!({"type": change, "object": self.selection.single(entry, &version)}))
    }

    fn end_bookmark(&self) -> Value {
        let own = || (self.selection.kind.kind(), PROXY_API_VERSION.to_owned());
        let (kind, api_version) = self.selection.form.converted_type(false).unwrap_or_else(own);
        let metadata = json!({"resourceVersion": self.version(), "annotations": {INITIAL_EVENTS_END: "true"}});
        json!({"type": "BOOKMARK", "object": {"kind": kind, "apiVersion": api_version, "metadata": metadata}})
    }

    fn version(&self) -> String {
        version::encode(&self.held)
    }
}

fn by_id(entries: Vec<Entry>) -> BTreeMap<CursorId, Entry> {
    entries.into_iter().map(|entry| (cursor_id(&entry.name), entry)).collect()
}
