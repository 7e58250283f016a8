//! Watches of `clusters` and `fleets`. No history is kept: a version says what the client holds, and it is told the
//! difference from the present.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::objects::Entry;
use super::{Selection, id};
use crate::api::accept::JSON;
use crate::api::names::PROXY_API_VERSION;
use crate::api::reply::{self, Reply};
use crate::api::status::Status;
use crate::fleet::INITIAL_EVENTS_END;
use crate::fleet::cursor::{Id, Vector, is_bare};
use crate::server::auth::{Pass, RECHECK_INTERVAL};

/// Changes come in bursts, and each look costs a pass over all members.
const SETTLING: Duration = Duration::from_millis(50);

struct Watch {
    selection: Selection,
    pass: Pass,
    changes: Receiver<()>,
    /// What the client holds, by revision.
    held: BTreeMap<Id, String>,
    /// The objects as last seen, since a deletion shows its object.
    seen: BTreeMap<Id, Entry>,
    /// Whose present state the client has yet to be told.
    untold: VecDeque<Id>,
    gone: BTreeMap<Id, Entry>,
    is_loading: bool,
    owes_end_bookmark: bool,
    recheck_due: Instant,
    deadline: Option<Instant>,
}

pub fn watch(selection: Selection, pass: Pass) -> Reply {
    let watch = match Watch::open(selection, pass) {
        Err(status) if status.code == 410 => return Ok(reply::bytes(JSON, reply::error_event(&status))),
        outcome => outcome?,
    };
    Ok(reply::json_stream(futures::stream::unfold(Some(watch), |watch| async move {
        let mut watch = watch?;
        Some(match watch.next().await.transpose()? {
            Ok(event) => (Ok(Bytes::from(format!("{event}\n"))), Some(watch)),
            Err(status) => (Ok(Bytes::from(reply::error_event(&status))), None),
        })
    })))
}

impl Watch {
    fn open(selection: Selection, pass: Pass) -> Result<Self, Status> {
        let changes = selection.registry.changes();
        let seen = by_id(selection.entries());
        let options = &selection.options;
        let held: BTreeMap<Id, String> = match (options.version.as_deref(), options.fields.required("metadata.name")) {
            _ if options.starts_with_state() => BTreeMap::new(),
            (None, _) => seen.iter().map(|(id, entry)| (*id, entry.revision.clone())).collect(),
            (Some(version), Some(name)) if is_bare(version) => [(id(name), version.to_owned())].into(),
            (Some(version), _) => match Vector::decode(version)? {
                Vector { loading: true, .. } => {
                    return Err(Status::expired("the resourceVersion is from the midst of initial events: list again"));
                }
                vector => vector.members.into_iter().collect(),
            },
        };
        if !held.keys().all(|id| seen.contains_key(id)) {
            return Err(Status::expired("an object was removed since that resourceVersion: list again"));
        }
        let mut watch = Self {
            is_loading: options.starts_with_state(),
            owes_end_bookmark: options.send_initial_events == Some(true),
            deadline: options.timeout.map(|timeout| Instant::now() + timeout),
            recheck_due: Instant::now() + RECHECK_INTERVAL,
            untold: VecDeque::new(),
            gone: BTreeMap::new(),
            selection,
            pass,
            changes,
            held,
            seen: BTreeMap::new(),
        };
        watch.compare(seen);
        Ok(watch)
    }

    async fn next(&mut self) -> Result<Option<Value>, Status> {
        loop {
            if let Some(id) = self.untold.pop_front() {
                return Ok(self.tell(id));
            }
            self.is_loading = false;
            if std::mem::take(&mut self.owes_end_bookmark) {
                return Ok(Some(self.end_bookmark()));
            }
            let wake = self.deadline.map_or(self.recheck_due, |deadline| deadline.min(self.recheck_due));
            tokio::select! {
                biased;
                () = sleep_until(wake) => {
                    if Some(wake) == self.deadline {
                        return Ok(None);
                    }
                    self.pass.check_door().await?;
                    self.recheck_due = Instant::now() + RECHECK_INTERVAL;
                }
                Ok(()) = self.changes.changed() => {
                    sleep(SETTLING).await;
                    self.changes.mark_unchanged();
                    self.compare(by_id(self.selection.entries()));
                }
            }
        }
    }

    fn compare(&mut self, present: BTreeMap<Id, Entry>) {
        self.gone = std::mem::replace(&mut self.seen, present);
        self.gone.retain(|id, _| !self.seen.contains_key(id));
        let mut changed: Vec<(&Id, &Entry)> =
            self.seen.iter().filter(|(id, entry)| self.held.get(*id) != Some(&entry.revision)).collect();
        changed.sort_by_key(|(_, entry)| &entry.name);
        self.untold = self.gone.keys().chain(changed.into_iter().map(|(id, _)| id)).copied().collect();
    }

    fn tell(&mut self, id: Id) -> Option<Value> {
        let (change, entry) = match self.seen.get(&id) {
            Some(entry) if self.held.insert(id, entry.revision.clone()).is_some() => ("MODIFIED", entry),
            Some(entry) => ("ADDED", entry),
            None => self.held.remove(&id).and(self.gone.get(&id)).map(|entry| ("DELETED", entry))?,
        };
        let version = match self.is_loading && !self.untold.is_empty() {
            true => Vector { loading: true, members: vec![(id, entry.revision.clone())], ..Vector::default() }.encode(),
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
        Vector { members: self.held.clone().into_iter().collect(), ..Vector::default() }.encode()
    }
}

fn by_id(entries: Vec<Entry>) -> BTreeMap<Id, Entry> {
    entries.into_iter().map(|entry| (id(&entry.name), entry)).collect()
}
