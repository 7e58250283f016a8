//! The benchmark's objects. Their names all begin with [`PREFIX`], and nothing else in them does.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

pub const PREFIX: &str = "bench-";
pub const PODS: &str = "/api/v1/namespaces/default/pods";
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

pub fn name(index: usize) -> String {
    format!("{PREFIX}{index:06}")
}

/// A regular expression for the image of one pod in a hundred.
pub const RARE_IMAGE: &str = "log4j:2.1[0-4]";

pub fn has_rare_image(index: usize) -> bool {
    index % 100 == 42
}

/// One of twenty. The ten replicas of a workload have the same.
pub fn team(index: usize) -> String {
    format!("t{:03}", index / 10 % 20)
}

/// One pod in a hundred crashes.
pub fn restarts(index: usize) -> usize {
    if index % 100 == 7 { 1 + index * 37 % 1009 } else { 0 }
}

pub fn crashing_status(index: usize) -> Value {
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    let container = json!({"name": "web", "image": "", "imageID": "", "ready": false, "restartCount": restarts(index), "state": state});
    json!({"status": {"phase": "Running", "containerStatuses": [container]}})
}

/// kube-apiserver's defaults and managed fields bring it to about 3.9 kB.
pub fn pod(index: usize) -> Value {
    let setting = |name: &str| json!({"name": name, "value": format!("https://{}.shop.example", name.to_lowercase())});
    let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10});
    json!({
        "metadata": {
            "name": name(index),
            "labels": {"app": "web", "pod-template-hash": &hex_digits(index / 10)[..10], "team": team(index), "tier": "front"},
            "annotations": {"checksum/config": hex_digits(index), "prometheus.io/scrape": "true"},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": hex_digits(index / 10), "controller": true}],
        },
        "spec": {
            "nodeName": format!("node-{}", index % 100),
            "containers": [{
                "name": "web",
                "image": if has_rare_image(index) { "registry.example/log4j:2.14.1" } else { "registry.example/shop/web:1.4.2" },
                "ports": [{"name": "http", "containerPort": 8080}],
                "env": (["CART", "CATALOG", "ORDERS", "PAYMENT", "SEARCH"].map(setting)),
                "resources": {"requests": {"cpu": "250m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
                "volumeMounts": [{"name": "settings", "mountPath": "/etc/web"}],
                "livenessProbe": probe,
                "readinessProbe": probe,
            }],
            "volumes": [{"name": "settings", "configMap": {"name": "web"}}],
        },
    })
}

/// One megabyte that does not compress.
pub fn large_config_map(index: usize) -> String {
    let mut content = vec![0; 750_000];
    aws_lc_rs::rand::fill(&mut content).expect("random numbers");
    let metadata = json!({"name": name(index), "namespace": "default", "resourceVersion": "1"});
    json!({"metadata": metadata, "binaryData": {"archive": STANDARD.encode(content)}}).to_string()
}

/// 32 hexadecimal digits, so that objects differ as real ones do.
pub fn hex_digits(seed: usize) -> String {
    digest(&SHA256, &seed.to_le_bytes()).as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
