//! `doctor` names each fault between the hub and a member, and its advice fixes it.

use serde_json::json;
use xtask::{Client, Record, free_port, wait_for};

use crate::exclusive::exclusive_hub;
use crate::writable::grant_reader;

/// Waits until doctor fails with a fault that holds `cause`, and returns its advice.
#[track_caller]
fn advice_for(client: &Client, cause: &str) -> String {
    wait_for(cause, || {
        let said = client.kubefan("doctor");
        let mut lines = said.stdout.lines().skip_while(|line| !(line.starts_with("FAULT") && line.contains(cause)));
        let advice = lines.nth(1).filter(|_| said.status.code() == Some(1)).map(str::to_owned);
        advice.ok_or(said)
    })
}

#[track_caller]
fn wait_until_healthy(client: &Client) -> String {
    wait_for("a clean bill", || match client.kubefan("doctor") {
        said if said.status.success() => Ok(said.stdout),
        said => Err(said),
    })
}

#[test]
fn doctor_follows_the_chain_from_the_hub_to_the_server() {
    let hub = exclusive_hub();
    assert!(advice_for(&hub.with_token("unknown"), "credentials").contains("--kubeconfig"));
    assert!(advice_for(&hub, "not registered").contains("kubefan install"));
    drop(hub.install_and_serve(""));
    // A change makes the hub probe at once, and not in 30 s.
    hub.kubectl("annotate apiservices -l app.kubernetes.io/name=kubefan probe=now").ok();
    assert!(advice_for(&hub, "cannot finish deleting namespaces").contains("kubefan uninstall"));

    let (certificate, key) = hub.authority().server(&["kubefan.kubefan-system.svc"]).files();
    let serve = format!("serve --bind-address 127.0.0.1 --secure-port {} --tls-cert-file", hub.registered_port());
    let untrusted = hub.kubefan_command(&serve).arg(certificate).arg("--tls-private-key-file").arg(key).spawn();
    assert!(advice_for(&hub, "does not trust the server").contains("caBundle"));
    drop(untrusted);

    let _server = hub.serve("");
    assert!(wait_until_healthy(&hub).contains("certificate: verified by the hub; valid until"));
    let visitor = hub.user("visitor");
    assert!(
        advice_for(&visitor, "you may not list clusters")
            .contains("`kubefan grant --user=visitor --fleet FLEET -n NAMESPACE`")
    );
    grant_reader(&hub, "visitor");
    assert!(wait_until_healthy(&visitor).contains("you may use the fleet view and the mirror"));
}

#[test]
fn doctor_names_each_fault_of_a_member() {
    let hub = exclusive_hub();
    let server = hub.install_and_serve("");
    let real = hub.real();
    server.join(real, "");
    assert!(wait_until_healthy(&hub).ends_with("viewer\n0 faults, 0 warnings\n"));

    server.write(&Record::new("gone", &Client::new(free_port(), real.authority_pem()).with_token("very-private")));
    server.write(&Record::new("expelled", &real.with_token("very-private")));
    server.write(&Record::with_kubeconfig("garbled", "{very-private"));
    server.write(&Record::new("powerless", &real.with_token("bob")));
    server.write(&Record::new("lapsed", &real.with_token("e30.eyJleHAiOjF9.signed")));
    real.apply(LATE_TYPE);
    let spec = json!({
        "group": "orphan.example", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10,
        "service": {"namespace": "default", "name": "absent"},
    });
    let api_services = "/apis/apiregistration.k8s.io/v1/apiservices";
    real.create(api_services, &json!({"metadata": {"name": "v1.orphan.example"}, "spec": spec}));
    for (cause, advice) in [
        ("gone: not ready (ConnectionRefused", "unjoin it"),
        ("expelled: not ready (Unauthorized", "correct its record"),
        ("garbled: not ready", "correct its record"),
        ("powerless: kubefan's account lacks rights", "correct its record"),
        ("lapsed: its credential expired at 1970", "correct its record"),
        ("real: the API group orphan.example/v1 is orphaned", "kubectl get apiservices"),
        ("real: kubefan's account may not read gadgets.late.example", "kubefan join real"),
    ] {
        assert!(advice_for(&hub, cause).contains(advice), "{cause}");
    }
    assert!(!hub.kubefan("doctor").stdout.contains("very-private"));

    for name in ["gone", "expelled", "garbled", "powerless", "lapsed"] {
        server.unjoin(name);
    }
    server.join(real, "");
    real.delete(&format!("{api_services}/v1.orphan.example"));
    wait_until_healthy(&hub);
}

const LATE_TYPE: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.late.example}
spec:
  group: late.example
  scope: Namespaced
  names: {plural: gadgets, kind: Gadget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
