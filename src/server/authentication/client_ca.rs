//! The hub's certificate authorities, and the verification of a client's certificate against them.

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
use crate::api::user::UserInfo;
use crate::sources::informer;

const CONFIG_MAP: &str = "extension-apiserver-authentication";
/// A connection outlives its certificate, so the certificate is verified again this often.
const VERIFICATION_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct ClientCa {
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
    verified: ArcSwapOption<VerifiedChain>,
}

pub(super) struct VerifiedChain {
    client_ca: Arc<ClientCa>,
    at: Instant,
    pub is_front_proxy: bool,
    pub user: Option<Arc<UserInfo>>,
}

impl ClientCa {
    /// The receiver fires once the ConfigMap has been looked for.
    pub fn watch(hub: kube::Client) -> (Arc<ArcSwap<Self>>, oneshot::Receiver<()>) {
        let current = Arc::new(ArcSwap::from_pointee(Self::default()));
        let shared = current.clone();
        let config = watcher::Config::default().fields(&format!("metadata.name={CONFIG_MAP}"));
        let loaded = informer::spawn(
            Api::namespaced(hub, "kube-system"),
            config,
            move |maps: Vec<&DeserializeGuard<ConfigMap>>| {
                let data = maps.first().and_then(|map| map.0.as_ref().ok()?.data.as_ref());
                let client_ca = data.map(Self::read).unwrap_or_default();
                if client_ca.front_proxy.is_none() {
                    tracing::warn!(
                        "kube-system/{CONFIG_MAP} has no usable front-proxy CA, so the hub cannot call kubefan"
                    );
                }
                shared.store(Arc::new(client_ca));
            },
        );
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
        Self { chain, verified: ArcSwapOption::empty() }
    }

    pub(super) fn verified(&self, client_ca: &Arc<ClientCa>) -> Option<Arc<VerifiedChain>> {
        let (leaf, intermediates) = self.chain.split_first()?;
        let is_current = |verified: &Arc<VerifiedChain>| {
            Arc::ptr_eq(&verified.client_ca, client_ca) && verified.at.elapsed() < VERIFICATION_LIFETIME
        };

        if let Some(verified) = self.verified.load_full().filter(is_current) {
            return Some(verified);
        }
        let accepts = |verifier: &Option<Arc<dyn ClientCertVerifier>>| {
            verifier.as_ref().is_some_and(|it| it.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok())
        };

        let subject = subject(leaf)?;
        let is_allowed = client_ca.front_proxy_names.is_empty() || client_ca.front_proxy_names.contains(&subject.name);
        let verified = Arc::new(VerifiedChain {
            client_ca: client_ca.clone(),
            at: Instant::now(),
            is_front_proxy: is_allowed && accepts(&client_ca.front_proxy),
            user: (!subject.name.is_empty() && accepts(&client_ca.clients)).then(|| Arc::new(subject)),
        });
        self.verified.store(Some(verified.clone()));
        Some(verified)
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

fn subject(certificate: &[u8]) -> Option<UserInfo> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let text = |attribute: &AttributeTypeAndValue<'_>| attribute.as_str().ok().map(str::to_owned);
    let name = parsed.subject().iter_common_name().last().and_then(text).unwrap_or_default();
    let mut user = UserInfo::authenticated(name, parsed.subject().iter_organization().filter_map(text).collect());
    let fingerprint = sha256_hex(certificate, SHA256_OUTPUT_LEN);
    user.extra
        .insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("X509SHA256={fingerprint}")]);
    Some(user)
}
