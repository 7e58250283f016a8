//! `serve --import` follows each system's records.

use serde_json::{Value, json};
use xtask::{Record, Scripted, eventually, eventually_eq, scratch_folder};

use super::import_hub::{FLAGS, SERVER_AND_HUB, becomes_unready, path, put};
use super::import_records::{self as shapes, Login, Shape, secret};
use super::setup::{CLUSTERS, PODS, fleet, token};

/// A good record, a rotated credential, a malformed record and a deletion.
fn assert_lifecycle(source: &str, shape: Shape, prefix: &str, spoil: fn(&mut Value), cause: &str) {
    let (server, hub) = &*SERVER_AND_HUB;
    let east = &fleet().east;
    let name = format!("{prefix}{source}");
    let broken = format!("{prefix}{source}-broken");
    let with_token = |token: &str| shape(source, &Login { member: east, token });
    put(&with_token(&token(east)));
    assert_eq!(server.wait_until_ready(&name)["spec"]["source"], source);
    let labelled = format!("{PODS}?labelSelector=cluster.kubefan.io/env=prod,kubefan.io/cluster={name}");
    let is_listed = || hub.fleet().get(&labelled).json()["items"][0]["metadata"]["name"] == format!("in-east@{name}");
    eventually("its pod, by its label", is_listed);
    assert_eq!(server.get(&format!("{CLUSTERS}/{name}")).ok()["spec"]["access"], "impersonate");

    put(&with_token("hunter2"));
    becomes_unready(&name, "Unauthorized");
    put(&with_token(&token(east)));
    server.wait_until_ready(&name);

    let mut malformed = shape(&format!("{source}-broken"), &Login { member: east, token: "hunter2" });
    spoil(&mut malformed[0]);
    put(&malformed);
    becomes_unready(&broken, cause);
    assert!(is_listed());

    for (record, name) in [(&with_token("")[0], name.clone()), (&malformed[0], broken)] {
        hub.delete(&path(record));
        eventually_eq(|| server.get(&format!("{CLUSTERS}/{name}")).status, 404);
    }
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn kubeadmiral_members_are_followed() {
    let spoil = |cluster: &mut Value| cluster["spec"]["apiEndpoint"] = json!(6443);
    assert_lifecycle("kubeadmiral", shapes::kubeadmiral, "", spoil, "spec.apiEndpoint is not a string");
}

#[test]
fn karmada_members_are_followed() {
    let spoil = |cluster: &mut Value| cluster["spec"] = json!({"syncMode": "Pull"});
    assert_lifecycle("karmada", shapes::karmada, "", spoil, "Pull mode");
}

#[test]
fn argocd_members_are_followed() {
    let spoil =
        |it: &mut Value| it["data"]["config"] = secret("", "", json!({}), &[("x", "{hunter2")])["data"]["x"].take();
    assert_lifecycle("argocd", shapes::argocd, "", spoil, "config is not JSON, at line 1");
}

#[test]
fn cluster_api_members_are_followed() {
    let spoil = |it: &mut Value| it["data"] = secret("", "", json!({}), &[("value", "users: hunter2")])["data"].take();
    assert_lifecycle("cluster-api", shapes::cluster_api, "capi-", spoil, "line 1");
}

#[test]
fn cluster_profiles_are_followed() {
    let spoil = |profile: &mut Value| profile["status"]["accessProviders"] = json!("none");
    assert_lifecycle("clusterprofile", shapes::cluster_profile, "profiles-", spoil, "no access provider");
}

#[test]
fn each_systems_other_credentials_work() {
    let west = &fleet().west;
    let login = Login { member: west, token: &token(west) };
    let admin = west.authority().client("admin", Some("system:masters"));
    let mut objects = shapes::kubeadmiral("bootstrap", &login);
    objects[0]["spec"]["useServiceAccount"] = json!(false);
    let keys = [
        ("certificate-authority-data", west.authority_pem()),
        ("client-certificate-data", &admin.certificate),
        ("client-key-data", &admin.key),
    ];
    objects[1] = secret("kube-admiral-system", "bootstrap", json!({}), &keys);

    let encoded = &objects[1]["data"];
    let tls = json!({"insecure": true, "certData": encoded[keys[1].0], "keyData": encoded[keys[2].0]});
    let mut viewer = shapes::argocd_with("Shop_EU", &login, &json!({"tlsClientConfig": tls}).to_string());
    viewer["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
    objects.push(viewer);
    for namespace in ["profiles", "consumers"] {
        let settings = json!({"name": "stored", "key": "config", "namespace": namespace});
        objects.push(shapes::profile_with(namespace, &login, "kubeconfig-secretreader", settings));
        objects.push(secret(namespace, "stored", json!({}), &[("config", &login.kubeconfig().to_string())]));
    }
    put(&objects);
    for name in ["bootstrap", "shop-eu", "profiles-profiles", "profiles-consumers"] {
        SERVER_AND_HUB.0.wait_until_ready(name);
        assert_eq!(SERVER_AND_HUB.1.member(name).get(PODS).names(), ["in-west"]);
    }
    assert_eq!(SERVER_AND_HUB.0.wait_until_ready("shop-eu")["spec"]["access"], "viewer");
}

#[test]
fn a_record_runs_nothing_and_gets_no_secret_from_elsewhere() {
    let listener = Scripted::start();
    let trace = scratch_folder("trace").join("ran");
    let login = Login { member: &listener, token: "hunter2" };
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [trace]});
    let mut kubeconfig = login.kubeconfig();
    kubeconfig["users"][0]["user"] = json!({"exec": exec});
    let of_cluster = json!({"cluster.x-k8s.io/cluster-name": "exec"});
    let mut reaching = shapes::karmada("reaching", &login);
    reaching[0]["spec"]["secretRef"]["namespace"] = json!("kubefan-system");
    reaching[1]["metadata"]["namespace"] = json!("kubefan-system");
    let mut account = shapes::cluster_profile("account", &login);
    account[1]["type"] = json!("kubernetes.io/service-account-token");
    account[1]["metadata"]["annotations"] = json!({"kubernetes.io/service-account.name": "default"});
    let anothers = Login { member: &fleet().east, token: "hunter2" }.kubeconfig().to_string();
    let settings = json!({"name": "anothers", "key": "config", "namespace": "consumers"});

    put(&[reaching, account].concat());
    put(&[
        shapes::argocd_with("exec", &login, &json!({"execProviderConfig": exec}).to_string()),
        shapes::argocd_with("in-cluster", &login, "{}"),
        secret("capi", "exec-kubeconfig", of_cluster, &[("value", &kubeconfig.to_string())]),
        secret("consumers", "anothers", json!({}), &[("config", &anothers)]),
        shapes::profile_with("diverting", &login, "kubeconfig-secretreader", settings),
    ]);
    becomes_unready("exec", "execProviderConfig would run a command");
    becomes_unready("in-cluster", "no credential");
    becomes_unready("capi-exec", "exec is not allowed");
    becomes_unready("reaching", "outside the namespaces");
    becomes_unready("profiles-account", "is a service account's");
    becomes_unready("profiles-diverting", "is for another server");
    assert!(listener.calls("").is_empty() && !trace.exists());
}

#[test]
fn a_joined_member_wins_a_clash_of_names() {
    let server = &SERVER_AND_HUB.0;
    let east = &fleet().east;
    put(&shapes::argocd("shared", &Login { member: east, token: &token(east) }));
    server.wait_until_ready("shared");
    let pod = || server.member("shared").get(PODS).json()["items"][0]["metadata"]["name"].clone();
    server.write(&Record::new("shared", &fleet().north));
    eventually_eq(pod, "in-north");
    let cluster = server.wait_until_ready("shared").to_string();
    assert!(cluster.contains("argocd/cluster-shared"), "the clash is not reported: {cluster}");
    SERVER_AND_HUB.1.delete("/api/v1/namespaces/kubefan-system/secrets/shared");
    eventually_eq(pod, "in-east");
}

#[test]
fn a_replica_has_its_imported_members_before_it_is_ready() {
    put(&shapes::argocd("early", &Login { member: &fleet().east, token: &token(&fleet().east) }));
    SERVER_AND_HUB.1.replica(FLAGS).get(&format!("{CLUSTERS}/early")).ok();
}
