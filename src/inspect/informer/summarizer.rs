//! Summarizes objects, and does so again for those whose summary time alone changes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::store::{ObjectKey, Objects, Summary};
use crate::api::table::Columns;
use crate::inspect::list_watch::Item;
use crate::workloads::fields::Fields;

/// The clock may be set meanwhile.
const MAX_WAIT: Duration = Duration::from_secs(600);

type Summarize<T> = dyn FnMut(&Item, &Arc<Columns>) -> Option<T> + Send;

pub struct Summarizer<T> {
    summarize: Box<Summarize<T>>,
    /// Of the items that come next.
    pub columns: Arc<Columns>,
    /// By cluster and key, each with when it is due.
    expiring: BTreeMap<(String, ObjectKey), (Instant, Item)>,
    /// No later than any of those.
    next_due: Option<Instant>,
}

impl<T: Summary> Summarizer<T> {
    pub fn new(summarize: Box<Summarize<T>>) -> Self {
        Self { summarize, columns: Arc::default(), expiring: BTreeMap::new(), next_due: None }
    }

    pub fn summarize(&mut self, item: &Item) -> Option<T> {
        self.forget(item);
        let summary = (self.summarize)(item, &self.columns)?;
        if let Some(valid_until) = summary.valid_until() {
            let due = Instant::now() + valid_until.duration_since(Timestamp::now()).unsigned_abs().min(MAX_WAIT);
            self.next_due = Some(self.next_due.map_or(due, |next| next.min(due)));
            self.expiring.insert(identity(item), (due, item.clone()));
        }
        Some(summary)
    }

    pub fn add_to(&mut self, listed: &mut BTreeMap<String, Objects<T>>, item: &Item) {
        if let Some(summary) = self.summarize(item) {
            listed.entry(item.object.cluster().to_owned()).or_default().insert(ObjectKey::of(item), summary);
        }
    }

    pub fn forget(&mut self, item: &Item) {
        if !self.expiring.is_empty() {
            self.expiring.remove(&identity(item));
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.next_due
    }

    /// These may have been removed since, along with their whole cluster.
    pub fn take_due(&mut self) -> Vec<Item> {
        let due = self.expiring.extract_if(.., |_, (due, _)| *due <= Instant::now());
        let items = due.map(|(_, (_, item))| item).collect();
        self.next_due = self.expiring.values().map(|(due, _)| *due).min();
        items
    }
}

fn identity(item: &Item) -> (String, ObjectKey) {
    (item.object.cluster().to_owned(), ObjectKey::of(item))
}
