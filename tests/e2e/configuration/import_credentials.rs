//! Imported records find their credential and their CA where their own systems do.

use serde_json::{Value, json};
use xtask::{
    Client, Command, Process, Scripted, eventually, free_port, kubefan_binary, scratch_file, scratch_folder, wait_for,
};

use super::forward_proxy;
use super::import_hub::{FLAGS, SERVER_AND_HUB, becomes_unready, put};
use super::import_records::{self as shapes, Login, secret};
use super::setup::{CLUSTERS, PODS, fleet, token};

/// Another server on the importing hub. `program` ends in kubefan's binary, and has the environment to test.
fn replica(program: Command, flags: &str) -> (Process, Client) {
    let hub = &SERVER_AND_HUB.1;
    let port = free_port();
    let (certificate, key) = hub.authority().server(&[]).files();
    let serve = program.words(&format!("serve --bind-address 127.0.0.1 --secure-port {port} {flags}"));
    let serve = serve.arg("--tls-cert-file").arg(certificate).arg("--tls-private-key-file").arg(key);
    let process = serve.env("KUBECONFIG", hub.kubeconfig()).spawn();
    let client = hub.with_port(port);
    process.wait_until("become ready", || client.try_get("/readyz").is_ok_and(|reply| reply.status == 200));
    (process, client)
}

#[track_caller]
fn leads_to_east(server: &Client, name: &str) {
    let pods = wait_for(name, || match server.member(name).get(PODS) {
        reply if reply.status == 200 => Ok(reply),
        reply => Err(reply.text()),
    });
    assert_eq!(pods.names(), ["in-east"]);
}

fn token_secret(name: &str, login: &Login) -> Value {
    let data = [("token", login.token), ("server", &login.member.url()), ("ca.crt", login.member.authority_pem())];
    secret("consumers", name, json!({}), &data)
}

fn kubeconfig_secret(name: &str, login: &Login) -> Value {
    secret("consumers", name, json!({}), &[("config", &login.kubeconfig().to_string())])
}

#[test]
fn a_cluster_profiles_secret_may_be_in_the_consumers_namespace() {
    let login = Login { member: &fleet().east, token: &token(&fleet().east) };
    put(&[
        shapes::profile_with(
            "stored",
            &login,
            "kubeconfig-secretreader",
            json!({"name": "its-config", "key": "config"}),
        ),
        kubeconfig_secret("its-config", &login),
        shapes::profile_with("token", &login, "secretreader", json!({"clusterName": "its-token"})),
        token_secret("its-token", &login),
    ]);
    leads_to_east(&SERVER_AND_HUB.0, "profiles-stored");
    leads_to_east(&SERVER_AND_HUB.0, "profiles-token");
}

#[test]
fn a_cluster_profile_cannot_divert_a_credential_of_the_consumers_namespace() {
    let listener = Scripted::start();
    let owner = Login { member: &fleet().east, token: "hunter2" };
    let diverted = Login { member: &listener, token: "" };
    put(&[
        token_secret("pinned", &owner),
        kubeconfig_secret("pinned-config", &owner),
        secret("consumers", "unpinned", json!({}), &[("token", "hunter2")]),
        secret("kubefan-system", "kubefans-own", json!({}), &[("token", "hunter2"), ("server", &listener.url())]),
        shapes::profile_with("unpinned", &diverted, "secretreader", json!({"clusterName": "unpinned"})),
        shapes::profile_with("own", &diverted, "secretreader", json!({"clusterName": "kubefans-own"})),
    ]);
    becomes_unready("profiles-unpinned", "must say where its token may go, in the keys server and ca.crt");
    becomes_unready("profiles-own", "in the namespaces that --import names: consumers, profiles");

    for (provider, settings) in [
        ("secretreader", json!({"clusterName": "pinned"})),
        ("kubeconfig-secretreader", json!({"name": "pinned-config", "key": "config"})),
    ] {
        for (field, value, cause) in [
            ("server", json!(listener.url()), "another server"),
            ("proxy-url", json!(listener.url()), "another proxy"),
            ("insecure-skip-tls-verify", json!(true), "another certificate authority"),
            ("certificate-authority-data", json!(""), "another certificate authority"),
            ("tls-server-name", json!("other"), "another TLS server name"),
        ] {
            let name = format!("{provider}-{field}");
            let mut profile = shapes::profile_with(&name, &owner, provider, settings.clone());
            profile["status"]["accessProviders"][1]["cluster"][field] = value;
            put(&[profile]);
            becomes_unready(&format!("profiles-{name}"), cause);
        }
    }
    assert!(listener.calls("").is_empty());
}

