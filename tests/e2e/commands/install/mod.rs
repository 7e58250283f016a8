//! `install` and `uninstall`.

mod orphans;
mod upgrade;

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use xtask::{Answer, Client, Scripted, Signal, eventually, eventually_eq, free_port};

use super::chart::{LAST_RELEASE, kustomized, template, templated};
use crate::exclusive::exclusive_hub;
use crate::writable::{grant, rule};

const PROXY_API_SERVICE: &str = "/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.proxy.kubefan.io";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/kubefan-system/deployments/kubefan";
const SERVICE: &str = "/api/v1/namespaces/kubefan-system/services/kubefan";
const KINDS: &str = "apiservices,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,services,\
                     deployments,poddisruptionbudgets";

fn external() -> String {
    format!("--external localhost:{}", free_port())
}

fn installed(hub: &Client) -> Vec<Value> {
    let mut list = hub.kubectl(&format!("get {KINDS} -A -l app.kubernetes.io/name=kubefan -o json")).json();
    serde_json::from_value(list["items"].take()).unwrap()
}

/// Whether `stored` is `wanted` plus the defaults that kube-apiserver adds.
fn fulfils(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| fulfils(&stored[key], value)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len() && stored.iter().zip(wanted).all(|(stored, wanted)| fulfils(stored, wanted))
        }
        _ => stored == wanted,
    }
}

#[track_caller]
fn assert_installed(hub: &Client, wanted: impl Iterator<Item = Value>) {
    let mut stored = installed(hub);
    for object in wanted.filter(|object| object["kind"] != "Namespace") {
        let Some(found) = stored.iter().position(|it| fulfils(it, &object)) else { panic!("the hub lacks {object}") };
        stored.remove(found);
    }
    assert!(stored.is_empty(), "the hub also has {stored:?}");
}

#[track_caller]
fn assert_repeat_changes_nothing(hub: &Client, flags: &str) {
    let before = installed(hub);
    let said = hub.kubefan(&format!("install --timeout 0 {flags}")).lines();
    assert!(said.iter().rev().skip(1).all(|line| line.ends_with(" unchanged")), "{said:?}");
    assert_eq!(installed(hub), before);
}

#[test]
fn install_applies_the_manifests_and_may_be_repeated() {
    let hub = exclusive_hub();
    hub.kubefan(&format!("install {}", external())).ok();
    assert!(installed(&hub).iter().all(|object| object["kind"] != "Deployment"));

    hub.kubefan("install --image kubefan --timeout 0").ok();
    assert_installed(&hub, kustomized("deploy").into_values());
    let secret = "/api/v1/namespaces/kubefan-system/secrets/kubefan-tls";
    let kept = "a2VwdA==";
    hub.patch(secret, &json!({"data": {"ca.crt": kept}}));
    assert_repeat_changes_nothing(&hub, "--image kubefan");
    assert_eq!(hub.get(secret).ok()["data"]["ca.crt"], kept);

    assert!(hub.kubefan(&format!("install {}", external())).ok().contains("Deployment kubefan-system/kubefan deleted"));
    for command in [format!("install {}", external()), "uninstall".to_owned()] {
        assert!(hub.kubefan(&format!("{command} -n other")).failed().contains("pass --namespace kubefan-system"));
    }
}

#[test]
fn the_api_is_not_registered_while_no_pod_is_ready() {
    let hub = exclusive_hub();
    assert!(hub.kubefan("install --image kubefan --timeout 1s").failed().contains("pods were not ready within 1 s"));
    assert_eq!(hub.get(PROXY_API_SERVICE).status, 404);
    hub.kubefan("uninstall").ok();
    assert_installed(&hub, std::iter::empty());
}

#[test]
fn ctrl_c_during_a_rollout_registers_nothing_and_undoes_an_upgrade() {
    let hub = exclusive_hub();
    let interrupt = |flags: &str| {
        let install = hub.kubefan_command(&format!("install --image kubefan {flags}")).spawn();
        install.wait_for_output("Waiting for kubefan's pods");
        install.signal(Signal::INT);
        install.wait().failed()
    };
    assert!(interrupt("").contains("interrupted"));
    assert_eq!(hub.get(PROXY_API_SERVICE).status, 404);

    hub.kubefan("install --image kubefan --timeout 0").ok();
    hub.kubectl(&format!("apply -k {}/apiservice", env!("CARGO_MANIFEST_DIR"))).ok();
    let spec = || hub.get(DEPLOYMENT).ok()["spec"].take();
    let before = spec();
    assert!(interrupt("--port 10250").contains("its changes were undone"));
    assert_eq!((spec(), hub.get(PROXY_API_SERVICE).status), (before, 200));
}

