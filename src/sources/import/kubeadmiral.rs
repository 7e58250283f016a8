//! KubeAdmiral: a FederatedCluster, and a Secret in the system's namespace.

use kube::ResourceExt;

use super::dynamic_informer::{Snapshot, WatchedKind};
use super::fields::{Fields, client_certificate};
use super::importer::{ImportedMember, Importer, member_for_each};
use super::secrets::Secrets;
use crate::client::Endpoint;
use crate::client::kubeconfig::CredentialProviders;

const KIND: WatchedKind = WatchedKind {
    group: "core.kubeadmiral.io",
    versions: &["v1alpha1"],
    name: "FederatedCluster",
    namespaced: false,
    field_selector: "",
};

pub(super) const IMPORTER: Importer = Importer { kind: Some(KIND), secret_selector: "", read };

fn read<'a>(clusters: &'a [Snapshot], secrets: &Secrets<'a>, _: &CredentialProviders) -> Vec<ImportedMember<'a>> {
    member_for_each(clusters, KIND.name, ResourceExt::name_any, |cluster| endpoint(Fields(&cluster.data), secrets))
}

fn endpoint(cluster: Fields, secrets: &Secrets) -> Result<Endpoint, String> {
    let mut endpoint = cluster.server("spec.apiEndpoint")?;
    let secret = secrets.find(cluster.text("spec.secretRef.name")?)?;
    endpoint.insecure = cluster.flag("spec.insecure")?;
    if !endpoint.insecure {
        endpoint.ca_pem = secret.ca_bundle("certificate-authority-data")?;
    }

    if cluster.flag("spec.useServiceAccount")? {
        endpoint.credential = secret.token("service-account-token-data")?;
        return Ok(endpoint);
    }

    endpoint.client_certificate =
        client_certificate(secret.optional("client-certificate-data"), secret.optional("client-key-data"))?;
    match secret.token("bootstrap-token-data") {
        Ok(token) => endpoint.credential = token,
        Err(missing) if endpoint.client_certificate.is_none() => return Err(format!("{missing}, and no certificate")),
        Err(_) => {}
    }
    Ok(endpoint)
}
