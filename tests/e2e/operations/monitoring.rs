//! The chart's ServiceMonitor, alert rules and dashboard, in a real Prometheus.

use std::collections::BTreeSet;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::{
    Answer, Client, ClusterConfig, Hub, Postgres, Prometheus, Record, Scripted, eventually, eventually_eq, free_port,
    scratch_file, wait_for,
};

use crate::commands::chart::templated;
use crate::history::setup::history_flags;

fn secret_file(hub: &Hub, selector: &Value) -> PathBuf {
    let path = format!("/api/v1/namespaces/kubefan-system/secrets/{}", selector["name"].as_str().unwrap());
    let key = selector["key"].as_str().unwrap();
    let value = wait_for(&path, || hub.get(&path).ok()["data"][key].as_str().map(String::from).ok_or(key));
    scratch_file(key, STANDARD.decode(value).unwrap())
}

/// What the Prometheus Operator makes of an endpoint, with a fixed target. The hub's own metrics are read as the same account.
fn scrape_jobs(hub: &Hub, endpoint: &Value) -> Value {
    let job = |name: &str, port: u16, tls: Value| {
        json!({
            "job_name": name,
            "scheme": endpoint["scheme"],
            "authorization": {"credentials_file": secret_file(hub, &endpoint["authorization"]["credentials"])},
            "tls_config": tls,
            "static_configs": [{"targets": [format!("127.0.0.1:{port}")]}],
        })
    };
    let tls = &endpoint["tlsConfig"];
    let tls = json!({"server_name": tls["serverName"], "ca_file": secret_file(hub, &tls["ca"]["secret"])});
    let of_hub = json!({"ca_file": scratch_file("ca.crt", hub.authority_pem())});
    json!([job("kubefan", hub.registered_port(), tls), job("apiserver", hub.port(), of_hub)])
}

fn rules(prometheus: &Prometheus) -> Vec<Value> {
    serde_json::from_value(prometheus.get("rules")["groups"][0]["rules"].take()).unwrap()
}

/// The alerts whose conditions hold. They fire once that has lasted for minutes.
fn pending(prometheus: &Prometheus) -> BTreeSet<String> {
    let active = rules(prometheus).into_iter().filter(|rule| rule["state"] != "inactive");
    active.map(|rule| rule["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs Prometheus: run by `cargo xtask test-extra`"]
fn each_alert_is_quiet_until_its_fault_and_each_panel_has_data() {
    let hub = Hub::install(ClusterConfig::new("hub").controllers("serviceaccount-token").start());
    let postgres = Postgres::start();
    let server = hub.serve(&history_flags("namespaces", &postgres.create_database()));
    server.join(&hub, "");
    let objects = templated("--set monitoring.enabled=true --show-only templates/monitoring.yaml");
    let of_kind = |kind: &str| objects.values().find(|object| object["kind"] == kind).unwrap();
    for kind in ["ServiceAccount", "Secret", "ClusterRole", "ClusterRoleBinding", "ConfigMap"] {
        hub.apply(&of_kind(kind).to_string());
    }
    let monitor = &of_kind("ServiceMonitor")["spec"];
    let service = templated("").into_values().find(|object| object["kind"] == "Service").unwrap();
    assert_eq!(monitor["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    let settings = json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
        "rule_files": [scratch_file("rules.yaml", of_kind("PrometheusRule")["spec"].to_string())],
        "scrape_configs": scrape_jobs(&hub, &monitor["endpoints"][0]),
    });
    let prometheus = Prometheus::start(free_port(), &settings);

    eventually("healthy requests to be scraped", || {
        server.fleet().get("/api/v1/pods").ok();
        let expected = ["up{job='apiserver'} == 1", "rate(kubefan_requests_total{door='fleet'}[1m]) > 0"];
        expected.iter().all(|query| !prometheus.query(query).is_empty())
    });
    eventually("every rule to be evaluated", || rules(&prometheus).iter().all(|rule| rule["health"] == "ok"));
    assert_eq!(pending(&prometheus), BTreeSet::new());

    let mut proven = BTreeSet::new();
    for rule in rules(&prometheus).iter().filter(|rule| rule["name"].as_str().unwrap().ends_with("Expiring")) {
        let in_twenty_years = rule["query"].as_str().unwrap().replace("time()", "(time() + 20 * 365 * 86400)");
        assert_eq!(prometheus.query(&in_twenty_years).len(), 1, "{rule}");
        proven.insert(rule["name"].as_str().unwrap().to_owned());
    }

    let busy = Scripted::with_pods(&[]);
    server.add("busy", &busy);
    busy.on_pods(|_| Answer::failure(429, "TooManyRequests", "slow down"));
    server.write(&Record::new("gone", &Client::with_port(&hub, free_port())));
    server.wait_until_down("gone");
    let of_members = ["KubefanMemberNotReady", "KubefanPartialAnswers", "KubefanRefusingRequests"];
    let under_load = || {
        server.fleet().get("/api/v1/configmaps?strict=false").ok();
        server.member("busy").get("/api/v1/pods").refused(429);
        Vec::from_iter(pending(&prometheus))
    };
    eventually_eq(under_load, of_members);
    proven.extend(pending(&prometheus));

    let dashboard: Value =
        serde_json::from_str(of_kind("ConfigMap")["data"]["kubefan.json"].as_str().unwrap()).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries: Vec<_> = targets.map(|it| it["expr"].as_str().unwrap().replace("$__rate_interval", "5m")).collect();
    assert!(queries.len() >= 12);
    for query in queries {
        eventually(&query, || prometheus.query(&query).iter().any(|series| series["value"][1] != "NaN"));
    }

    postgres.stop();
    eventually("the history's alert", || pending(&prometheus).contains("KubefanHistoryNotRecorded"));
    proven.extend(pending(&prometheus));

    drop(server);
    // A change makes the hub probe at once, and not in 30 s.
    hub.kubectl("annotate apiservices -l app.kubernetes.io/name=kubefan probe=now").ok();
    eventually("the hub's alert", || pending(&prometheus).contains("KubefanUnavailable"));
    proven.insert("KubefanUnavailable".to_owned());
    assert_eq!(proven.len(), rules(&prometheus).len(), "{proven:?}");
}