#[test]
fn imports_get_the_rights_that_the_chart_gives_and_lose_them_when_removed() {
    let hub = exclusive_hub();
    let absent = hub.kubefan("install --image kubefan --timeout 0 --import cluster-api=absent").failed();
    assert!(absent.contains("no namespace absent"), "{absent}");
    for namespace in ["argocd", "karmada-cluster", "kube-admiral-system", "a", "b"] {
        hub.create_namespace(namespace);
    }
    // In the chart's order, so that the pods' arguments can be compared too.
    for imports in [&["argocd", "cluster-api=a,b", "clusterprofile=b"][..], &["karmada"], &["kubeadmiral"]] {
        let flags: String = imports.iter().map(|import| format!(" --import {import}")).collect();
        hub.kubefan("uninstall").ok();
        hub.kubefan(&format!("install --image kubefan --timeout 0 {flags} -- --allow-writes")).ok();
        let values = format!("--set-json 'imports={}' --set serveFlags={{--allow-writes}}", json!(imports));
        assert_installed(&hub, templated(&values).into_values());
    }
    let server = hub.service_account("kubefan-system", "kubefan");
    eventually_eq(|| server.get("/api/v1/namespaces/kube-admiral-system/secrets").status, 200);
    for beyond in ["/api/v1/secrets", "/api/v1/namespaces/argocd/secrets", "/api/v1/pods"] {
        server.get(beyond).refused(403);
    }
    hub.kubefan("install --timeout 0 --remove-import kubeadmiral --remove-flag allow-writes").ok();
    assert_installed(&hub, kustomized("deploy").into_values());
}

#[test]
fn a_cache_sizes_the_pods_as_in_the_chart_and_is_gone_when_removed() {
    let hub = exclusive_hub();
    let install = |flags: &str| hub.kubefan(&format!("install --image kubefan --timeout 0 {flags}"));
    for (flags, cause) in [
        ("--cache pods,secrets", "Secrets"),
        ("--cache-memory 1Gi", "--cache <"),
        ("--cache pods --cache-memory 1Gi -- --memory-budget 1Gi", "three quarters"),
        ("-- --cache pods --cache-memory 1Gi --memory-budget 1Gi", "three quarters"),
    ] {
        let complaint = install(flags).failed();
        assert!(complaint.contains(cause), "{flags}: {complaint}");
    }
    assert!(hub.kubefan(&format!("install {} --cache pods", external())).failed().contains("cannot be used with"));
    assert_installed(&hub, std::iter::empty());

    let container = || {
        let mut deployment = hub.get(DEPLOYMENT).ok();
        deployment["spec"]["template"]["spec"]["containers"][0].take()
    };
    for (flags, values, limit) in [
        ("", "", "1Gi"),
        ("--cache-memory 512Mi", "--set cache.memory=512Mi", "1280Mi"),
        ("--cache-memory 2Gi", "--set cache.memory=2Gi", "3243Mi"),
        ("--remove-flag cache-memory -- --memory-budget=4Gi", "--set serveFlags={--memory-budget=4Gi}", "4608Mi"),
    ] {
        let flags = format!("--cache pods,deploy.apps {flags}");
        install(&flags).ok();
        assert_installed(&hub, templated(&format!("--set cache.types={{pods,deploy.apps}} {values}")).into_values());
        assert_eq!(container()["resources"]["limits"]["memory"], limit);
        assert!(container()["args"].as_array().unwrap().contains(&json!("--cache=pods,deploy.apps")));
        assert_repeat_changes_nothing(&hub, &flags);
    }
    install("--remove-flag cache,memory-budget").ok();
    assert_installed(&hub, kustomized("deploy").into_values());
}

