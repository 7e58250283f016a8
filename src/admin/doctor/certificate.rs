//! Checks that the hub trusts the serving certificate. That takes a real request, since the hub's availability probe
//! skips TLS verification.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::ResourceExt;
use x509_parser::pem::Pem;

use super::finding::{Finding, Report};
use crate::admin::client::ApiClient;
use crate::api::names;

const SUBJECT: &str = "certificate";
const EXPIRY_WARNING_SECONDS: i64 = 7 * 24 * 60 * 60;
const REMEDY: &str = "the server keeps its own certificate and each caBundle right, and logs why when it cannot; with \
                      --tls-cert-file, renew that file and give its CA as --tls-ca-file";

/// Returns whether the hub can proxy requests to the server.
pub async fn check(hub: &ApiClient, namespace: &str, api_services: &[APIService], report: &mut Report) -> bool {
    let mut is_proxied = true;
    for version in [names::PROXY_API_VERSION, names::MIRROR_API_VERSION] {
        if let Err(error) = hub.get_path(&format!("/apis/{version}")).await {
            is_proxied = false;
            let error = error.to_string();
            report.add(if error.contains("x509:") {
                Finding::fault(SUBJECT, format!("the hub does not trust the server for {version} ({error})"), REMEDY)
            } else {
                Finding::fault(version, error, "check that kubefan is installed, and read the log of `kubefan serve`")
            });
        }
    }

    if let Some(insecure) = api_services.iter().find(|api_service| skips_verification(api_service)) {
        let state = format!("the APIService {} skips TLS verification", insecure.name_any());
        report.add(Finding::fault(SUBJECT, state, "remove its insecureSkipTLSVerify, so that it can have a caBundle"));
    } else if is_proxied && !api_services.is_empty() {
        report.add(check_expiry(hub, namespace, api_services).await);
    }
    is_proxied
}

async fn check_expiry(hub: &ApiClient, namespace: &str, api_services: &[APIService]) -> Finding {
    let bundles: Vec<_> = api_services.iter().filter_map(|it| it.spec.as_ref()?.ca_bundle.as_ref()).collect();
    let authorities = bundles.iter().filter_map(|bundle| expiries(&bundle.0).into_iter().max());

    let secret = hub.find_in::<Secret>(namespace, names::TLS_SECRET).await.ok().flatten();
    // With another CA in the bundle, the server is not using this Secret.
    let in_use =
        secret.and_then(|it| it.data).filter(|data| data.get("ca.crt").is_some_and(|ca| bundles.contains(&ca)));
    let leaf = in_use.and_then(|data| expiries(&data.get("tls.crt")?.0).into_iter().next());

    let part = if leaf.is_some() { "valid" } else { "its CA is valid" };
    let Some(expiry) = authorities.chain(leaf).min() else { return Finding::ok(SUBJECT, "verified by the hub") };
    let state = format!("verified by the hub; {part} until {expiry}");
    if expiry.as_second() - Timestamp::now().as_second() < EXPIRY_WARNING_SECONDS {
        Finding::warning(SUBJECT, state, REMEDY)
    } else {
        Finding::ok(SUBJECT, state)
    }
}

fn skips_verification(api_service: &APIService) -> bool {
    api_service.spec.as_ref().is_some_and(|spec| spec.insecure_skip_tls_verify == Some(true))
}

fn expiries(pem: &[u8]) -> Vec<Timestamp> {
    Pem::iter_from_buffer(pem)
        .map_while(Result::ok)
        .filter_map(|block| Timestamp::from_second(block.parse_x509().ok()?.validity().not_after.timestamp()).ok())
        .collect()
}
