//! Prometheus discovers on the fleet view what it discovers on the members. It scrapes only itself.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use xtask::{Client, Prometheus, free_port, wait_for};

use super::setup::{fleet, shops};

type Labels = BTreeMap<String, String>;

/// `state` is `activeTargets` or `droppedTargets`, and `stage` is `labels` or `discoveredLabels`.
fn targets(prometheus: &Prometheus, state: &str, stage: &str, job: &str) -> Vec<Labels> {
    let answer = prometheus.get("targets");
    let all = answer[state].as_array().unwrap().iter().filter(|target| target[stage]["job"] == job);
    all.map(|target| serde_json::from_value(target[stage].clone()).unwrap()).collect()
}

/// Waits until the job has this many targets.
fn discovered(prometheus: &Prometheus, job: &str, count: usize) -> Vec<Labels> {
    wait_for(&format!("{count} targets of {job}"), || {
        let targets = targets(prometheus, "droppedTargets", "discoveredLabels", job);
        if targets.len() == count { Ok(targets) } else { Err(targets) }
    })
}

fn job(name: &str, api: &Client, role: &str, namespace: &str, relabelling: &[Value]) -> Value {
    let discovery = json!({"role": role, "kubeconfig_file": api.kubeconfig(), "namespaces": {"names": [namespace]}});
    json!({"job_name": name, "kubernetes_sd_configs": [discovery], "relabel_configs": relabelling})
}

fn drop_all() -> [Value; 1] {
    [json!({"action": "drop", "source_labels": ["__address__"], "regex": ".*"})]
}

/// Without the job's name, kubefan's own labels and annotations, and this cluster's suffix.
fn as_on_member(mut labels: Labels, cluster: &str) -> Labels {
    labels.retain(|key, _| key != "job" && !key.contains("_kubefan_io_"));
    labels.values_mut().for_each(|value| *value = value.replace(&format!("@{cluster}"), ""));
    labels
}

#[test]
#[ignore = "needs Prometheus: run by `cargo xtask test-extra`"]
fn prometheus_discovers_the_same_labels_on_the_fleet_as_on_the_members() {
    let roles = ["pod", "endpoints", "node", "ingress"];
    let [east, west] = shops().members.each_ref().map(|member| Client::clone(&member.cluster));
    let mut jobs = vec![job("narrowed", &fleet(), "endpoints", "shop@west", &drop_all())];
    for (place, api) in [("fleet", fleet()), ("east", east), ("west", west)] {
        jobs.extend(roles.map(|role| job(&format!("{place} {role}"), &api, role, "shop", &drop_all())));
    }
    let prometheus = Prometheus::start(free_port(), &json!({"scrape_configs": jobs}));
    let of_cluster = |targets: &[Labels], role: &str, cluster: &str| -> BTreeSet<_> {
        let kind = if role == "endpoints" { "service" } else { role };
        let label = format!("__meta_kubernetes_{kind}_label_kubefan_io_cluster");
        let own = targets.iter().filter(|labels| labels[&label] == cluster);
        own.map(|labels| as_on_member(labels.clone(), cluster)).collect()
    };
    let on_member = |role: &str, cluster: &str| -> BTreeSet<_> {
        let targets = discovered(&prometheus, &format!("{cluster} {role}"), 1);
        targets.into_iter().map(|labels| as_on_member(labels, cluster)).collect()
    };
    for role in roles {
        let on_fleet = discovered(&prometheus, &format!("fleet {role}"), 2);
        for cluster in ["east", "west"] {
            assert_eq!(of_cluster(&on_fleet, role, cluster), on_member(role, cluster), "{role} on {cluster}");
        }
    }
    let narrowed = discovered(&prometheus, "narrowed", 1);
    assert_eq!(of_cluster(&narrowed, "endpoints", "west"), on_member("endpoints", "west"));
    let joined = ["pod_name", "pod_node_name"].map(|label| narrowed[0][&format!("__meta_kubernetes_{label}")].as_str());
    assert_eq!(joined, [&format!("{}@west", shops().members[1].web_pod), "node@west"]);
}

#[test]
#[ignore = "needs Prometheus: run by `cargo xtask test-extra`"]
fn the_manuals_relabelling_turns_service_addresses_into_host_names() {
    let manual = include_str!("../../../docs/guides/clients.md");
    let example: Value = serde_saphyr::from_str(
        manual.split_once("## Prometheus").unwrap().1.split("```").nth(1).unwrap().trim_start_matches("yaml"),
    )
    .unwrap();
    let port = free_port();
    let mut relabelling = example["relabel_configs"].as_array().unwrap().clone();
    relabelling.push(json!({"source_labels": ["__address__"], "target_label": "instance"}));
    relabelling.push(json!({"target_label": "__address__", "replacement": format!("127.0.0.1:{port}")}));
    let prometheus = Prometheus::start(
        port,
        &json!({"scrape_configs": [job("services", &fleet(), "service", "shop", &relabelling)]}),
    );
    let values = |stage: &str, label: &str| -> BTreeSet<_> {
        targets(&prometheus, "activeTargets", stage, "services").iter().map(|labels| labels[label].clone()).collect()
    };
    let both = |pattern: &str| BTreeSet::from(["east", "west"].map(|cluster| pattern.replace('*', cluster)));
    xtask::eventually_eq(|| values("labels", "instance"), both("web.shop.svc.*.example:80"));
    assert_eq!(values("labels", "cluster"), both("*"));
    assert_eq!(values("discoveredLabels", "__address__"), both("web@*.shop.svc:80"));
}
