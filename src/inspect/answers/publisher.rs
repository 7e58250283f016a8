//! Sends an answer as a series of updates, each with only what differs from the one before.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::inspect::error::ReadError;

/// A poll's interval is at least so many times as long as it took.
const REST_FACTOR: u32 = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Update {
    /// The page's number for the question.
    id: u32,
    /// Null if it has not changed.
    #[cfg_attr(test, ts(type = "unknown"))]
    summary: Option<Box<RawValue>>,
    /// A row that is null has been removed.
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    rows: BTreeMap<String, Option<Box<RawValue>>>,
    /// It takes the place of any earlier answer.
    is_whole: bool,
    #[serde(flatten)]
    freshness: Freshness,
}

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Freshness {
    /// When the answer was last known to be current. Null while it is being kept so.
    pub read_at: Option<Timestamp>,
    /// Why there is no newer answer.
    pub problem: Option<Problem>,
}

#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Problem {
    /// An HTTP status.
    code: u16,
    message: String,
}

pub struct Publisher<S, R = ()> {
    id: u32,
    sender: mpsc::Sender<Update>,
    hasher: RandomState,
    /// The hashes of what the page has.
    summary: Option<u64>,
    rows: HashMap<String, u64>,
    freshness: Freshness,
    unsent_rows: BTreeMap<String, Option<Box<RawValue>>>,
    types: PhantomData<fn(S, R)>,
}

impl From<&ReadError> for Problem {
    fn from(error: &ReadError) -> Self {
        Self { code: error.status().as_u16(), message: error.to_string() }
    }
}

impl Freshness {
    pub fn as_of(read_at: Timestamp) -> Self {
        Self { read_at: Some(read_at), problem: None }
    }
}

impl<S: Serialize, R: Serialize> Publisher<S, R> {
    pub fn new(id: u32, sender: mpsc::Sender<Update>) -> Self {
        Self {
            id,
            sender,
            hasher: RandomState::new(),
            summary: None,
            rows: HashMap::new(),
            freshness: Freshness::default(),
            unsent_rows: BTreeMap::new(),
            types: PhantomData,
        }
    }

    /// `None` removes the row.
    pub fn set_row(&mut self, key: String, row: Option<R>) {
        let json = row.and_then(|row| to_raw_value(&row).ok());
        let hash = json.as_ref().map(|json| self.hasher.hash_one(json.get()));
        let former = match hash {
            Some(hash) => self.rows.insert(key.clone(), hash),
            None => self.rows.remove(&key),
        };
        if former != hash {
            self.unsent_rows.insert(key, json);
        }
    }

    /// Removes every other row.
    pub fn set_rows(&mut self, rows: impl IntoIterator<Item = (String, R)>) {
        let mut others: HashSet<_> = self.rows.keys().cloned().collect();
        for (key, row) in rows {
            others.remove(&key);
            self.set_row(key, Some(row));
        }
        others.into_iter().for_each(|key| self.set_row(key, None));
    }

    /// Sends the summary along with the rows that have been set. Waits while the page is slow.
    pub async fn send(&mut self, summary: S, freshness: Freshness) {
        let json = to_raw_value(&summary).ok();
        let hash = json.as_ref().map(|json| self.hasher.hash_one(json.get()));
        let former = std::mem::replace(&mut self.summary, hash);
        let summary = json.filter(|_| former != hash);
        let rows = std::mem::take(&mut self.unsent_rows);
        if summary.is_some() || !rows.is_empty() || freshness != self.freshness {
            self.deliver(Update { id: self.id, summary, rows, is_whole: former.is_none(), freshness }).await;
        }
    }

    /// The page keeps the last answer.
    pub async fn fail(&mut self, error: &ReadError) {
        let read_at = self.summary.map(|_| self.freshness.read_at.unwrap_or_else(Timestamp::now));
        let freshness = Freshness { read_at, problem: Some(error.into()) };
        self.deliver(Update { id: self.id, summary: None, rows: BTreeMap::new(), is_whole: false, freshness }).await;
    }

    async fn deliver(&mut self, update: Update) {
        self.freshness = update.freshness.clone();
        // If the page has gone, this task is about to be aborted.
        let _ = self.sender.send(update).await;
    }
}

/// Paces a question that has to be asked again and again.
pub struct Poll {
    interval: Duration,
    began: Instant,
}

impl Poll {
    pub fn every(interval: Duration) -> Self {
        Self { interval, began: Instant::now() }
    }

    pub async fn wait(&mut self) {
        sleep(self.interval.max(self.began.elapsed() * REST_FACTOR)).await;
        self.began = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[tokio::test]
    async fn only_what_differs_is_sent_and_a_failure_takes_nothing_away() {
        let (sender, mut receiver) = mpsc::channel(8);
        let mut publisher = Publisher::<&str, u8>::new(7, sender);
        let mut next = || receiver.try_recv().map_or(Value::Null, |update| json!(update));
        let rows = |rows: &[(&str, u8)]| Vec::from_iter(rows.iter().map(|(key, row)| (key.to_string(), *row)));

        publisher.set_rows(rows(&[("a", 1), ("b", 2), ("c", 3)]));
        publisher.send("all", Freshness::default()).await;
        let first = next();
        assert_eq!(
            json!([first["summary"], first["rows"], first["isWhole"]]),
            json!(["all", {"a": 1, "b": 2, "c": 3}, true])
        );

        for wanted in [json!({"b": 4, "c": null}), Value::Null] {
            publisher.set_rows(rows(&[("a", 1), ("b", 4)]));
            publisher.send("all", Freshness::default()).await;
            assert_eq!(next()["rows"], wanted);
        }

        publisher.fail(&ReadError::NoOutcome).await;
        let failed = next();
        assert_eq!(json!([failed["rows"], failed["isWhole"], failed["problem"]["code"]]), json!([{}, false, 502]));
        assert!(failed["readAt"].is_string());
    }
}
