//! What an answer covers, and what it does not.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::publisher::{Freshness, Problem, Publisher};
use crate::api::names::PAST_WARNING;
use crate::inspect::error::ReadError;
use crate::inspect::informer::Store;
use crate::inspect::omissions::Omissions;
use crate::inspect::per_type::FailedTypes;

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Coverage {
    /// The clusters that were asked.
    pub selected: BTreeSet<String>,
    /// Those whose present objects are not in the answer, each with the cause.
    pub missing: BTreeMap<String, String>,
    /// Those of the missing whose old objects are in it, each with when it was last seen.
    pub last_known: BTreeMap<String, Timestamp>,
    /// Those of the missing that refuse the user.
    refusing: BTreeSet<String>,
    /// The types that could not be read at all.
    failed: BTreeMap<String, Problem>,
    pub warnings: BTreeSet<String>,
}

impl Coverage {
    pub fn new(omissions: Omissions, failed: &FailedTypes) -> Self {
        let Omissions { selected, missing, last_known, refusing, mut warnings, .. } = omissions;
        // The page marks the past itself.
        warnings.retain(|warning| !warning.starts_with(PAST_WARNING));
        let failed = failed.iter().map(|(name, error)| (name.clone(), error.into())).collect();
        Self { selected, missing, last_known, refusing, failed, warnings }
    }
}

/// The state of the informers of one answer, taken together.
#[derive(Default)]
pub struct Reading {
    read: Vec<(String, Omissions)>,
    failed: FailedTypes,
    is_loading: bool,
    freshness: Freshness,
}

impl Reading {
    pub fn of<T>(type_name: &str, store: &Store<T>) -> Self {
        let mut reading = Self::default();
        reading.add(type_name, store);
        reading
    }

    pub fn add<T>(&mut self, type_name: &str, store: &Store<T>) {
        self.is_loading |= !store.is_settled();
        let Some(omissions) = &store.omissions else {
            self.failed.extend(store.error.clone().map(|error| (type_name.to_owned(), error)));
            return;
        };
        self.read.push((type_name.to_owned(), omissions.clone()));
        let problem = store.error.as_ref().map(Problem::from);
        self.add_freshness(Freshness { read_at: store.read_at, problem });
    }

    /// For informers whose coverage is told apart from this one's.
    pub fn add_timing_of(&mut self, other: &Self) {
        self.is_loading |= other.is_loading;
        self.add_freshness(other.freshness.clone());
    }

    fn add_freshness(&mut self, Freshness { read_at, problem }: Freshness) {
        self.freshness.read_at = self.freshness.read_at.into_iter().chain(read_at).min();
        self.freshness.problem = self.freshness.problem.take().or(problem);
    }

    /// Whether all have been read or have failed, and at least one has been read.
    pub fn has_answer(&self) -> bool {
        !self.is_loading && !self.read.is_empty()
    }

    pub fn types(&self) -> Vec<String> {
        self.read.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn first_failure(&self) -> Option<&ReadError> {
        self.failed.values().min_by_key(|error| error.is_forbidden())
    }

    pub fn omissions(&self) -> Omissions {
        Omissions::of_types(self.read.iter().map(|(name, omissions)| (name.clone(), omissions)))
    }

    pub fn coverage(&self) -> Coverage {
        Coverage::new(self.omissions(), &self.failed)
    }

    /// Sends the summary if there is one, and otherwise why none can be had.
    pub async fn publish<S: Serialize, R: Serialize>(&self, publisher: &mut Publisher<S, R>, summary: Option<S>) {
        match (summary, self.first_failure()) {
            (Some(summary), _) => publisher.send(summary, self.freshness.clone()).await,
            (None, Some(error)) if !self.is_loading => publisher.fail(error).await,
            (None, _) => {}
        }
    }
}
