//! Cluster API: the kubeconfig Secret of each workload cluster, and the Cluster that holds its labels and access mode.

use kube::ResourceExt;
use kube::api::DynamicObject;

use super::dynamic_informer::{Snapshot, WatchedKind};
use super::importer::{ImportedMember, Importer};
use super::secrets::{Secret, Secrets};
use crate::client::Endpoint;
use crate::client::kubeconfig::{CredentialProviders, inline_endpoint};
use crate::sources::access::RESTRICTIONS;

const NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const KIND: WatchedKind = WatchedKind {
    group: "cluster.x-k8s.io",
    versions: &["v1beta2", "v1beta1"],
    name: "Cluster",
    namespaced: true,
    field_selector: "",
};

pub(super) const IMPORTER: Importer = Importer { kind: Some(KIND), secret_selector: NAME_LABEL, read };

fn read<'a>(clusters: &'a [Snapshot], secrets: &Secrets<'a>, _: &CredentialProviders) -> Vec<ImportedMember<'a>> {
    let mut members = Vec::new();
    for secrets in secrets.snapshots() {
        let Some(clusters) = clusters.iter().find(|clusters| clusters.namespace == secrets.namespace) else { continue };
        for secret in secrets.objects() {
            // The cluster's CAs and bootstrap data have the same label.
            let name = secret.labels().get(NAME_LABEL).filter(|name| secret.name_any() == format!("{name}-kubeconfig"));
            let Some(name) = name else { continue };
            members.push(ImportedMember {
                name: format!("{}-{name}", secret.namespace().unwrap_or_default()),
                origin: Secret(secret).describe(),
                object: clusters.get(name),
                origin_created: secret.creation_timestamp().map(|time| time.0),
                endpoint: secrets.check(secret).and_then(|()| endpoint(secret, name, clusters)),
            });
        }
    }
    members
}

fn endpoint(secret: &DynamicObject, name: &str, clusters: &Snapshot) -> Result<Endpoint, String> {
    let endpoint = inline_endpoint(&Secret(secret).bytes("value")?).map_err(|error| error.to_string())?;
    clusters.check_listed()?;
    let cluster =
        clusters.get(name).ok_or_else(|| format!("its Cluster {name}, which sets its access mode, does not exist"))?;
    clusters.check(cluster)?;
    let is_overlooked =
        |key: &&str| secret.annotations().contains_key(*key) && !cluster.annotations().contains_key(*key);
    match RESTRICTIONS.into_iter().find(is_overlooked) {
        Some(key) => Err(format!("{key} must be set on its Cluster {name}, not on the Secret")),
        None => Ok(endpoint),
    }
}
