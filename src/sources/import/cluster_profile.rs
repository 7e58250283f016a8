//! SIG Multicluster's ClusterProfile, with the operator's credential providers and the two that only read a Secret.
//!
//! Upstream's Secret readers read it from the namespace of the consumer, so it may be in any imported namespace. The profile
//! chooses the address only for a Secret in its own namespace. Any other Secret must itself say where it may be sent.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::dynamic_informer::{Snapshot, WatchedKind};
use super::fields::{Fields, https_endpoint};
use super::importer::{ImportedMember, Importer, member_for_each};
use super::secrets::{Secret, Secrets};
use crate::client::Endpoint;
use crate::client::kubeconfig::{CredentialProviders, EXEC_EXTENSION, ProviderInput, inline_context_endpoint};

const TOKEN_READER: &str = "secretreader";
const KUBECONFIG_READER: &str = "kubeconfig-secretreader";
const KIND: WatchedKind = WatchedKind {
    group: "multicluster.x-k8s.io",
    versions: &["v1alpha2", "v1alpha1"],
    name: "ClusterProfile",
    namespaced: true,
    field_selector: "",
};

pub(super) const IMPORTER: Importer = Importer { kind: Some(KIND), secret_selector: "", read };

fn read<'a>(
    profiles: &'a [Snapshot],
    secrets: &Secrets<'a>,
    configured: &CredentialProviders,
) -> Vec<ImportedMember<'a>> {
    let namespace = |profile: &DynamicObject| profile.namespace().unwrap_or_default();
    let name = |profile: &DynamicObject| format!("{}-{}", namespace(profile), profile.name_any());
    member_for_each(profiles, KIND.name, name, |profile| {
        let status = &profile.data["status"];
        // As upstream, the first in the operator's file wins.
        match configured.iter().find_map(|provider| Some((provider, access_provider(status, &[&provider.name])?))) {
            Some((provider, access)) => {
                let config = exec_extension(access).map(|extension| &extension["extension"]);
                let cluster_name =
                    config.and_then(|config| config["clusterName"].as_str()).or(profile.metadata.name.as_deref());
                provider.authenticate(cluster_endpoint(access)?, &ProviderInput { cluster_name, role: None, config })
            }
            None => endpoint_from_secret(status, &namespace(profile), secrets),
        }
    })
}

fn access_provider<'a>(status: &'a Value, names: &[&str]) -> Option<Fields<'a>> {
    let mut providers = ["accessProviders", "credentialProviders"].into_iter().flat_map(|list| elements(&status[list]));
    providers.find(|provider| names.iter().any(|name| provider["name"] == *name)).map(Fields)
}

fn exec_extension(provider: Fields<'_>) -> Option<&Value> {
    elements(provider.at("cluster.extensions")).find(|extension| extension["name"] == EXEC_EXTENSION)
}

fn cluster_endpoint(provider: Fields) -> Result<Endpoint, String> {
    let mut endpoint = provider.server("cluster.server")?;
    endpoint.ca_pem = provider.base64("cluster.certificate-authority-data")?;
    endpoint.insecure = provider.flag("cluster.insecure-skip-tls-verify")?;
    endpoint.tls_server_name = provider.optional("cluster.tls-server-name")?.map(str::to_owned);
    endpoint.proxy_url = provider.sensitive("cluster.proxy-url")?;
    Ok(endpoint)
}

fn endpoint_from_secret(status: &Value, namespace: &str, secrets: &Secrets) -> Result<Endpoint, String> {
    let provider = access_provider(status, &[TOKEN_READER, KUBECONFIG_READER]).ok_or(format!(
        "it has no access provider {TOKEN_READER} or {KUBECONFIG_READER}, nor one that --credential-providers names"
    ))?;
    let endpoint = cluster_endpoint(provider)?;
    let settings = exec_extension(provider);
    let settings = Fields(settings.ok_or(format!("its access provider has no extension {EXEC_EXTENSION}"))?);
    let find = |name| secrets.optional(namespace, name)?.map_or_else(|| secrets.find(name), Ok);
    let is_own = |secret: Secret| secret.0.namespace().as_deref() == Some(namespace);
    if provider.at("name") == TOKEN_READER {
        let secret = find(settings.text("extension.clusterName")?)?;
        if !is_own(secret) {
            check_same_connection(&endpoint, &endpoint_beside_token(secret)?, secret)?;
        }
        return Ok(Endpoint { credential: secret.token("token")?, ..endpoint });
    }

    let named_namespace = settings.optional("extension.namespace")?;
    let name = settings.text("extension.name")?;
    let secret = named_namespace.map_or_else(|| find(name), |namespace| secrets.get(namespace, name))?;
    let kubeconfig = secret.bytes(settings.text("extension.key")?)?;
    let stored = inline_context_endpoint(&kubeconfig, settings.optional("extension.context")?)
        .map_err(|error| format!("in the {}, {error}", secret.describe()))?;
    if named_namespace.is_some() && !is_own(secret) && stored.server == endpoint.server {
        return Ok(stored);
    }

    if !is_own(secret) {
        check_same_connection(&endpoint, &stored, secret)?;
    }
    Ok(Endpoint { credential: stored.credential, client_certificate: stored.client_certificate, ..endpoint })
}

fn endpoint_beside_token(secret: Secret) -> Result<Endpoint, String> {
    let described = secret.describe();
    let server = secret.text("server").map_err(|_| {
        format!("the {described} is in another namespace, so it must say where its token may go, in the keys server and ca.crt")
    })?;
    let endpoint = https_endpoint(&server).map_err(|cause| format!("in the {described}, {cause}"))?;
    Ok(Endpoint { ca_pem: secret.optional("ca.crt"), ..endpoint })
}

/// Both must agree. The profile's author could otherwise divert the credential, and the Secret's could pose as the
/// member.
fn check_same_connection(profile: &Endpoint, stored: &Endpoint, secret: Secret) -> Result<(), String> {
    let [ca, stored_ca] = [profile, stored].map(|endpoint| endpoint.ca_pem.as_deref().map(<[u8]>::trim_ascii));
    let settings = [
        ("server", profile.server == stored.server),
        ("certificate authority", ca == stored_ca && profile.insecure == stored.insecure),
        ("TLS server name", profile.tls_server_name == stored.tls_server_name),
        ("proxy", profile.proxy_url == stored.proxy_url),
    ];

    match settings.into_iter().find(|(_, is_same)| !is_same) {
        Some((setting, _)) => {
            Err(format!("the {} is in another namespace, and is for another {setting}", secret.describe()))
        }
        None => Ok(()),
    }
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
