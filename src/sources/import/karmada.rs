//! Karmada: a Cluster, and the Secret that it names.

use kube::ResourceExt;

use super::dynamic_informer::{Snapshot, WatchedKind};
use super::fields::Fields;
use super::importer::{ImportedMember, Importer, member_for_each};
use super::secrets::Secrets;
use crate::client::Endpoint;
use crate::client::kubeconfig::CredentialProviders;

const KIND: WatchedKind = WatchedKind {
    group: "cluster.karmada.io",
    versions: &["v1alpha1"],
    name: "Cluster",
    namespaced: false,
    field_selector: "",
};

pub(super) const IMPORTER: Importer = Importer { kind: Some(KIND), secret_selector: "", read };

fn read<'a>(clusters: &'a [Snapshot], secrets: &Secrets<'a>, _: &CredentialProviders) -> Vec<ImportedMember<'a>> {
    member_for_each(clusters, "Karmada Cluster", ResourceExt::name_any, |cluster| {
        endpoint(Fields(&cluster.data), secrets)
    })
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
        endpoint.ca_pem = secret.ca_bundle("caBundle")?;
    }

    endpoint.proxy_url = cluster.sensitive("spec.proxyURL")?;
    if endpoint.proxy_url.is_some() && cluster.at("spec.proxyHeader").as_object().is_some_and(|all| !all.is_empty()) {
        return Err("spec.proxyHeader is not supported; put the proxy's user and password in spec.proxyURL".to_owned());
    }
    Ok(endpoint)
}
