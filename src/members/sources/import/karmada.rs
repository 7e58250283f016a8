//! Karmada: a Cluster, and the Secret that it names.

use kube::ResourceExt;
use kube::api::DynamicObject;

use super::dynamic_informer::WatchedKind;
use super::fields::{Fields, describe};
use super::importer::{ImportedMember, Importer};
use super::secrets::Secrets;
use crate::client::Endpoint;

const KIND: WatchedKind = WatchedKind {
    group: "cluster.karmada.io",
    versions: &["v1alpha1"],
    name: "Cluster",
    namespaced: false,
    field_selector: "",
};

pub(super) const IMPORTER: Importer = Importer { kind: Some(KIND), secret_selector: "", read };

fn read<'a>(clusters: &[&'a DynamicObject], secrets: &Secrets<'a>) -> Vec<ImportedMember<'a>> {
    let members = clusters.iter().map(|&object| ImportedMember {
        name: object.name_any(),
        origin: describe("Karmada Cluster", object),
        object,
        endpoint: endpoint(Fields(&object.data), secrets),
    });
    members.collect()
}

/// The other token, in `impersonatorSecretRef`, cannot be used: it may impersonate only the subjects that Karmada lists.
fn endpoint(cluster: Fields, secrets: &Secrets) -> Result<Endpoint, String> {
    if cluster.at("spec.syncMode") == "Pull" && cluster.at("spec.secretRef").is_null() {
        return Err("it is in Pull mode and reports no credential; add KubeCredentials to its agent's \
                    --report-secrets, or use `kubefan join`"
            .to_owned());
    }
    let mut endpoint = cluster.server("spec.apiEndpoint")?;
    let secret = secrets.get(cluster.text("spec.secretRef.namespace")?, cluster.text("spec.secretRef.name")?)?;
    endpoint.credential = secret.token("token")?;
    endpoint.insecure = cluster.flag("spec.insecureSkipTLSVerification")?;
    if !endpoint.insecure {
        endpoint.ca_pem = Some(secret.bytes("caBundle")?);
    }
    endpoint.proxy_url = cluster.sensitive("spec.proxyURL")?;
    if endpoint.proxy_url.is_some() && cluster.at("spec.proxyHeader").as_object().is_some_and(|all| !all.is_empty()) {
        return Err("spec.proxyHeader is not supported; put the proxy's user and password in spec.proxyURL".to_owned());
    }
    Ok(endpoint)
}
