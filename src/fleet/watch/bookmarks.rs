//! When a merged watch sends a bookmark, and what the bookmark says about the members.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::event_writer::Annotations;
use super::member_watches::is_left_out;
use crate::api::names::{MISSING_CLUSTERS_ANNOTATION, OUTCOME_ANNOTATION};
use crate::api::outcome::Outcome;
use crate::api::watch::INITIAL_EVENTS_END;
use crate::query::list_options::ListOptions;

/// The members' bookmarks within this time become one.
const VERSION_DELAY: Duration = Duration::from_secs(1);
/// The same where events have short versions, since a bookmark is then as large as several events.
const WIDE_VERSION_DELAY: Duration = Duration::from_secs(30);
/// Members often fail together, and one bookmark then names them all.
const OUTCOME_DELAY: Duration = Duration::from_millis(100);

pub struct Bookmarks {
    is_wanted: bool,
    with_outcome: bool,
    /// The client waits for the bookmark that ends the initial events.
    pub is_end_pending: bool,
    /// Set while a member's version is newer than in the last whole vector that was sent.
    version_due: Option<Instant>,
    /// Set while the last bookmark's account of the members is out of date.
    outcome_due: Option<Instant>,
    /// The names of the members that are left out, joined by commas.
    missing: String,
    announced_missing: String,
    unannounced_outcome: Option<Outcome>,
}

impl Bookmarks {
    pub fn new(options: &ListOptions) -> Self {
        Self {
            is_wanted: options.bookmarks || options.with_outcome,
            with_outcome: options.with_outcome,
            is_end_pending: options.send_initial_events == Some(true),
            version_due: None,
            outcome_due: None,
            missing: String::new(),
            announced_missing: String::new(),
            unannounced_outcome: None,
        }
    }

    pub fn version_moved(&mut self, are_versions_short: bool) {
        let delay = if are_versions_short { WIDE_VERSION_DELAY } else { VERSION_DELAY };
        self.version_due.get_or_insert_with(|| Instant::now() + delay);
    }

    pub fn version_sent(&mut self) {
        self.version_due = None;
    }

    pub fn outcome_changed(&mut self, outcome: &Outcome) {
        let missing = outcome.clusters.iter().filter(|cluster| is_left_out(cluster.reason));
        self.missing = missing.map(|cluster| cluster.name.as_str()).collect::<Vec<_>>().join(",");
        self.unannounced_outcome = self.with_outcome.then(|| outcome.clone());

        let is_news = self.with_outcome || self.missing != self.announced_missing;
        self.outcome_due = is_news.then(|| self.outcome_due.unwrap_or_else(|| Instant::now() + OUTCOME_DELAY));
    }

    /// When the next bookmark is to be sent, not counting the one that ends the initial events.
    pub fn due(&self) -> Option<Instant> {
        self.version_due.into_iter().chain(self.outcome_due).min().filter(|_| self.is_wanted)
    }

    /// Every bookmark names the missing members. The one after the last of them has returned says that there are none.
    pub fn take_annotations(&mut self) -> Annotations {
        let mut annotations = Annotations::new();
        if std::mem::take(&mut self.is_end_pending) {
            annotations.insert(INITIAL_EVENTS_END, "true".to_owned());
        }
        if !(self.missing.is_empty() && self.announced_missing.is_empty()) {
            annotations.insert(MISSING_CLUSTERS_ANNOTATION, self.missing.clone());
        }
        if let Some(outcome) = self.unannounced_outcome.take() {
            annotations.insert(OUTCOME_ANNOTATION, json!(outcome).to_string());
        }

        self.announced_missing.clone_from(&self.missing);
        self.outcome_due = None;
        annotations
    }
}