#[test]
fn a_history_gets_a_claim_or_a_secret_as_in_the_chart_and_only_purge_deletes_it() {
    let hub = exclusive_hub();
    hub.kubefan("install --image kubefan --timeout 0 -n keeper").ok();
    let install = |flags: &str| hub.kubefan(&format!("install --image kubefan --timeout 0 {flags}"));
    for (flags, cause) in [
        ("--history pods", "needs one replica, and there are 2"),
        ("-- --history pods --history-store /data/own.db", "needs one replica"),
        ("--history secrets", "Secrets"),
        ("--history-secret db", "needs --history"),
        ("--history pods --history-secret db", "there is no Secret db"),
        ("--history pods --history-store postgres://a:hidden@db/b", "must not hold a password"),
        ("--history-retention 1d", "--history <"),
    ] {
        let complaint = install(flags).failed();
        assert!(complaint.contains(cause) && !complaint.contains("hidden"), "{flags}: {complaint}");
    }
    assert!(template("--set history.types={pods}").failed().contains("needs one replica"));
    install("--history pods --replicas 1").ok();
    let claim =
        |namespace: &str| hub.get(&format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/kubefan-history"));
    assert!(hub.kubefan("uninstall -n keeper").ok().contains("The history was kept"));
    assert!(claim("keeper").ok()["metadata"]["deletionTimestamp"].is_null());
    assert!(hub.kubefan("uninstall -n keeper --purge").ok().contains("kubefan-history deleted"));

    let flags = "--history pods,cm --history-size 5Gi";
    install(flags).ok();
    let mut of_chart = templated("--set history.types={pods,cm} --set history.size=5Gi --set replicas=1");
    let charts_claim = of_chart.extract_if(.., |_, it| it["kind"] == "PersistentVolumeClaim").next().unwrap().1;
    let spec =
        json!({"accessModes": charts_claim["spec"]["accessModes"], "resources": {"requests": {"storage": "10Gi"}}});
    assert!(fulfils(&claim("kubefan-system").ok()["spec"], &spec));
    assert_eq!(charts_claim["spec"]["resources"]["requests"]["storage"], "10240Mi");
    assert_eq!(charts_claim["metadata"]["annotations"]["helm.sh/resource-policy"], "keep");
    assert_installed(&hub, of_chart.into_values());
    assert_repeat_changes_nothing(&hub, flags);
    assert!(install("--replicas 2").failed().contains("needs one replica"));
    assert!(install("--history-size 6Gi").stderr.contains("enlarge it"));

    hub.kubectl("create secret generic db -n kubefan-system --from-literal uri=postgres://a:b@db/c").ok();
    install("--history-secret db --replicas 2 --remove-flag history-size").ok();
    assert_installed(&hub, templated("--set history.types={pods,cm} --set history.secretName=db").into_values());
    install("--remove-flag history").ok();
    assert_installed(&hub, kustomized("deploy").into_values());
    assert!(claim("kubefan-system").ok()["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn a_port_and_the_hosts_network_are_as_in_the_chart_and_can_be_taken_back() {
    let hub = exclusive_hub();
    let install = |flags: &str| hub.kubefan(&format!("install --image kubefan --timeout 0 {flags}"));
    for (flags, cause) in
        [("--port 443", "from 1024"), ("--port 65536", "from 1024"), ("--port 10250 --host-network", "kubelet's")]
    {
        assert!(install(flags).failed().contains(cause), "{flags}");
    }
    assert!(hub.kubefan(&format!("install {} --port 9443", external())).failed().contains("cannot be used with"));
    for (flags, values, level) in [
        ("--port 10250", "--set port=10250", "restricted"),
        ("--port 9443 --host-network", "--set port=9443,hostNetwork=true", "privileged"),
        ("", "--set port=9443,hostNetwork=true", "privileged"),
        ("--port 8443 --host-network=false", "", "restricted"),
    ] {
        install(flags).ok();
        assert_installed(&hub, templated(values).into_values());
        let namespace = hub.get("/api/v1/namespaces/kubefan-system").ok();
        assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], level);
    }
    let deployment = hub.get(DEPLOYMENT).ok();
    assert!(
        !deployment["spec"].to_string().contains("hostNetwork") && !deployment["spec"].to_string().contains("hostPort")
    );
}

#[test]
fn a_failed_install_leaves_nothing_behind() {
    let hub = exclusive_hub();
    hub.create_namespace("refusing");
    grant(&hub, "auditor", None, &[rule("get,list", "*.*", "")]);
    let install = format!("install -n refusing {}", external());
    let complaint = hub.user("auditor").kubefan(&install).failed();
    assert!(complaint.contains("403") && complaint.contains("nothing was changed"), "{complaint}");

    assert_installed(&hub, std::iter::empty());

    // In a namespace that does not exist yet, the dry run cannot detect the refusal.
    hub.apply(NO_SERVICES_IN_LATE);
    hub.create_namespace("late-trial");
    let service = json!({"metadata": {"name": "trial"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
    eventually_eq(|| hub.post("/api/v1/namespaces/late-trial/services?dryRun=All", &service).status, 422);
    let late = hub.kubefan(&format!("install -n late {}", external()));
    assert!(late.failed().contains("its changes were undone") && late.stdout.contains("created"), "{late:?}");
    assert_installed(&hub, std::iter::empty());
}

#[test]
fn undoing_a_change_outlasts_a_conflict_with_a_controller() {
    let hub = Scripted::start();
    let has_conflicted = AtomicBool::new(false);
    let at_version = |version: &str| Answer::json(&json!({"metadata": {"resourceVersion": version}}));
    hub.on(move |request| {
        Some(match (request.method.as_str(), request.path.rsplit('/').nth(1)?) {
            ("GET", "serviceaccounts") => at_version("1"),
            ("GET", _) if request.query.contains("labelSelector") => Answer::json(&json!({"items": []})),
            ("GET", _) => Answer::not_found(),
            ("PATCH", "services") if request.parameter("dryRun").is_empty() => Answer::failure(422, "Invalid", "no"),
            ("PUT", _) if !has_conflicted.swap(true, Ordering::Relaxed) => Answer::failure(409, "Conflict", "modified"),
            _ => at_version("2"),
        })
    });
    let complaint = hub.kubefan(&format!("install {}", external())).failed();
    assert!(complaint.contains("its changes were undone"), "{complaint}");
    assert_eq!(hub.calls("/serviceaccounts/kubefan").iter().filter(|call| call.method == "PUT").count(), 2);
}

const NO_SERVICES_IN_LATE: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: late}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services]}]
  validations: [{expression: \"!request.namespace.startsWith('late')\"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: late}
spec: {policyName: late, validationActions: [Deny]}
";

#[test]
fn uninstall_keeps_the_members_unless_it_purges_and_never_takes_a_namespace_that_it_did_not_make() {
    let hub = exclusive_hub();
    hub.create_namespace("borrowed");
    for (namespace, is_made) in [("made", true), ("borrowed", false)] {
        hub.kubefan(&format!("install -n {namespace} {}", external())).ok();
        let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
        hub.create(&secrets, &json!({"metadata": {"name": "east", "labels": {"kubefan.io/member": "east"}}}));
        hub.create(&secrets, &json!({"metadata": {"name": "unrelated"}}));

        let said = hub.kubefan(&format!("uninstall -n {namespace}")).lines();
        assert!(said.last().unwrap().contains("member records (1)"), "{said:?}");
        assert_eq!(hub.get(&secrets).names(), ["east", "unrelated"]);

        let purged = hub.kubefan(&format!("uninstall --purge -n {namespace}"));
        assert!(purged.status.success() && purged.stderr.contains("accounts on the members remain"), "{purged:?}");
        assert_eq!(hub.get(&secrets).names(), ["unrelated"]);
        let home = hub.get(&format!("/api/v1/namespaces/{namespace}")).ok();
        assert_eq!(home["status"]["phase"] == "Terminating", is_made);
        assert_eq!(home["metadata"]["labels"]["pod-security.kubernetes.io/enforce"].is_string(), is_made);
        assert_installed(&hub, std::iter::empty());
    }
    assert!(hub.kubefan(&format!("install -n made {}", external())).failed().contains("is being deleted"));
    eventually("clean discovery", || hub.kubectl("api-resources").status.success());
}
