//! OIDC tokens from a local issuer, and browsers' calls from another origin.

use std::sync::{Arc, Mutex};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize, PublicKeyComponents};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};
use xtask::{Answer, Authority, Client, HttpsServer, Protocol, Record, Server, eventually_eq, free_port, scratch_file};

use super::setup::{CLUSTERS, PODS, bind, fleet};

const DASHBOARD: &str = "https://dashboard.test";

struct Key(&'static str, KeyPair);

impl Key {
    fn new(id: &'static str) -> Self {
        Self(id, KeyPair::generate(KeySize::Rsa2048).unwrap())
    }

    fn public(&self) -> Value {
        let PublicKeyComponents::<Vec<u8>> { n, e } = self.1.public_key().into();
        json!({"kty": "RSA", "use": "sig", "kid": self.0, "n": BASE64.encode(n), "e": BASE64.encode(e)})
    }

    fn sign(&self, claims: &Value) -> String {
        token("RS256", self.0, claims, |message| {
            let mut signature = vec![0; self.1.public_modulus_len()];
            self.1.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).unwrap();
            signature
        })
    }
}

fn token(algorithm: &str, key_id: &str, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let header = json!({"alg": algorithm, "kid": key_id});
    let message = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    format!("{message}.{}", BASE64.encode(sign(message.as_bytes())))
}

struct Issuer {
    https: HttpsServer,
    /// `None` while the issuer is down.
    published: Arc<Mutex<Option<Value>>>,
}

impl Issuer {
    /// The issuer, and a server that trusts it. The hub does not, and lets the group `oidc:staff` do anything.
    fn start(key: &Key, flags: &str) -> (Issuer, Server) {
        let authority = Authority::new("issuer-ca");
        let published = Arc::new(Mutex::new(Some(key.public())));
        let current = published.clone();
        let https = HttpsServer::start(&authority.server(&[]), Protocol::Http1, move |call| {
            let url = format!("https://{}/realm", call.header("host"));
            match (call.path.as_str(), &*current.lock().unwrap()) {
                ("/realm/.well-known/openid-configuration", _) => {
                    Answer::json(&json!({"issuer": url, "jwks_uri": format!("{url}/keys")}))
                }
                ("/realm/keys", Some(key)) => Answer::json(&json!({"keys": [{"kty": "future"}, key]})),
                _ => Answer::not_found(),
            }
        });
        let issuer = Issuer { https, published };
        bind(fleet().hub, "cluster-admin", json!({"kind": "Group", "name": "oidc:staff"}));
        let server = fleet().hub.sandbox(&format!(
            "--oidc-issuer-url {} --oidc-client-id kubefan --oidc-ca-file '{}' --oidc-groups-claim groups \
             --oidc-groups-prefix oidc: --oidc-required-claim tenant=acme {flags}",
            issuer.url(),
            scratch_file("issuer.crt", authority.pem()).display(),
        ));
        (issuer, server)
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}/realm", self.https.port())
    }

    /// Valid claims, with these changes. Null removes a claim.
    fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({
            "iss": self.url(), "aud": ["other", "kubefan"], "exp": now() + 3600, "nbf": now(),
            "sub": "carol", "groups": ["staff"], "tenant": "acme",
        });
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        claims
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

