//! The references and selectors in real members' objects.

use serde_json::{Value, json};
use xtask::eventually_eq;

use super::setup::{PODS, fleet, shops};

/// The words that a JSONPath prints for an object of the fleet view.
#[track_caller]
fn words(object: &str, path: &str) -> String {
    fleet().kubectl(&format!("-n shop get {object} -o 'jsonpath={path}'")).ok()
}

#[test]
fn names_of_objects_are_qualified_and_other_names_are_not() {
    let pod = "{..serviceAccountName} {..serviceAccount} {..volumes..name} {..containers..name}";
    let mut names: Vec<_> = words("deploy/web@west", pod).split(' ').map(str::to_owned).collect();
    names.sort();
    let wanted = "PASSWORD app data http settings web-config@west web-config@west web-password@west web@west web@west";
    assert_eq!(names.join(" "), wanted);
    assert_eq!(
        words("rolebinding/web@west", "{.roleRef.name} {.subjects[*].name}"),
        "view@west web@west admin@east dev"
    );
    assert_eq!(words("pvc/web-data@west", "{.spec.storageClassName}"), "fast@west");
    let account = r"{.metadata.annotations.kubernetes\.io/service-account\.name}";
    assert_eq!(words("secret/web-token@west", account), "web@west");
    let slice = r"{..labels.kubernetes\.io/service-name} {..nodeName} {..targetRef.name} {..targetRef.namespace}";
    let wanted = format!("web@west node@west {}@west shop", shops().members[1].web_pod);
    assert_eq!(words("endpointslices -l kubernetes.io/service-name=web@west", slice), wanted);
}

#[test]
fn an_empty_selector_selects_all_pods_of_its_own_cluster() {
    for member in &shops().members {
        for (object, selector) in [("pdb/all", "selector"), ("networkpolicy/all", "podSelector")] {
            let mut object = fleet().kubectl(&format!("-n shop get {} -o json", member.qualified(object))).json();
            let labels = object["spec"][selector]["matchLabels"].take();
            let term = |(key, value): (&String, &Value)| format!("{key}={}", value.as_str().unwrap());
            let terms: Vec<_> = labels.as_object().into_iter().flatten().map(term).collect();
            let selected = fleet().get(&format!("{PODS}?labelSelector={}", terms.join(","))).names();
            assert_eq!(selected, [&member.report_pod, &member.web_pod].map(|pod| member.qualified(pod)));
        }
    }
}

#[test]
fn a_namespace_stays_plain_as_an_owner_and_as_the_object_of_an_event() {
    let west = &shops().members[1].cluster;
    let owner =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": "view", "uid": "1"});
    let namespace = json!({"metadata": {"name": "owned", "ownerReferences": [owner]}});
    let uid = west.create("/api/v1/namespaces", &namespace)["metadata"]["uid"].take();
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "name": "owned", "uid": uid});
    let event = json!({"metadata": {"name": "seen", "ownerReferences": [namespace]}, "involvedObject": namespace});
    west.create("/api/v1/namespaces/default/events", &event);
    let shown = fleet().get("/api/v1/namespaces/default/events/seen@west").ok();
    assert_eq!([&shown["involvedObject"], &shown["metadata"]["ownerReferences"][0]], [&namespace; 2]);
    assert_eq!(words("namespace/owned", "{.metadata.ownerReferences[0].name}"), "view@west");
}

#[test]
fn a_gateway_routes_parents_and_backends_are_qualified() {
    const ROUTES: &str = "/apis/gateway.networking.k8s.io/v1/namespaces/default/httproutes";
    let west = &shops().members[1].cluster;
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "metadata": {
            "name": "httproutes.gateway.networking.k8s.io",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
        },
        "spec": {
            "group": "gateway.networking.k8s.io",
            "scope": "Namespaced",
            "names": {"plural": "httproutes", "kind": "HTTPRoute"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    west.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
    eventually_eq(|| fleet().get(ROUTES).status, 200);
    let spec = |suffix: &str| {
        let mirror = json!({"requestMirror": {"backendRef": {"name": format!("shadow{suffix}")}}});
        let backend = json!({"name": format!("web{suffix}"), "namespace": "shop", "filters": [mirror]});
        json!({
            "parentRefs": [{"name": format!("public{suffix}"), "sectionName": "https"}],
            "rules": [{"name": "all", "matches": [{"headers": [{"name": "x-canary"}]}], "backendRefs": [backend]}],
        })
    };
    let api_version = "gateway.networking.k8s.io/v1";
    let route = json!({"apiVersion": api_version, "kind": "HTTPRoute", "metadata": {"name": "web"}, "spec": spec("")});
    west.create(ROUTES, &route);
    assert_eq!(fleet().get(&format!("{ROUTES}/web@west")).ok()["spec"], spec("@west"));
}

#[test]
fn where_finds_no_drift_between_equal_copies() {
    let contexts = shops().server.kubeconfig();
    for kind in ["deployment", "job", "rolebinding", "pvc", "pdb", "networkpolicy", "serviceaccount"] {
        let found = xtask::kubefan(&format!("where {kind} -n shop -o json")).env("KUBECONFIG", &contexts).run().json();
        let object = &found["objects"][0];
        assert_eq!(object["copies"].as_array().map(Vec::len), Some(2), "{found}");
        assert_eq!(object["differences"], json!([]), "{kind}");
    }
}
