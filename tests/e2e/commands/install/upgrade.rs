//! A repeat of `install` changes only what it names.

use serde_json::{Value, json};
use xtask::{Client, eventually_eq};

use super::{DEPLOYMENT, LAST_RELEASE, PROXY_API_SERVICE, SERVICE, installed};
use crate::exclusive::exclusive_hub;

const CLUSTER_ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

fn install(hub: &Client, flags: &str) -> xtask::Output {
    hub.kubefan(&format!("install --timeout 0 {flags}"))
}

fn spec(hub: &Client, path: &str) -> Value {
    hub.get(path).ok()["spec"].take()
}

fn container(hub: &Client) -> Value {
    let mut containers = spec(hub, DEPLOYMENT)["template"]["spec"]["containers"].take();
    containers.as_array_mut().unwrap().iter_mut().find(|container| container["name"] == "kubefan").unwrap().take()
}

/// The arguments after the five that every installation has.
fn flags(hub: &Client) -> String {
    let arguments: Vec<String> = serde_json::from_value(container(hub)["args"].take()).unwrap();
    arguments[5..].join(" ")
}

fn memory(hub: &Client) -> String {
    let resources = container(hub)["resources"].take();
    ["requests", "limits"].map(|kind| resources[kind]["memory"].as_str().unwrap()).join(" ")
}

fn import_roles(hub: &Client) -> String {
    hub.kubectl("get roles -A -l app.kubernetes.io/component=import -o jsonpath={..metadata.namespace}").ok()
}

fn create_namespaces(hub: &Client, names: &[&str]) {
    for name in names {
        hub.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).to_string());
    }
}

fn edit(hub: &Client, object: &str, operations: &Value) {
    hub.kubectl_command(&format!("patch {object} -n kubefan-system --type json -p"))
        .arg(operations.to_string())
        .run()
        .ok();
}

fn add_flag(hub: &Client, flag: &str) {
    edit(
        hub,
        "deploy/kubefan",
        &json!([{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": flag}]),
    );
}

#[test]
fn a_new_image_keeps_every_setting_of_the_last_release_and_a_dry_run_shows_that_first() {
    let hub = exclusive_hub();
    create_namespaces(&hub, &["imported"]);
    let apply = hub.kubectl_command("apply --server-side --field-manager kubefan-cli --force-conflicts -f -");
    apply.stdin(LAST_RELEASE).run().ok();
    eventually_eq(|| hub.get(PROXY_API_SERVICE).ok()["status"]["conditions"][0]["status"].take(), "False");
    let without_api_services = |mut objects: Vec<Value>| {
        objects.retain(|object| object["kind"] != "APIService");
        objects
    };
    let before = without_api_services(installed(&hub));
    let mut wanted = spec(&hub, DEPLOYMENT);
    let api_service = hub.get(PROXY_API_SERVICE).ok();

    let foretold = install(&hub, "--image kubefan:2 --dry-run").ok();
    assert_eq!(without_api_services(installed(&hub)), before);
    let printed = install(&hub, "--image kubefan:2").ok();
    assert!(printed.contains("\n  containers[kubefan].image: kubefan:0.1.0 -> kubefan:2\n"), "{printed}");
    assert!(printed.starts_with(&foretold.replace(" (dry run)", "")), "{foretold}{printed}");

    let wanted_container = &mut wanted["template"]["spec"]["containers"][0];
    wanted_container["image"] = json!("kubefan:2");
    let pod_name = json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}});
    wanted_container["env"].as_array_mut().unwrap().push(json!({"name": "KUBEFAN_POD_NAME", "valueFrom": pod_name}));
    assert_eq!(spec(&hub, DEPLOYMENT), wanted);
    assert_eq!(
        flags(&hub),
        "--import=argocd=imported --cache=pods --cache-memory=2048Mi --allow-writes --memory-budget=2731Mi"
    );
    assert_eq!([memory(&hub), import_roles(&hub)], ["2176Mi 3243Mi", "imported"]);
    assert_eq!(hub.get(PROXY_API_SERVICE).ok()["metadata"]["uid"], api_service["metadata"]["uid"]);
    let rules = hub.get(&format!("{CLUSTER_ROLES}/kubefan")).ok()["rules"].to_string();
    assert_eq!(rules.matches("apiservices").count(), 1, "{rules}");
    assert!(rules.contains("delete"), "{rules}");

    // The budget is known to be one that `install` worked out, so it follows the cache.
    install(&hub, "--cache-memory 512Mi").ok();
    assert!(flags(&hub).ends_with("--cache-memory=512Mi --allow-writes --memory-budget=768Mi"));
    assert_eq!(memory(&hub), "640Mi 1280Mi");
    assert_eq!(container(&hub)["image"], "kubefan:2");
}