#[test]
fn only_a_token_that_the_issuer_signed_for_us_and_for_now_is_accepted() {
    let key = Key::new("first");
    let (issuer, server) = Issuer::start(&key, "");
    let call = |token: &str| server.with_token(token).get(CLUSTERS);
    let good = issuer.claims(json!({}));
    let with = |changes| key.sign(&issuer.claims(changes));
    call(&key.sign(&good)).ok();
    let stranger = call(&with(json!({"groups": "guests"}))).refused(403);
    assert!(stranger.contains(&format!("{}#carol", issuer.url())), "{stranger}");
    assert_eq!(issuer.https.calls().len(), 2, "the keys were not kept");

    let public = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, key.1.public_key().as_ref());
    let cases = [
        ("expired", with(json!({"exp": now() - 2}))),
        ("no expiry", with(json!({"exp": null}))),
        ("not yet valid", with(json!({"nbf": now() + 1800}))),
        ("wrong audience", with(json!({"aud": "other"}))),
        ("no audience", with(json!({"aud": null}))),
        ("wrong issuer", with(json!({"iss": format!("{}/", issuer.url())}))),
        ("wrong tenant", with(json!({"tenant": "rival"}))),
        ("no name", with(json!({"sub": null}))),
        ("alg: none", token("none", "first", &good, |_| Vec::new())),
        ("HMAC", token("HS256", "first", &good, |message| aws_lc_rs::hmac::sign(&public, message).as_ref().into())),
        ("unknown key", Key::new("unknown").sign(&good)),
        ("another key under a known id", Key::new("first").sign(&good)),
    ];
    for (case, token) in cases {
        let reply = call(&token);
        assert_eq!(reply.status, 401, "{case}: {reply:?}");
        assert!(!(reply.refused(401) + &server.log()).contains(token.split('.').nth(1).unwrap()), "{case}");
    }
    server.with_token("alice").get(CLUSTERS).refused(403);
}

#[test]
fn a_rotated_key_works_at_once_and_known_keys_outlast_an_outage() {
    let old = Key::new("old");
    let new = Key::new("new");
    let (issuer, server) = Issuer::start(&old, "");
    let status =
        |key: &Key, user| server.with_token(&key.sign(&issuer.claims(json!({"sub": user})))).get(CLUSTERS).status;
    assert_eq!(status(&old, "a"), 200);
    *issuer.published.lock().unwrap() = None;
    assert!([401, 503].contains(&status(&new, "b")));
    assert_eq!(status(&old, "c"), 200);
    *issuer.published.lock().unwrap() = Some(new.public());
    assert_eq!(status(&new, "d"), 200);
    assert_eq!(status(&old, "e"), 401);
}

#[test]
fn a_dashboard_on_an_allowed_origin_can_call_and_read_warnings() {
    let key = Key::new("only");
    let (issuer, server) = Issuer::start(&key, &format!("--cors-allowed-origins {DASHBOARD}"));
    server.add("east", &fleet().east);
    server.write(&Record::new("dead", &Client::new(free_port(), fleet().east.authority_pem())));
    server.wait_until_down("dead");
    let preflight = |origin| {
        let browser = server.anonymous().fleet().with_header("origin", origin);
        let asking = browser.with_header("access-control-request-method", "GET");
        asking.with_header("access-control-request-headers", "authorization").send("OPTIONS", PODS, "")
    };
    let allowed = preflight(DASHBOARD);
    assert!((200..300).contains(&allowed.status), "{allowed:?}");
    assert_eq!(allowed.header("access-control-allow-origin"), DASHBOARD);
    assert!(allowed.header("access-control-allow-headers").to_lowercase().contains("authorization"));
    for other in ["https://other.test", "https://dashboard.test.other.test", "null"] {
        assert_eq!(preflight(other).header("access-control-allow-origin"), "", "{other}");
    }

    let page = server.with_token(&key.sign(&issuer.claims(json!({})))).fleet().with_header("origin", DASHBOARD);
    let path = format!("{PODS}?strict=false");
    eventually_eq(|| page.get(&path).status, 200);
    let partial = page.get(&path);
    assert_eq!(partial.names(), ["in-east@east"]);
    assert!(partial.header("warning").contains("dead"));
    let exposed = partial.header("access-control-expose-headers").to_lowercase();
    assert!(exposed.contains("warning") && exposed.contains("kubefan-missing-clusters"), "{exposed}");
    let signed_out = page.anonymous().get(PODS);
    assert_eq!((signed_out.status, signed_out.header("access-control-allow-origin").as_str()), (401, DASHBOARD));
}