#[test]
fn an_empty_ca_means_the_systems_roots() {
    let east = &fleet().east;
    let login = Login { member: east, token: &token(east) };
    let mut karmada = shapes::karmada("public-a", &login);
    let mut kubeadmiral = shapes::kubeadmiral("public-b", &login);
    karmada[1]["data"]["caBundle"] = json!("");
    kubeadmiral[1]["data"]["certificate-authority-data"] = json!("");
    let config = json!({"bearerToken": login.token, "tlsClientConfig": {"caData": ""}});
    let argocd = vec![shapes::argocd_with("public-c", &login, &config.to_string())];
    let mut profile = shapes::cluster_profile("public", &login);
    profile[0]["status"]["accessProviders"][1]["cluster"]["certificate-authority-data"] = json!("");
    let mut cluster_api = shapes::cluster_api("public", &Login { member: &east.with_authority(""), ..login });
    cluster_api.remove(1);
    let mut without_key = shapes::karmada("no-ca-key", &login);
    without_key[1] = secret("karmada-cluster", "no-ca-key", json!({}), &[("token", login.token)]);
    put(&[karmada, kubeadmiral, argocd, profile, cluster_api, without_key].concat());

    let roots = scratch_file("roots.pem", east.authority_pem());
    let (_process, trusting) = replica(Command::new(kubefan_binary()).env("SSL_CERT_FILE", roots), FLAGS);
    for name in ["public-a", "public-b", "public-c", "profiles-public", "capi-public"] {
        leads_to_east(&trusting, name);
        becomes_unready(name, "unknown authority");
    }
    becomes_unready("no-ca-key", "has no key caBundle");
}

#[test]
fn an_argocd_record_for_its_own_cluster_takes_the_pods_address_and_ca_but_not_its_token() {
    let east = &fleet().east;
    let in_cluster = |name: &str, server: &str, config: Value| {
        let labels = json!({"argocd.argoproj.io/secret-type": "cluster"});
        secret("in-cluster", name, labels, &[("name", name), ("server", server), ("config", &config.to_string())])
    };
    let account = scratch_folder("account");
    std::fs::write(account.join("ca.crt"), east.authority_pem()).unwrap();
    std::fs::write(account.join("token"), token(east)).unwrap();
    let mount = "mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io && \
                 ln -s \"$0\" /var/run/secrets/kubernetes.io/serviceaccount && exec \"$@\"";
    let pod = Command::new("unshare").words("--map-root-user --mount sh -c").arg(mount).arg(account);
    let pod = pod.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", east.port().to_string());
    // A request for the name itself would end at another member, and not leave this machine.
    let proxy = format!("http://{}", forward_proxy::start(fleet().west.port()));
    SERVER_AND_HUB.1.create_namespace("in-cluster");
    let [(_in_pod, server), (_outside, outside)] = [pod.arg(kubefan_binary()), Command::new(kubefan_binary())]
        .map(|program| replica(program.env("HTTPS_PROXY", &proxy), "--import argocd=in-cluster"));

    let address = "https://kubernetes.default.svc";
    put(&[
        in_cluster("own", address, json!({"bearerToken": token(east), "tlsClientConfig": {"insecure": false}})),
        in_cluster("own-slash", &format!("{address}/"), json!({"bearerToken": token(east)})),
        in_cluster("own-revoked", address, json!({"bearerToken": "hunter2"})),
        in_cluster("own-anonymous", address, json!({})),
    ]);
    leads_to_east(&server, "own");
    leads_to_east(&server, "own-slash");
    for (name, cause) in [("own-revoked", "Unauthorized"), ("own-anonymous", "no credential")] {
        eventually(cause, || server.get(&format!("{CLUSTERS}/{name}")).text().contains(cause));
    }
    eventually("the cause", || outside.get(&format!("{CLUSTERS}/own")).text().contains("kubefan is not in a pod"));
}
