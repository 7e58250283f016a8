//! Certificates and CAs change under a running server, and no request fails.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{CertificateParams, Issuer, KeyPair};
use serde_json::{Value, json};
use xtask::{Authority, Client, Cluster, Hub, Server, eventually, eventually_eq};

use super::setup::CLUSTERS;

const SECRET: &str = "/api/v1/namespaces/kubefan-system/secrets/kubefan-tls";
const AUTHENTICATION: &str = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";

/// Three replicas that all found the Secret empty. The hub routes to the first.
static SERVERS_AND_HUB: LazyLock<(Vec<Server>, Hub)> = LazyLock::new(|| {
    let hub = Hub::install(Cluster::start("renewing"));
    let servers = std::thread::scope(|scope| {
        let starting =
            [scope.spawn(|| hub.serve("")), scope.spawn(|| hub.replica("")), scope.spawn(|| hub.replica(""))];
        starting.map(|thread| thread.join().unwrap())
    });
    (servers.into(), hub)
});

fn decoded(value: &Value) -> String {
    String::from_utf8(STANDARD.decode(value.as_str().unwrap_or_default()).unwrap()).unwrap()
}

fn stored(key: &str) -> String {
    decoded(&SERVERS_AND_HUB.1.get(SECRET).ok()["data"][key])
}

fn published() -> [String; 2] {
    ["proxy", "fleet"].map(|group| decoded(&SERVERS_AND_HUB.1.get(&api_service(group)).ok()["spec"]["caBundle"]))
}

fn api_service(group: &str) -> String {
    format!("/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.{group}.kubefan.io")
}

fn is_trusted_by(server: &Client, authority: &str) -> bool {
    server.with_authority(authority).try_get("/readyz").is_ok()
}

fn tls_flags(certificate: &Path, key: &Path) -> String {
    format!("--tls-cert-file '{}' --tls-private-key-file '{}'", certificate.display(), key.display())
}

/// Runs `change` while `request` is made again and again, each time on a new connection.
fn under_load(request: impl Fn() + Sync, change: impl FnOnce()) {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                request();
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(change));
        done.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

/// A certificate under the stored CA that has this long to live, as the Secret's data.
fn short_lived(seconds: i64) -> Value {
    let names =
        ["kubefan.kubefan-system.svc", "kubefan.kubefan-system.svc.cluster.local", "localhost", "127.0.0.1", "::1"];
    let mut params = CertificateParams::new(names.map(String::from)).unwrap();
    params.not_before = time::OffsetDateTime::now_utc() - time::Duration::hours(1);
    params.not_after = time::OffsetDateTime::now_utc() + time::Duration::seconds(seconds);
    let issuer = Issuer::from_ca_cert_pem(&stored("ca.crt"), KeyPair::from_pem(&stored("ca.key")).unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = params.signed_by(&key, &issuer).unwrap().pem();
    json!({"tls.crt": STANDARD.encode(certificate), "tls.key": STANDARD.encode(key.serialize_pem())})
}

#[test]
fn replicas_agree_on_one_certificate_and_renew_it_and_its_authority_with_no_failed_request() {
    let (servers, hub) = &*SERVERS_AND_HUB;
    let old = stored("ca.crt");
    assert_eq!(old.matches("BEGIN").count(), 1);
    assert!(servers.iter().all(|server| is_trusted_by(server, &old)));
    assert_eq!(published(), [old.clone(), old.clone()]);

    // The hub keeps its connections, so new direct connections, which trust only the caBundle, test it instead.
    let request = || {
        hub.get(CLUSTERS).ok();
        for server in servers {
            server.with_authority(&published()[0]).get(CLUSTERS).ok();
        }
    };
    under_load(request, || {
        let ageing = short_lived(600);
        hub.patch(SECRET, &json!({"data": ageing}));
        eventually("a new certificate", || stored("tls.crt") != decoded(&ageing["tls.crt"]));
        assert_eq!(stored("ca.crt"), old);

        // The new CA is used after half of the time that this certificate has left.
        let mut rotating = short_lived(30);
        rotating["ca.key"] = Value::Null;
        hub.patch(SECRET, &json!({"data": rotating}));
        eventually("both CAs to be published", || {
            published().iter().all(|bundle| bundle.matches("BEGIN").count() == 2)
        });
        let new = stored("ca.crt").replace(&old, "");
        eventually("every replica to use the new CA", || servers.iter().all(|server| is_trusted_by(server, &new)));
    });

    hub.patch(&api_service("fleet"), &json!({"spec": {"caBundle": null, "insecureSkipTLSVerify": true}}));
    eventually_eq(published, [stored("ca.crt"), stored("ca.crt")]);
    assert_ne!(hub.get(&api_service("fleet")).ok()["spec"]["insecureSkipTLSVerify"], true);
}

#[test]
fn certificate_files_are_followed_and_half_a_pair_is_ignored() {
    let hub = &SERVERS_AND_HUB.1;
    let next = Authority::new("next-ca");
    let (certificate, key) = hub.authority().server(&[]).files();
    let server = hub.replica(&tls_flags(&certificate, &key));
    let client = server.with_authority(&format!("{}{}", hub.authority_pem(), next.pem()));
    under_load(
        || drop(client.get(CLUSTERS).ok()),
        || {
            let renewed = next.server(&[]);
            fs::write(&certificate, renewed.certificate).unwrap();
            server.process().wait_for_output("keeping the last good serving certificate");
            assert!(is_trusted_by(&server, hub.authority_pem()));
            fs::write(&key, renewed.key).unwrap();
            eventually("the new certificate", || is_trusted_by(&server, &next.pem()));
        },
    );
}

#[test]
fn the_hubs_client_and_front_proxy_authorities_are_followed() {
    let hub = &SERVERS_AND_HUB.1;
    let (certificate, key) = hub.authority().server(&[]).files();
    let server = hub.replica(&tls_flags(&certificate, &key));
    let users = Authority::new("next-ca");
    let front = Authority::new("next-front-ca");
    let user = server.with_certificate(users.client("admin", Some("system:masters")));
    let proxy = server.with_certificate(front.client("front-proxy-client", None));
    let proxy = proxy.with_header("x-remote-user", "admin").with_header("x-remote-group", "system:masters");
    let admitted = || [&user, &proxy].map(|caller| caller.try_get(CLUSTERS).is_ok_and(|reply| reply.status == 200));
    let before = hub.get(AUTHENTICATION).ok()["data"].take();
    let trust = |file: &str, pem: String| fs::write(hub.folder().join(file), pem).unwrap();
    assert_eq!(admitted(), [false, false]);

    under_load(
        || drop(server.get(CLUSTERS).ok()),
        || {
            trust("ca.crt", hub.authority().pem() + &users.pem());
            eventually_eq(admitted, [true, false]);
            trust("front-ca.crt", hub.front_proxy_authority().pem() + &front.pem());
            eventually_eq(admitted, [true, true]);

            trust("ca.crt", hub.authority().pem());
            trust("front-ca.crt", hub.front_proxy_authority().pem());
            // kube-apiserver keeps a CA in the ConfigMap until it expires, unless someone takes it out.
            eventually("the CAs to be withdrawn", || {
                hub.patch(AUTHENTICATION, &json!({"data": before}));
                admitted() == [false, false]
            });
        },
    );
}
