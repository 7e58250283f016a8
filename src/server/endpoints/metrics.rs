//! `/metrics`.

use std::sync::atomic::Ordering;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::api::changes::HistoryStatus;
use crate::members;
use crate::members::cache::CacheState;
use crate::server::error::ServerError;
use crate::server::response::{self, ServerResult};
use crate::server::state::Server;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type ByCluster<M> = Family<[(&'static str, String); 1], M>;

/// Members' series are built again at each scrape, so those of a member that has left are gone.
pub fn serve(server: &Server) -> ServerResult {
    let ready = ByCluster::<Gauge>::default();
    let expiries = ByCluster::<Gauge>::default();
    let errors = ByCluster::<Counter>::default();
    let watch_failures = ByCluster::<Counter>::default();
    let agents = ByCluster::<Gauge>::default();

    for member in &server.fleet.registry.snapshot().members {
        let labels = [("cluster", member.name().to_owned())];
        ready.get_or_create(&labels).set(member.health().ready.into());
        errors.get_or_create(&labels).inc_by(member.health_state.times_missing.load(Ordering::Relaxed));
        watch_failures.get_or_create(&labels).inc_by(member.health_state.watch_failures.load(Ordering::Relaxed));
        if let Some(agent) = &member.agent {
            agents.get_or_create(&labels).set(agent.status().connected as i64);
        }
        if let Some(expiry) = member.record.credential_expiry() {
            expiries.get_or_create(&labels).set(expiry.as_second());
        }
    }

    let requests = server.limits.requests_in_flight();
    let watches = server.limits.watches_in_flight();
    let mut all = Registry::with_prefix("kubefan");
    server.metrics.register(&mut all);
    all.register("requests_in_flight", "Requests being answered", ConstGauge::new(requests as i64));
    all.register("open_watches", "Open watches, followed logs and tunnels", ConstGauge::new(watches as i64));
    let memory = &server.memory;
    all.register("memory_budget_bytes", "The value of --memory-budget", gauge(memory.limit));
    all.register("memory_charged_bytes", "What requests are estimated to hold", gauge(memory.charged()));
    all.register("shed_requests", "Requests that were ended to free memory", ConstCounter::new(memory.shed_requests()));
    let unauthenticated = gauge(server.unauthenticated.count());
    all.register("unauthenticated_connections", "Connections that have shown no credential", unauthenticated);
    all.register("member_watch_failures", "Watches of the member that failed after they began", watch_failures);
    all.register("member_ready", "Whether the member can be read", ready);
    all.register("member_agents", "The member's agents that have a tunnel to this replica", agents);
    all.register("member_errors", "Answers that lacked the member", errors);
    all.register(
        "member_credential_expiry_timestamp_seconds",
        "When the member's token or certificate expires",
        expiries,
    );

    register_cache(&server.fleet.registry, &mut all);
    if let Some(history) = &server.fleet.history {
        register_history(history.status(&server.fleet.registry.snapshot().members), &mut all);
    }
    let expiry = ConstGauge::new(server.certificate.expiry().as_second());
    all.register("certificate_expiry_timestamp_seconds", "When the serving certificate expires", expiry);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &all)
        .map_err(|_| ServerError::Unavailable("the metrics cannot be encoded"))?;
    Ok(response::bytes(OPEN_METRICS, text))
}

fn register_cache(members: &members::Registry, all: &mut Registry) {
    let Some(usage) = members.cache.as_ref().map(|cache| cache.usage()) else { return };
    all.register("cache_limit_bytes", "The value of --cache-memory", gauge(usage.limit));
    all.register("cache_bytes", "What the cache holds", gauge(usage.bytes));
    all.register("cache_events", "Changes that the cache has received", ConstCounter::new(usage.events));
    let [current, objects, bytes] = [(); 3].map(|()| Family::<[(&'static str, String); 2], Gauge>::default());

    for member in &members.snapshot().members {
        for status in member.cache.iter().flat_map(|cache| cache.statuses()) {
            let labels = [("cluster", member.name().to_owned()), ("type", status.type_name)];
            current.get_or_create(&labels).set((status.state == CacheState::Current).into());
            objects.get_or_create(&labels).set(status.objects as i64);
            bytes.get_or_create(&labels).set(status.bytes as i64);
        }
    }
    all.register("cache_current", "Whether the member's type is answered from memory", current);
    all.register("cache_objects", "How many of the member's objects are held", objects);
    all.register("cache_object_bytes", "What those objects take", bytes);
}

fn register_history(status: HistoryStatus, all: &mut Registry) {
    all.register("history_failing", "Whether the history store fails", gauge(status.problem.is_some()));
    all.register("history_lag_seconds", "How far the record is behind the cache, at most", gauge(status.lag_seconds));
    all.register("history_versions", "Versions that this replica has stored", ConstCounter::new(status.versions));
    all.register("history_gaps", "Gaps that this replica has closed", ConstCounter::new(status.gaps));
    all.register("history_limit_bytes", "The value of --history-size", gauge(status.limit_bytes));
    if let Some(bytes) = status.bytes {
        all.register("history_bytes", "What the record is estimated to take", gauge(bytes));
    }
}

fn gauge(value: impl TryInto<i64>) -> ConstGauge {
    ConstGauge::new(value.try_into().unwrap_or(i64::MAX))
}
