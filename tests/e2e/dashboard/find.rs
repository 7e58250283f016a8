//! `kubefan find`, on real members that all answer.

use serde_json::json;
use xtask::{kubefan, scratch_file};

use super::incident::{incident, run};
use super::{contexts, each, kubeconfig, lines};

const OUT_OF_MEMORY: &str = "Degraded CrashLoopBackOff; app last exited with 137 (OOMKilled); 7 restarts";

#[track_caller]
fn names(words: &str) -> Vec<String> {
    run(&format!("find {words} -o name")).clean().lines().map(str::to_owned).collect()
}

#[test]
fn text_is_looked_for_in_names_images_addresses_and_hosts() {
    let output = run("find ACME");
    output.clean();
    let wanted = [
        "CLUSTER NAMESPACE NAME MATCHED HEALTH REASON",
        "east incident deployment.apps/till image=acme/pay:1.2 Healthy all pods are available",
        "west incident deployment.apps/till image=acme/pay:1.1 Healthy all pods are available",
        "east incident statefulset.apps/ledger image=acme/db:9 Healthy all pods are available",
        "west incident statefulset.apps/ledger image=acme/db:9 Degraded no pod is available",
        "east incident pod/till-e image=acme/pay:1.2 Healthy running",
        &format!("west incident pod/till-w image=acme/pay:1.1 {OUT_OF_MEMORY}"),
    ];
    let rows = lines(&output);
    assert_eq!(rows[..7], wanted);
    assert!(rows[8].starts_with("west incident ingress.networking.k8s.io/door host=west.acme.example "), "{rows:#?}");
    assert_eq!(names("conf"), ["configmap/conf@east", "configmap/conf@north", "configmap/conf@west"]);
    assert_eq!(names("10.77.0."), ["pod/till-e@east", "pod/till-w@west"]);
    assert_eq!(names("10.77.0.1"), ["pod/till-e@east"]);
}

#[test]
fn a_text_may_be_as_it_was_copied_from_a_listing_a_browser_or_a_log() {
    for (text, wanted) in [
        ("till-w@west", "pod/till-w@west"),
        ("pod/till-e", "pod/till-e@east"),
        ("sts/ledger@west", "statefulset.apps/ledger@west"),
        ("'https://west.acme.example/cart?id=1'", "ingress.networking.k8s.io/door@west"),
        ("west.acme.example:443", "ingress.networking.k8s.io/door@west"),
        ("10.77.0.1:8080", "pod/till-e@east"),
    ] {
        assert_eq!(names(text), [wanted], "{text}");
    }
    assert!(run("find till-w@east").failed().contains("found nothing"));
}

#[test]
fn a_host_is_found_at_a_load_balancer_in_an_alias_and_under_a_wildcard() {
    let north = &incident().north;
    let services = "/api/v1/namespaces/hosts/services";
    north.create_namespace("hosts");
    let alias = json!({"type": "ExternalName", "externalName": "db.vendor.example"});
    north.create(services, &json!({"metadata": {"name": "alias"}, "spec": alias}));
    north.create(
        services,
        &json!({"metadata": {"name": "edge"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}),
    );
    let status = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "a1b2.elb.example"}]}}});
    north.patch(&format!("{services}/edge/status"), &status);
    let ingress = json!({"metadata": {"name": "any"}, "spec": {"rules": [{"host": "*.tenants.example"}]}});
    north.create("/apis/networking.k8s.io/v1/namespaces/hosts/ingresses", &ingress);

    let find = |text: &str| incident().hub.kubefan(&format!("find {text} -n hosts -o name"));
    assert_eq!(find("db.vendor.example").clean(), "service/alias@north\n");
    assert_eq!(find("a1b2.elb.example").clean(), "service/edge@north\n");
    assert_eq!(find("blue.tenants.example").clean(), "ingress.networking.k8s.io/any@north\n");
    // An Ingress's wildcard stands for one label.
    assert!(find("a.blue.tenants.example").failed().contains("found nothing"));

    let query =
        incident().hub.kubectl("get ingresses.fleet -n hosts -o name --field-selector host=blue.tenants.example");
    assert_eq!(query.clean(), "ingress.fleet.kubefan.io/any@north\n");
}

#[test]
fn every_namespace_is_searched_and_so_are_nodes() {
    let node = json!({"metadata": {"name": "sought"}, "status": {"addresses": [{"type": "InternalIP", "address": "10.77.0.12"}]}});
    incident().north.create("/api/v1/nodes", &node);
    assert_eq!(incident().hub.kubefan("find 10.77.0.12 -o name").clean(), "pod/till-w@west\nnode/sought@north\n");
}

#[test]
fn text_is_literal_and_finding_none_is_a_failure() {
    for text in ["t.ll", "^till", "till|conf", "till,name=conf", "(", r"\"] {
        let output = incident().hub.kubefan_command("find -n incident").arg(text).run();
        assert_eq!(output.failed(), format!("error: found nothing that matches \"{text}\" in namespace incident\n"));
    }
    let output = run("find --unhealthy --type svc");
    assert_eq!(
        (&*output.ok(), &*output.stderr),
        ("", "warning: found nothing in namespace incident with --unhealthy\n")
    );
}

