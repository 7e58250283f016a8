//! The hub's certificate authorities, and what they make of a client's certificate.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, ArcSwapOption};
use aws_lc_rs::digest::SHA256_OUTPUT_LEN;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{DistinguishedName, RootCertStore};
use tokio::sync::oneshot;
use x509_parser::x509::AttributeTypeAndValue;

use crate::api::digest::sha256_hex;
use crate::members::Caller;
use crate::members::sources::informer::follow;

const CONFIG_MAP: &str = "extension-apiserver-authentication";
/// A connection outlives its certificate, so a verdict on that must not last.
const VERDICT_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Trust {
    clients: Option<Arc<dyn ClientCertVerifier>>,
    front_proxy: Option<Arc<dyn ClientCertVerifier>>,
    /// Empty for any name.
    front_proxy_names: Vec<String>,
    pub(super) user_headers: Vec<String>,
    pub(super) uid_headers: Vec<String>,
    pub(super) group_headers: Vec<String>,
    pub(super) extra_prefixes: Vec<String>,
}

/// The other end of one connection.
pub struct Peer {
    chain: Vec<CertificateDer<'static>>,
    verdict: ArcSwapOption<Verdict>,
}

pub(super) struct Verdict {
    trust: Arc<Trust>,
    reached: Instant,
    pub is_front_proxy: bool,
    pub user: Option<Arc<Caller>>,
}

impl Trust {
    /// The receiver fires once the ConfigMap has been looked for.
    pub fn follow(hub: kube::Client) -> (Arc<ArcSwap<Self>>, oneshot::Receiver<()>) {
        let current = Arc::new(ArcSwap::from_pointee(Self::default()));
        let shared = current.clone();
        let config = watcher::Config::default().fields(&format!("metadata.name={CONFIG_MAP}"));
        let loaded =
            follow(Api::namespaced(hub, "kube-system"), config, move |maps: Vec<&DeserializeGuard<ConfigMap>>| {
                let data = maps.first().and_then(|map| map.0.as_ref().ok()?.data.as_ref());
                let trust = data.map(Self::read).unwrap_or_default();
                if trust.front_proxy.is_none() {
                    tracing::warn!(
                        "kube-system/{CONFIG_MAP} has no usable front-proxy CA, so the hub cannot call kubefan"
                    );
                }
                shared.store(Arc::new(trust));
            });
        (current, loaded)
    }

    fn read(data: &BTreeMap<String, String>) -> Self {
        let list = |key: &str| match data.get(&format!("requestheader-{key}")).filter(|text| !text.is_empty()) {
            Some(text) => serde_json::from_str::<Option<Vec<String>>>(text).ok().map(Option::unwrap_or_default),
            None => Some(Vec::new()),
        };
        let headers = |key: &str| list(key).unwrap_or_default().iter().map(|name| name.to_ascii_lowercase()).collect();
        let names = list("allowed-names");
        Self {
            clients: data.get("client-ca-file").and_then(|pem| verifier(pem)),
            // A list of names that cannot be read must not come to mean any name.
            front_proxy: data
                .get("requestheader-client-ca-file")
                .filter(|_| names.is_some())
                .and_then(|pem| verifier(pem)),
            front_proxy_names: names.unwrap_or_default(),
            user_headers: headers("username-headers"),
            uid_headers: headers("uid-headers"),
            group_headers: headers("group-headers"),
            extra_prefixes: headers("extra-headers-prefix"),
        }
    }

    /// Tells a client which of its certificates to send.
    pub fn subjects(&self) -> Vec<DistinguishedName> {
        self.clients
            .iter()
            .chain(&self.front_proxy)
            .flat_map(|verifier| verifier.root_hint_subjects())
            .cloned()
            .collect()
    }
}

impl Peer {
    pub fn new(chain: Vec<CertificateDer<'static>>) -> Self {
        Self { chain, verdict: ArcSwapOption::empty() }
    }

    pub(super) fn verdict(&self, trust: &Arc<Trust>) -> Option<Arc<Verdict>> {
        let (leaf, intermediates) = self.chain.split_first()?;
        let holds =
            |verdict: &Arc<Verdict>| Arc::ptr_eq(&verdict.trust, trust) && verdict.reached.elapsed() < VERDICT_LIFETIME;
        if let Some(verdict) = self.verdict.load_full().filter(holds) {
            return Some(verdict);
        }
        let vouches = |verifier: &Option<Arc<dyn ClientCertVerifier>>| {
            verifier.as_ref().is_some_and(|it| it.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok())
        };
        let subject = subject(leaf)?;
        let is_allowed = trust.front_proxy_names.is_empty() || trust.front_proxy_names.contains(&subject.name);
        let verdict = Arc::new(Verdict {
            trust: trust.clone(),
            reached: Instant::now(),
            is_front_proxy: is_allowed && vouches(&trust.front_proxy),
            user: (!subject.name.is_empty() && vouches(&trust.clients)).then(|| Arc::new(subject)),
        });
        self.verdict.store(Some(verdict.clone()));
        Some(verdict)
    }
}

fn verifier(pem: &str) -> Option<Arc<dyn ClientCertVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
    WebPkiClientVerifier::builder_with_provider(
        Arc::new(roots),
        Arc::new(rustls::crypto::aws_lc_rs::default_provider()),
    )
    .build()
    .ok()
}

fn subject(certificate: &[u8]) -> Option<Caller> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let text = |attribute: &AttributeTypeAndValue<'_>| attribute.as_str().ok().map(str::to_owned);
    let name = parsed.subject().iter_common_name().last().and_then(text).unwrap_or_default();
    let mut caller = Caller::authenticated(name, parsed.subject().iter_organization().filter_map(text).collect());
    let fingerprint = sha256_hex(certificate, SHA256_OUTPUT_LEN);
    caller
        .extra
        .insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("X509SHA256={fingerprint}")]);
    Some(caller)
}
