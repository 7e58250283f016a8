//! No way of installing or removing kubefan leaves an unavailable APIService, which would stop the hub from deleting
//! namespaces. No pod runs here: the tests start the server themselves.

use serde_json::json;
use xtask::programs::Version;
use xtask::{Authority, Cluster, ClusterConfig, Process, Signal, eventually, eventually_eq, free_port, scratch_file};

use super::super::chart::helm;
use super::{PROXY_API_SERVICE, SERVICE};

const NAMESPACE: &str = "/api/v1/namespaces/kubefan-system";
const BASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");

fn hub_with_controllers(version: Version) -> Cluster {
    ClusterConfig::new("hub").version(version).controllers("namespace,garbagecollector").start()
}

fn helm_on(hub: &Cluster, words: &str) {
    helm(&format!("{words} -n kubefan-system")).env("KUBECONFIG", hub.kubeconfig()).run().ok();
}

fn helm_install(hub: &Cluster) {
    helm_on(hub, "install fan deploy/chart --create-namespace --set image=kubefan");
}

fn serve(hub: &Cluster, port: u16, flags: &str) -> Process {
    let words = format!("serve --bind-address 127.0.0.1 --secure-port {port} {flags}");
    let server = hub.service_account("kubefan-system", "kubefan").kubefan_command(&words).spawn();
    server.wait_for_output("serving");
    server
}

fn registered(hub: &Cluster) -> usize {
    let list = hub.get("/apis/apiregistration.k8s.io/v1/apiservices?labelSelector=app.kubernetes.io/name%3Dkubefan");
    list.names().len()
}

#[track_caller]
fn wait_until_routed(hub: &Cluster) {
    let status = |group| hub.get(&format!("/apis/{group}.kubefan.io/v1alpha1")).status;
    eventually_eq(|| ["proxy", "fleet"].map(status), [200; 2]);
}

#[track_caller]
fn deletes(hub: &Cluster, namespace: &str) {
    hub.delete(namespace);
    eventually_eq(|| hub.get(namespace).status, 404);
}

#[test]
fn with_no_server_nothing_is_registered() {
    let hub = crate::exclusive::exclusive_hub();
    hub.kubefan(&format!("install --external localhost:{}", free_port())).ok();
    assert_eq!(registered(&hub), 0);
    hub.kubefan("install --image wrong --timeout 0").ok();
    assert_eq!(registered(&hub), 0);
    hub.kubectl(&format!("apply -k {BASE}")).ok();
    assert_eq!(registered(&hub), 0);
}

#[test]
fn a_helm_release_that_the_hub_cannot_reach_leaves_it_able_to_delete_namespaces() {
    let hub = hub_with_controllers(Version::Current);
    helm_install(&hub);
    assert_eq!(registered(&hub), 0);

    // The hub cannot proxy to a pod that it does not have.
    let port = free_port();
    let pod = serve(&hub, port, "--pod-name kubefan-0");
    pod.wait_for_output("not ready until the hub reaches this pod");
    let authority = hub
        .kubectl(r"get secret kubefan-tls -n kubefan-system -o 'go-template={{index .data `ca.crt` | base64decode}}'");
    assert_eq!(xtask::Client::new(port, &authority.ok()).get("/readyz").status, 503);
    hub.create_namespace("first");
    deletes(&hub, "/api/v1/namespaces/first");
    assert!(!pod.stderr().contains("registered an APIService"));
    drop(pod);

    // A server that cannot check in advance tries, and the Service leads nowhere.
    let server = serve(&hub, port, "--registration-timeout 1s");
    server.wait_for_output("withdrew an APIService");
    drop(server);
    let server = serve(&hub, port, "");
    eventually_eq(|| registered(&hub), 2);
    server.signal(Signal::TERM);
    server.wait().ok();
    assert_eq!(registered(&hub), 0);
}

#[test]
fn the_namespace_is_deleted_under_a_running_server_also_on_the_oldest_hub() {
    for version in [Version::Current, Version::V1_24] {
        let hub = hub_with_controllers(version);
        let port = free_port();
        hub.kubefan(&format!("install --external localhost:{port}")).ok();
        let _server = serve(&hub, port, "");
        wait_until_routed(&hub);

        deletes(&hub, NAMESPACE);
        assert_eq!(registered(&hub), 0);
    }
}

#[test]
fn with_the_server_dead_each_way_of_removing_it_takes_the_api_too() {
    let hub = hub_with_controllers(Version::Current);
    let register_and_die = || {
        let server = serve(&hub, free_port(), "");
        eventually_eq(|| registered(&hub), 2);
        server.kill();
    };

    helm_install(&hub);
    register_and_die();
    helm_on(&hub, "uninstall fan");
    eventually_eq(|| registered(&hub), 0);

    hub.kubectl(&format!("apply -k {BASE}")).ok();
    register_and_die();
    deletes(&hub, NAMESPACE);
    assert_eq!(registered(&hub), 0);

    // This Service has no IPAddress, like every Service of a hub before 1.33, so the ClusterRole is the owner.
    hub.kubefan(&format!("install --external localhost:{}", free_port())).ok();
    register_and_die();
    hub.kubectl(&format!("delete -k {BASE} --ignore-not-found --wait=false")).ok();
    eventually_eq(|| registered(&hub), 0);
    eventually_eq(|| hub.get(NAMESPACE).status, 404);
}

#[test]
fn the_api_follows_an_external_server_and_uninstall_removes_it_while_that_runs() {
    let hub = crate::exclusive::exclusive_hub();
    let old = hub.install_and_serve("");
    hub.delete(PROXY_API_SERVICE);
    wait_until_routed(&hub);
    drop(old);

    // An earlier release kept the port in the APIServices only.
    hub.patch(SERVICE, &json!({"spec": {"ports": null}}));
    hub.kubefan("install").ok();
    assert_eq!(hub.get(SERVICE).ok()["spec"]["ports"][0]["port"], hub.registered_port());
    assert_eq!(registered(&hub), 2);

    let port = free_port();
    hub.kubefan(&format!("install --external localhost:{port}")).ok();
    assert_eq!(registered(&hub), 0);
    let _server = serve(&hub, port, "");
    wait_until_routed(&hub);
    hub.kubefan("uninstall").ok();
    assert_eq!(registered(&hub), 0);
}

#[test]
fn a_certificate_from_files_is_registered_with_its_authority_and_withdrawn_with_a_wrong_one() {
    let hub = crate::exclusive::exclusive_hub();
    hub.install();
    let authority = Authority::new("own");
    let (certificate, key) = authority.server(&["kubefan.kubefan-system.svc"]).files();
    let tls = format!("--tls-cert-file '{}' --tls-private-key-file '{}'", certificate.display(), key.display());
    let complaint = hub.kubefan(&format!("serve {tls} --tls-ca-file '{}'", key.display())).failed();
    assert!(complaint.contains("and no key"), "{complaint}");

    let without_authority = serve(&hub, hub.registered_port(), &tls);
    without_authority.wait_for_output("only if it has --tls-ca-file");
    assert_eq!(registered(&hub), 0);
    drop(without_authority);

    let file = scratch_file("ca.crt", Authority::new("other").pem());
    let flags = format!("{tls} --tls-ca-file '{}' --registration-timeout 3s", file.display());
    let server = serve(&hub, hub.registered_port(), &flags);
    eventually("a withdrawal", || server.stderr().lines().any(|it| it.contains("withdrew") && it.contains("x509")));
    std::fs::write(&file, authority.pem()).unwrap();
    wait_until_routed(&hub);
}
