//! The metrics that requests update. No label's value comes from a caller. The label `door` names the endpoint.

use std::sync::atomic::Ordering;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::members::Snapshot;

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Code = [(&'static str, u16); 1];

pub struct Metrics {
    requests: Family<(Labels<2>, Code), Counter>,
    durations: Family<Labels<2>, Histogram>,
    partial_answers: Family<Labels<1>, Counter>,
    aborted_answers: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 11))),
            partial_answers: Family::default(),
            aborted_answers: Family::default(),
        }
    }
}

impl Metrics {
    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register("requests", "Requests answered", self.requests.clone());
        let help = "Time to an answer's end, or to a stream's start";
        registry.register("request_duration_seconds", help, self.durations.clone());
        registry.register("partial_answers", "Answers that left out a member", self.partial_answers.clone());
        registry.register(
            "aborted_answers",
            "Answers that were cut off after they began",
            self.aborted_answers.clone(),
        );
    }

    pub(super) fn count_request(&self, endpoint: &'static str, verb: &'static str, code: u16, elapsed: Duration) {
        let labels = [("door", endpoint), ("verb", verb)];
        self.requests.get_or_create(&(labels, [("code", code)])).inc();
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
    }

    pub(super) fn count_abort(&self, endpoint: &'static str) {
        self.aborted_answers.get_or_create(&[("door", endpoint)]).inc();
    }

    pub(super) fn count_missing(&self, endpoint: &'static str, code: u16, missing: &[String], snapshot: &Snapshot) {
        if code < 300 {
            self.partial_answers.get_or_create(&[("door", endpoint)]).inc();
        }
        for member in missing.iter().filter_map(|name| snapshot.member(name)) {
            member.health_state.times_missing.fetch_add(1, Ordering::Relaxed);
        }
    }
}