#[test]
fn each_flag_narrows_the_search() {
    for (words, wanted) in [
        ("--unhealthy", &["statefulset.apps/ledger@west", "pod/till-w@west"][..]),
        ("till --unhealthy", &["pod/till-w@west"]),
        (r"--image 'pay:1\.[0,1]$'", &["deployment.apps/till@west", "pod/till-w@west"]),
        ("--image db --type all", &["statefulset.apps/ledger@east", "statefulset.apps/ledger@west"]),
        ("till --type svc,po --type svc -l kubefan.io/cluster=east", &["service/till@east", "pod/till-e@east"]),
        ("till -l tier=front", &["deployment.apps/till@east", "deployment.apps/till@west"]),
        ("--type pods --field-selector 'restarts>3'", &["pod/till-w@west"]),
        ("conf --field-selector CLUSTER=north", &["configmap/conf@north"]),
        ("incident --type ns", &["namespace/incident@east", "namespace/incident@north", "namespace/incident@west"]),
    ] {
        assert_eq!(names(words), wanted, "{words}");
    }
}

#[test]
fn a_field_selector_searches_the_types_that_have_the_field_and_names_the_others() {
    let named = run("find --type pods,svc --field-selector restarts>3 -o name");
    assert_eq!(named.ok(), "pod/till-w@west\n");
    assert_eq!(named.stderr, "warning: the field selector does not apply to services\n");

    for selector in ["restarts>3", "status.podIP=10.77.0.12"] {
        let output = run(&format!("find --field-selector {selector} -o name"));
        assert_eq!(output.ok(), "pod/till-w@west\n");
        assert!(output.stderr.contains("does not apply to configmaps, cronjobs.batch"), "{output:?}");
    }
}

#[test]
fn a_field_selector_on_the_namespace_finds_what_that_namespace_has() {
    let find = |words: &str| incident().hub.kubefan(&format!("find {words} -o name")).clean();
    let wanted = find("ledger -n incident");
    assert_eq!(wanted, "statefulset.apps/ledger@east\nstatefulset.apps/ledger@west\n");
    for selector in ["metadata.namespace=incident", "metadata.namespace!=default", "NAMESPACE=incident"] {
        assert_eq!(find(&format!("ledger --field-selector {selector}")), wanted, "{selector}");
    }

    // kube-apiserver refuses this field for nodes and Namespaces, and takes it for most other cluster-scoped types.
    let types = "--type sts,nodes,ns,clusterroles";
    assert_eq!(find(&format!("ledger {types} --field-selector metadata.namespace=incident")), wanted);
    let outside = find("incident --type ns --field-selector metadata.namespace!=default,CLUSTER=east");
    assert_eq!(outside, "namespace/incident@east\n");

    let words = "find ledger --field-selector metadata.namespace=incident -o name";
    assert_eq!(contexts::server().member("west").kubefan(words).clean(), "statefulset.apps/ledger@west\n");
}

#[test]
fn a_term_that_is_wrong_is_reported_before_the_types_that_lack_its_key() {
    let refusal = run("find --field-selector restarts>many").failed();
    assert!(refusal.contains("`restarts>many`") && !refusal.contains("have no"), "{refusal}");

    for (selector, reason) in [("restarts%3E3", "FieldValueNotSupported"), ("age%3Emany", "FieldValueInvalid")] {
        let status = incident().hub.fleet().get(&format!("/api/v1/services?fieldSelector={selector}")).json();
        assert_eq!(each(&status["details"]["causes"], "/reason"), [reason], "{status}");
    }
}

#[test]
fn json_says_what_matched_and_what_was_searched() {
    let found = run("find 10.77.0.1 --type pods,svc -o json").json();
    let pod = json!({
        "cluster": "east", "type": "pods", "kind": "Pod", "namespace": "incident", "name": "till-e",
        "matched": [{"key": "ip", "value": "10.77.0.1"}], "health": "Healthy", "reason": "running", "ready": 1, "desired": 1,
    });
    let wanted = json!({"objects": [pod], "types": ["pods", "services"], "failed": {}, "missing": {}, "warnings": []});
    assert_eq!(found, wanted);
}

#[test]
fn a_name_that_is_printed_is_one_that_the_fleet_view_takes() {
    let name = &names("ledger --unhealthy")[0];
    assert!(incident().hub.fleet().kubectl(&format!("get -n incident {name}")).ok().contains("0/1"));
}

#[test]
fn a_fleet_a_members_context_and_local_contexts_choose_the_clusters() {
    let fleet = incident();
    let server = contexts::server();
    let words = "find conf -n incident -o json";
    let clusters = |output: xtask::Output| each(&output.json()["objects"], "/cluster");
    assert_eq!(clusters(server.kubefan(&format!("{words} --fleet prod"))), ["east", "west"]);
    assert_eq!(clusters(server.member("north").kubefan(words)), ["north"]);
    let unhealthy = server.member("west").kubefan("find till --unhealthy -n incident -o name");
    assert_eq!(unhealthy.clean(), "pod/till-w@west\n");
    let strict = server.kubefan(&format!("{words} --fleet audited"));
    assert!(strict.failed().contains("a strict request needs every cluster") && strict.stdout.is_empty(), "{strict:?}");

    let file = scratch_file("config", kubeconfig(&[("one", &fleet.east), ("two", &fleet.north)]).to_string());
    assert_eq!(clusters(kubefan(words).words("--local --kubeconfig").arg(file).run()), ["one", "two"]);
}

#[test]
fn bad_input_is_named() {
    for (words, cause) in [
        ("", "required arguments"),
        ("''", "a value is required"),
        ("--image (", "bad regular expression"),
        ("--image a --type svc", "services have no pod template"),
        ("a --type dploy", "the nearest: deployments.apps"),
        ("a -l 'a b'", "invalid label selector"),
        ("a --field-selector restrats>3", "restrats"),
        ("a --fleet gone", r#""gone" not found"#),
        ("a --fleet gone --local", r#""gone" not found"#),
        (&"a".repeat(254), "the text may have 253 bytes"),
    ] {
        let refusal = run(&format!("find {words}")).failed();
        assert!(refusal.contains(cause), "{words}: {refusal}");
    }
}
