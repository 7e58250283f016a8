//! Prometheus metrics. No label's value comes from a caller.

use std::sync::atomic::Ordering;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::Server;
use crate::api::reply::{self, Reply};
use crate::api::status::Status;
use crate::members::Snapshot;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Code = [(&'static str, u16); 1];
type ByCluster<M> = Family<[(&'static str, String); 1], M>;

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
    pub(super) fn count_request(&self, door: &'static str, verb: &'static str, code: u16, elapsed: Duration) {
        let labels = [("door", door), ("verb", verb)];
        self.requests.get_or_create(&(labels, [("code", code)])).inc();
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
    }

    pub(super) fn count_abort(&self, door: &'static str) {
        self.aborted_answers.get_or_create(&[("door", door)]).inc();
    }

    pub(super) fn count_missing(&self, door: &'static str, code: u16, missing: &[String], snapshot: &Snapshot) {
        if code < 300 {
            self.partial_answers.get_or_create(&[("door", door)]).inc();
        }
        for member in missing.iter().filter_map(|name| snapshot.member(name)) {
            member.link.misses.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Members' series are made anew at each scrape, so those of a member that has left are gone.
pub fn scrape(server: &Server) -> Reply {
    let (ready, expiries, errors) =
        (ByCluster::<Gauge>::default(), ByCluster::<Gauge>::default(), ByCluster::<Counter>::default());
    for member in &server.fleets.registry.snapshot().members {
        let labels = [("cluster", member.name().to_owned())];
        ready.get_or_create(&labels).set(member.health().ready.into());
        errors.get_or_create(&labels).inc_by(member.link.misses.load(Ordering::Relaxed));
        if let Some(expiry) = member.record.endpoint.as_ref().ok().and_then(|endpoint| endpoint.credential_expiry()) {
            expiries.get_or_create(&labels).set(expiry.as_second());
        }
    }
    let (metrics, (requests, watches)) = (&server.metrics, server.limits.in_flight());
    let mut all = Registry::with_prefix("kubefan");
    all.register("requests", "Requests answered", metrics.requests.clone());
    all.register(
        "request_duration_seconds",
        "Time to an answer's end, or to a stream's start",
        metrics.durations.clone(),
    );
    all.register("partial_answers", "Answers that left out a member", metrics.partial_answers.clone());
    all.register("aborted_answers", "Answers that were cut off after they began", metrics.aborted_answers.clone());
    all.register("requests_in_flight", "Requests being answered", ConstGauge::new(requests as i64));
    all.register("open_watches", "Open watches, followed logs and tunnels", ConstGauge::new(watches as i64));
    all.register("member_ready", "Whether the member can be read", ready);
    all.register("member_errors", "Answers that lacked the member", errors);
    all.register(
        "member_credential_expiry_timestamp_seconds",
        "When the member's token or certificate expires",
        expiries,
    );
    let expiry = ConstGauge::new(server.certificate.expiry().as_second());
    all.register("certificate_expiry_timestamp_seconds", "When the serving certificate expires", expiry);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &all)
        .map_err(|_| Status::unavailable("the metrics cannot be encoded"))?;
    Ok(reply::bytes(OPEN_METRICS, text))
}
