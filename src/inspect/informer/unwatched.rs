//! The clusters that a watch lacks, and what lists of them alone have shown since.
//!
//! Such a list tells two things that the watch cannot: that the cluster has a last known state, and that it can be listed
//! although it cannot be watched.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::api::outcome::{ClusterOutcome, Outcome, Reason};
use crate::inspect::omissions::Omissions;

const LIST_INTERVAL: Duration = Duration::from_secs(15);
/// The interval is at least so many times as long as the lists took.
const REST_FACTOR: u32 = 10;

#[derive(Default)]
pub struct Unwatched {
    /// As the watch has them.
    watched: Omissions,
    /// Of the lists, for clusters that the watch still lacks.
    listed: Omissions,
    /// The clusters that the watch has had. The server itself keeps trying to list the others.
    followed: BTreeSet<String>,
    /// Those that are to be listed without delay.
    lost: BTreeSet<String>,
    list_due: Option<Instant>,
}

impl Unwatched {
    pub fn set_outcome(&mut self, outcome: Outcome) {
        // The server lists an expired one again by itself.
        for cluster in outcome.clusters.iter().filter(|cluster| cluster.reason == Reason::Expired) {
            self.followed.remove(&cluster.name);
        }
        let former = self.omissions();
        let before = std::mem::replace(&mut self.watched, Omissions::of(outcome));
        let Omissions { selected, missing, .. } = &self.watched;

        let is_lost = |name: &&String| self.followed.contains(*name) && !before.missing.contains_key(*name);
        self.lost.extend(missing.keys().filter(is_lost).cloned());
        self.followed.extend(selected.iter().filter(|name| !self.watched.is_left_out(name)).cloned());

        // A last known state lasts until a list says otherwise.
        let is_still_known = |name: &String| former.last_known.contains_key(name) && self.watched.is_left_out(name);
        self.listed.add(former.of_clusters(is_still_known));
        self.listed = self.listed.of_clusters(|name| missing.contains_key(name));
        self.list_due = match self.lost.is_empty() {
            false => Some(Instant::now()),
            true => self.list_due.or(Some(Instant::now() + LIST_INTERVAL)).filter(|_| !missing.is_empty()),
        };
    }

    /// The watch sends the cluster's objects anew, so it has none to show until the next outcome.
    pub fn set_loading(&mut self, cluster: &str) {
        let loading = ClusterOutcome::new(cluster, Reason::Expired, "it is being read");
        self.watched.replace(Omissions::of(Outcome { clusters: vec![loading] }));
        self.listed = self.listed.of_clusters(|name| name != cluster);
        self.followed.remove(cluster);
    }

    pub fn list_due(&self) -> Option<Instant> {
        self.list_due
    }

    pub fn take_clusters_to_list(&mut self) -> Vec<String> {
        let lost = std::mem::take(&mut self.lost);
        let lacking = self.watched.missing.keys().filter(|name| self.followed.contains(*name));
        lacking.filter(|name| lost.is_empty() || lost.contains(*name)).cloned().collect()
    }

    /// With no `answer`, the list has failed.
    pub fn set_listed(&mut self, clusters: &[String], answer: Option<Omissions>) {
        self.listed = self.listed.of_clusters(|name| !clusters.contains(name));
        self.listed.add(answer.unwrap_or_default());
    }

    pub fn finish_lists(&mut self, took: Duration) {
        self.list_due = Some(Instant::now() + LIST_INTERVAL.max(took * REST_FACTOR));
    }

    pub fn omissions(&self) -> Omissions {
        let mut omissions = self.watched.clone();
        omissions.replace(self.listed.clone());
        for (cluster, cause) in self.watched.missing.iter().filter(|(name, _)| !omissions.missing.contains_key(*name)) {
            omissions.warnings.insert(format!("{cluster} is not live, and is read again from time to time: {cause}"));
        }
        omissions
    }
}
