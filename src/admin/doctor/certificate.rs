//! Checks that the hub trusts the serving certificate. That takes a real request, since the hub's availability probe
//! skips TLS verification.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use serde_json::Value;
use x509_parser::pem::Pem;

use super::finding::{Finding, Report};
use crate::admin::client::{ApiClient, text};
use crate::api::names;

const SUBJECT: &str = "certificate";
const EXPIRY_WARNING_SECONDS: i64 = 7 * 24 * 60 * 60;
const REMEDY: &str = "the server keeps its own certificate and each caBundle right, and logs why when it cannot; with \
                      --tls-cert-file, renew that file and give its CA as --tls-ca-file";

/// Returns whether the hub can proxy requests to the server.
pub async fn check(hub: &ApiClient, namespace: &str, api_services: &[Value], report: &mut Report) -> bool {
    let mut is_proxied = true;
    for version in [names::PROXY_API_VERSION, names::MIRROR_API_VERSION] {
        if let Err(error) = hub.get(&format!("/apis/{version}")).await {
            is_proxied = false;
            let error = error.to_string();
            report.add(if error.contains("x509:") {
                Finding::fault(SUBJECT, format!("the hub does not trust the server for {version} ({error})"), REMEDY)
            } else {
                Finding::fault(version, error, "check that kubefan is installed, and read the log of `kubefan serve`")
            });
        }
    }
    if let Some(insecure) = api_services.iter().find(|it| it["spec"]["insecureSkipTLSVerify"] == true) {
        let state = format!("the APIService {} skips TLS verification", text(insecure, "/metadata/name"));
        report.add(Finding::fault(SUBJECT, state, "remove its insecureSkipTLSVerify, so that it can have a caBundle"));
    } else if is_proxied && !api_services.is_empty() {
        report.add(check_expiry(hub, namespace, api_services).await);
    }
    is_proxied
}

async fn check_expiry(hub: &ApiClient, namespace: &str, api_services: &[Value]) -> Finding {
    let bundles = || api_services.iter().map(|api_service| text(api_service, "/spec/caBundle"));
    let authorities = bundles().filter_map(|bundle| expiries(bundle).into_iter().max());
    let secret = hub.get(&format!("/api/v1/namespaces/{namespace}/secrets/{}", names::TLS_SECRET)).await.ok();
    // With another CA in the bundle, the server is not using this Secret.
    let in_use = secret.filter(|secret| bundles().any(|bundle| bundle == text(secret, "/data/ca.crt")));
    let leaf = in_use.and_then(|secret| expiries(text(&secret, "/data/tls.crt")).into_iter().next());
    let part = if leaf.is_some() { "valid" } else { "its CA is valid" };
    let Some(expiry) = authorities.chain(leaf).min() else { return Finding::ok(SUBJECT, "verified by the hub") };
    let state = format!("verified by the hub; {part} until {expiry}");
    if expiry.as_second() - Timestamp::now().as_second() < EXPIRY_WARNING_SECONDS {
        Finding::warning(SUBJECT, state, REMEDY)
    } else {
        Finding::ok(SUBJECT, state)
    }
}

fn expiries(encoded_pem: &str) -> Vec<Timestamp> {
    let pem = BASE64.decode(encoded_pem).unwrap_or_default();
    Pem::iter_from_buffer(&pem)
        .map_while(Result::ok)
        .filter_map(|block| Timestamp::from_second(block.parse_x509().ok()?.validity().not_after.timestamp()).ok())
        .collect()
}
