//! SIG Multicluster's ClusterProfile, with the two access providers that only read a Secret.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::dynamic_informer::WatchedKind;
use super::fields::{Fields, describe};
use super::importer::{ImportedMember, Importer};
use super::secrets::Secrets;
use crate::client::Endpoint;
use crate::client::kubeconfig::{EXEC_EXTENSION, inline_context_endpoint};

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

fn read<'a>(profiles: &[&'a DynamicObject], secrets: &Secrets<'a>) -> Vec<ImportedMember<'a>> {
    let members = profiles.iter().map(|&object| {
        let namespace = object.namespace().unwrap_or_default();
        ImportedMember {
            name: format!("{namespace}-{}", object.name_any()),
            origin: describe(KIND.name, object),
            object,
            endpoint: endpoint(&object.data["status"], &namespace, secrets),
        }
    });
    members.collect()
}

fn endpoint(status: &Value, namespace: &str, secrets: &Secrets) -> Result<Endpoint, String> {
    let mut providers = ["accessProviders", "credentialProviders"].into_iter().flat_map(|list| elements(&status[list]));
    let provider = providers.find(|provider| provider["name"] == TOKEN_READER || provider["name"] == KUBECONFIG_READER);
    let provider = Fields(provider.ok_or(format!("it has no access provider {TOKEN_READER} or {KUBECONFIG_READER}"))?);
    let mut endpoint = provider.server("cluster.server")?;
    endpoint.ca_pem = provider.base64("cluster.certificate-authority-data")?;
    endpoint.insecure = provider.flag("cluster.insecure-skip-tls-verify")?;
    endpoint.tls_server_name = provider.optional("cluster.tls-server-name")?.map(str::to_owned);
    endpoint.proxy_url = provider.sensitive("cluster.proxy-url")?;

    let settings = elements(provider.at("cluster.extensions")).find(|extension| extension["name"] == EXEC_EXTENSION);
    let settings = Fields(settings.ok_or(format!("its access provider has no extension {EXEC_EXTENSION}"))?);
    if provider.at("name") == TOKEN_READER {
        endpoint.credential = secrets.get(namespace, settings.text("extension.clusterName")?)?.token("token")?;
        return Ok(endpoint);
    }
    let secret_namespace = settings.optional("extension.namespace")?.unwrap_or(namespace);
    let secret = secrets.get(secret_namespace, settings.text("extension.name")?)?;
    let kubeconfig = secret.bytes(settings.text("extension.key")?)?;
    let stored = inline_context_endpoint(&kubeconfig, settings.optional("extension.context")?)
        .map_err(|error| format!("in the {}, {error}", secret.describe()))?;
    if secret_namespace == namespace {
        Ok(Endpoint { credential: stored.credential, client_certificate: stored.client_certificate, ..endpoint })
    } else if stored.server == endpoint.server {
        // A profile must not choose the address, CA or proxy for a credential from another namespace.
        Ok(stored)
    } else {
        Err(format!("the {} is in another namespace, and is for another server", secret.describe()))
    }
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
