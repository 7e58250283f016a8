//! Cluster API: the kubeconfig Secret of each workload cluster, and the Cluster that holds its labels.

use std::collections::HashMap;

use kube::ResourceExt;
use kube::api::DynamicObject;

use super::dynamic_informer::WatchedKind;
use super::importer::{ImportedMember, Importer};
use super::secrets::Secrets;
use crate::client::kubeconfig::inline_endpoint;

const NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const KIND: WatchedKind = WatchedKind {
    group: "cluster.x-k8s.io",
    versions: &["v1beta2", "v1beta1"],
    name: "Cluster",
    namespaced: true,
    field_selector: "",
};

pub(super) const IMPORTER: Importer = Importer { kind: Some(KIND), secret_selector: NAME_LABEL, read };

fn read<'a>(clusters: &[&'a DynamicObject], secrets: &Secrets<'a>) -> Vec<ImportedMember<'a>> {
    let clusters: HashMap<_, _> = clusters.iter().map(|&it| ((it.namespace(), it.name_any()), it)).collect();
    let members = secrets.all().filter_map(|secret| {
        // The cluster's CAs and bootstrap data have the same label.
        let name =
            secret.0.labels().get(NAME_LABEL).filter(|name| secret.0.name_any() == format!("{name}-kubeconfig"))?;
        Some(ImportedMember {
            name: format!("{}-{name}", secret.0.namespace()?),
            origin: secret.describe(),
            object: clusters.get(&(secret.0.namespace(), name.clone())).unwrap_or(&secret.0),
            endpoint: secret.bytes("value").and_then(|value| inline_endpoint(&value).map_err(|it| it.to_string())),
        })
    });
    members.collect()
}
