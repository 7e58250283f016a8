//! Queries that must miss nothing: conditions on one element, omitted zeros, and orders by value.

use std::sync::LazyLock;

use serde_json::json;
use xtask::ClusterConfig;

use super::setup::{names, oncall, set_status};
use crate::fleet_view::setup::{pods, serving};

const MANUAL: &str = include_str!("../../../docs/reference/queries.md");
const OBJECTS: &str = "
apiVersion: v1
kind: Pod
metadata: {name: limited, namespace: audit}
spec:
  securityContext: {runAsUser: 0}
  containers: [{name: app, image: a, resources: {limits: {memory: 1Gi}}, securityContext: {runAsNonRoot: true}}]
---
apiVersion: v1
kind: Pod
metadata: {name: with-init, namespace: audit}
spec:
  initContainers: [{name: setup, image: 'b:latest'}]
  containers: [{name: app, image: a, resources: {limits: {memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: with-sidecar, namespace: audit}
spec:
  containers:
    - {name: app, image: a, resources: {limits: {memory: 3Gi}}, securityContext: {runAsNonRoot: true}}
    - {name: proxy, image: b}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: idle, namespace: audit}
spec:
  selector: {matchLabels: {app: idle}}
  template:
    metadata: {labels: {app: idle}}
    spec: {containers: [{name: app, image: a, resources: {limits: {memory: 1Gi}}}, {name: proxy, image: b}]}
";

/// The names, without `@north`, which is the only member that has the namespace.
#[track_caller]
fn found(resource: &str, selector: &str) -> Vec<String> {
    static APPLIED: LazyLock<()> = LazyLock::new(|| {
        let north = &oncall().north;
        north.create_namespace("audit");
        north.apply(OBJECTS);
        for (pod, host) in [("limited", 100), ("with-init", 9), ("with-sidecar", 10)] {
            set_status(north, "audit", pod, &json!({"podIP": format!("10.88.0.{host}")}));
        }
    });
    *APPLIED;
    names(&format!("{resource}.fleet -n audit"), selector).iter().map(|name| name.replace("@north", "")).collect()
}

#[test]
fn one_good_container_does_not_hide_a_bad_one() {
    let lacks_limit = "containers[?(!@.resources.limits.memory)]";
    assert!(MANUAL.contains(lacks_limit));
    assert_eq!(found("deployments", lacks_limit), ["idle"]);

    for (selector, wanted) in [
        (lacks_limit, &["with-init", "with-sidecar"][..]),
        ("spec.containers[?(@.securityContext.runAsNonRoot!=true)]", &["with-init", "with-sidecar"]),
        ("containers[?(@.name=='app' && @.resources.limits.memory>2Gi)]", &["with-sidecar"]),
        ("containers[?(@.name=='proxy' && @.resources.limits.memory>2Gi)]", &[]),
        ("containers[?(@.image=~':latest$' || @.name=='proxy')]", &["with-init", "with-sidecar"]),
        ("spec.initContainers", &["with-init"]),
        ("!spec.initContainers,spec.securityContext.runAsUser", &["limited"]),
    ] {
        assert_eq!(found("pods", selector), wanted, "{selector}");
    }
}

#[test]
fn an_omitted_zero_matches_as_zero_and_an_unset_field_does_not() {
    for selector in ["status.readyReplicas<1", "status.readyReplicas=0", "status.readyReplicas=", "spec.paused=false"] {
        assert_eq!(found("deployments", selector), ["idle"], "{selector}");
    }
    assert_eq!(found("deployments", "status.readyReplicas!=0"), [""; 0]);
    assert_eq!(found("pods", "spec.securityContext.runAsUser=0"), ["limited"]);
    assert_eq!(found("pods", "spec.securityContext.runAsUser<1"), ["limited"]);
}

#[test]
fn addresses_and_versions_sort_by_value() {
    for key in ["ip", "IP", "status.podIP"] {
        assert_eq!(found("pods", &format!("sortBy={key},top=3")), ["with-init", "with-sidecar", "limited"], "{key}");
    }

    let north = &oncall().north;
    for (name, version) in [("sorted-a", "v1.33.10"), ("sorted-b", "v1.9.11"), ("sorted-c", "v1.33.9-gke.12")] {
        let metadata = json!({"name": name, "labels": {"sorted": "yes"}});
        north.create(
            "/api/v1/nodes",
            &json!({"metadata": metadata, "status": {"nodeInfo": {"kubeletVersion": version}}}),
        );
    }
    let sorted = names("nodes.fleet -l sorted", "sortBy=VERSION,top=3");
    assert_eq!(sorted, ["sorted-b@north", "sorted-c@north", "sorted-a@north"]);
}

#[test]
fn the_image_of_a_volume_is_an_image() {
    let member = ClusterConfig::new("volumes").flags("--feature-gates=ImageVolume=true").start();
    member.create_namespace("audit");
    let volume = json!({"name": "weights", "image": {"reference": "models/llama:3"}});
    let spec = json!({"containers": [{"name": "app", "image": "server"}], "volumes": [volume]});
    member.create(&pods("audit"), &json!({"metadata": {"name": "model"}, "spec": spec}));
    let server = serving(&[("volumes", &member)]);

    let listed = server.fleet().kubectl("get pods -n audit -o name --field-selector image=~llama");
    assert_eq!(listed.clean(), "pod/model@volumes\n");
    assert_eq!(server.kubefan("find --image llama -n audit -o name").clean(), "pod/model@volumes\n");
}