#[test]
fn what_an_operator_changed_by_hand_is_kept() {
    let hub = exclusive_hub();
    install(&hub, "--image kubefan --cache pods").ok();
    let pod = "/spec/template/spec";
    let change = |op: &str, path: &str, value: Value| json!({"op": op, "path": path, "value": value});
    edit(
        &hub,
        "deploy/kubefan",
        &json!([
            change("replace", "/spec/replicas", json!(5)),
            change("add", &format!("{pod}/tolerations"), json!([{"operator": "Exists"}])),
            change("remove", &format!("{pod}/affinity"), Value::Null),
            change("replace", &format!("{pod}/containers/0/resources/limits/memory"), json!("6Gi")),
            change("replace", &format!("{pod}/containers/0/livenessProbe/timeoutSeconds"), json!(9)),
            change("replace", &format!("{pod}/containers/0/args/4"), json!("--logging-format=text")),
            change("add", &format!("{pod}/containers/0/env/-"), json!({"name": "WAIT", "value": "9s"})),
            change("add", &format!("{pod}/containers/0/args/-"), json!("--member-timeout=$(WAIT)")),
            change("add", &format!("{pod}/containers/0"), json!({"name": "sidecar", "image": "sidecar"})),
        ]),
    );
    edit(&hub, "service/kubefan", &json!([change("replace", "/spec/type", json!("NodePort"))]));
    edit(&hub, "pdb/kubefan", &json!([change("replace", "/spec/maxUnavailable", json!(2))]));
    let own_rule = json!({"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]});
    edit(&hub, "clusterrole/kubefan", &json!([change("replace", "/rules/0", own_rule.clone())]));
    edit(&hub, "clusterrole/kubefan-reader", &json!([change("remove", "/rules/2", Value::Null)]));
    let budget = "/apis/policy/v1/namespaces/kubefan-system/poddisruptionbudgets/kubefan";
    let rules = |role: &str| hub.get(&format!("{CLUSTER_ROLES}/{role}")).ok()["rules"].take();
    let observe = || json!([spec(&hub, DEPLOYMENT), spec(&hub, SERVICE), spec(&hub, budget), rules("kubefan-reader")]);
    let mut wanted = observe();

    for image in ["kubefan:2", "kubefan:3"] {
        let upgrade = install(&hub, &format!("--image {image}"));
        assert!(upgrade.status.success() && upgrade.stderr.contains("kubefan-reader was changed"), "{upgrade:?}");
        wanted[0]["template"]["spec"]["containers"][1]["image"] = json!(image);
        assert_eq!(observe(), wanted);
        // The server gets back the rule that it needs.
        assert_eq!(rules("kubefan")[0], own_rule);
        assert_eq!(rules("kubefan").to_string().matches("tokenreviews").count(), 1);
    }

    install(&hub, "--cache-memory 3Gi").ok();
    assert_eq!(memory(&hub), "3200Mi 6Gi");
    assert!(flags(&hub).ends_with("--memory-budget=4096Mi"));
    assert!(install(&hub, "--cache-memory 5Gi").failed().contains("three quarters"));
}

#[test]
fn a_setting_is_replaced_or_removed_only_by_its_name() {
    let hub = exclusive_hub();
    create_namespaces(&hub, &["one", "three", "two"]);
    install(&hub, "--image kubefan --import argocd=one --cache pods --cache-memory 2Gi -- --mirror a.b --allow-writes")
        .ok();
    let cache = "--cache=pods --cache-memory=2048Mi";

    install(&hub, "--import cluster-api=two -- --mirror c.d --cors-allowed-origins '^a$'").ok();
    let rest = "--import=cluster-api=two --cors-allowed-origins ^a$$";
    assert_eq!(
        flags(&hub),
        format!("--import=argocd=one {cache} --mirror c.d --allow-writes --memory-budget=2731Mi {rest}")
    );
    assert_eq!(import_roles(&hub), "one two");

    let printed = install(&hub, "--import argocd=three --remove-flag allow-writes,mirror,cache").ok();
    assert!(printed.contains("args: removed --allow-writes") && printed.contains("3243Mi -> 1Gi"), "{printed}");
    assert_eq!(flags(&hub), format!("--import=argocd=three {rest}"));
    assert_eq!([memory(&hub), import_roles(&hub)], ["128Mi 1Gi", "three two"]);

    let foretold = install(&hub, "--remove-import cluster-api --dry-run").ok();
    assert!(foretold.contains("Role two/kubefan-import-cluster-api deleted (dry run)"), "{foretold}");
    assert_eq!(import_roles(&hub), "three two");
    install(&hub, "--remove-import cluster-api --remove-flag cors-allowed-origins,allow-writes").ok();
    assert_eq!([flags(&hub), import_roles(&hub)], ["--import=argocd=three", "three"]);

    for (wrong, cause) in [
        ("--remove-flag alow-writes", "has no flag --alow-writes"),
        ("--remove-import argocd --import argocd=one", "both given and removed"),
        ("--import argocd=kubefan-system", "own namespace"),
    ] {
        let complaint = install(&hub, wrong).failed();
        assert!(complaint.contains(cause), "{wrong}: {complaint}");
    }
}

#[test]
fn a_setting_that_cannot_be_read_refuses_until_it_is_named() {
    let hub = exclusive_hub();
    assert!(install(&hub, "").failed().contains("pass --image IMAGE"));
    install(&hub, "--image kubefan").ok();
    for (flag, remedy) in [("--from-the-future=1", "--remove-flag from-the-future"), ("--cache=a/b", "--cache pods")] {
        add_flag(&hub, flag);
        let before = spec(&hub, DEPLOYMENT);
        let complaint = install(&hub, "--image kubefan:2").failed();
        assert!(complaint.contains(flag.split('=').next().unwrap()), "{complaint}");
        assert!(complaint.contains("nothing was changed"), "{complaint}");
        assert_eq!(spec(&hub, DEPLOYMENT), before);
        install(&hub, remedy).ok();
    }
    assert_eq!(flags(&hub), "--cache=pods");

    let rename = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/name", "value": "other"}]);
    edit(&hub, "deploy/kubefan", &rename);
    assert!(install(&hub, "--image kubefan:2").failed().contains("no container named kubefan"));
}

#[test]
fn the_namespace_an_external_address_and_its_imports_are_kept() {
    let hub = exclusive_hub();
    create_namespaces(&hub, &["one"]);
    let service = "/api/v1/namespaces/elsewhere/services/kubefan";
    hub.kubefan("install -n elsewhere --external localhost:1234 --import argocd=one").ok();
    let again = hub.kubefan("install").ok();
    assert!(!again.contains("configured") && !again.contains("created") && !again.contains("deleted"), "{again}");
    assert_eq!(spec(&hub, service)["ports"][0]["port"], 1234);
    assert!(hub.kubefan("install --cache pods").failed().contains("runs outside the hub"));

    install(&hub, "--image kubefan -- --allow-writes").ok();
    assert_eq!(spec(&hub, service)["type"], "ClusterIP");
    let outside = hub.kubefan("install --external localhost:1235");
    assert!(outside.stderr.contains("the pods had: --import=argocd=one --allow-writes"), "{outside:?}");
    assert_eq!(import_roles(&hub), "one");
}

#[test]
fn an_upgrade_whose_pods_are_not_ready_in_time_is_undone() {
    let hub = exclusive_hub();
    install(&hub, "--image kubefan -- --allow-writes").ok();
    hub.kubectl(&format!("apply -k {}/apiservice", env!("CARGO_MANIFEST_DIR"))).ok();
    let before = spec(&hub, DEPLOYMENT);

    let complaint = hub.kubefan("install --image wrong --timeout 1s").failed();
    assert!(complaint.contains("not ready within 1 s") && complaint.contains("changes were undone"), "{complaint}");
    assert_eq!(spec(&hub, DEPLOYMENT), before);
}
