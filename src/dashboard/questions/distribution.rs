//! The distribution of one type's objects over the clusters.

use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::Value;

use super::client::{Client, FLEET};
use super::cluster_list::{ClusterList, MAX_CONCURRENT_REQUESTS};
use super::discovery::Discovery;
use super::error::ReadError;
use super::list_watch::ListWatch;
use super::omissions::Omissions;
use super::resource_type::ResourceType;
use crate::api::names;
use crate::workloads::distribution::{self, Distribution};
use crate::workloads::fields::Fields;

/// An empty namespace, name or selector matches everything.
pub struct Selection<'a> {
    pub resource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub selector: &'a str,
}

#[derive(Serialize)]
pub struct Located {
    #[serde(rename = "type")]
    pub resource: ResourceType,
    pub objects: Vec<Distribution>,
    #[serde(flatten)]
    pub omissions: Omissions,
    /// The objects themselves, each with its cluster.
    #[serde(skip)]
    pub(super) items: Vec<(String, Value)>,
}

pub async fn locate(client: &Client, selection: &Selection<'_>) -> Result<Located, ReadError> {
    // The cluster list's error is reported first, since it says what to do if kubefan is not installed.
    let (cluster_list, discovery) = tokio::join!(ClusterList::read(client), Discovery::read(client));
    let (mut cluster_list, resource) = (cluster_list?, discovery?.resolve(selection.resource)?.clone());
    cluster_list.narrow_by_selector(selection.selector)?;
    let namespace = cluster_list.narrow_by_suffix(if resource.namespaced { selection.namespace } else { "" });
    let name = cluster_list.narrow_by_suffix(selection.name);
    let path = resource.path(FLEET, selection.namespace, "")?;
    let list_watch = |selector: &str| {
        let list_watch = ListWatch::new(path.clone()).with("labelSelector", selector);
        if name.is_empty() { list_watch } else { list_watch.named(selection.name) }
    };
    let (items, mut omissions) = if resource.is_merged_by_name() {
        list_per_cluster(client, &cluster_list, selection.selector, list_watch).await?
    } else {
        let (objects, list_meta) = list_watch(selection.selector).list(client).await?;
        (objects.into_iter().map(|object| (object.cluster().to_owned(), object)).collect(), list_meta.omissions)
    };
    let copies: Vec<_> = items.iter().map(|(cluster, object)| (cluster.as_str(), object)).collect();
    cluster_list.find_skipped(client, &copies.iter().map(|(cluster, _)| *cluster).collect(), &mut omissions).await;
    let (kind, queried) = (resource.group_kind(), cluster_list.queried(&omissions));
    let objects = match name {
        name if name.is_empty() || (namespace.is_empty() && resource.namespaced && !copies.is_empty()) => {
            distribution::by_name(kind, &queried, copies)
        }
        name => vec![Distribution::new(kind, &queried, namespace, name, &copies)],
    };
    Ok(Located { resource, objects, omissions, items })
}

async fn list_per_cluster(
    client: &Client,
    cluster_list: &ClusterList,
    selector: &str,
    list_watch: impl Fn(&str) -> ListWatch,
) -> Result<(Vec<(String, Value)>, Omissions), ReadError> {
    let narrowed = |name: &str| list_watch(format!("{}={name},{selector}", names::CLUSTER_LABEL).trim_end_matches(','));
    let list_watches: Vec<_> = cluster_list.names().map(|name| (name.to_owned(), narrowed(name))).collect();
    let requests =
        stream::iter(list_watches).map(|(name, list_watch)| async move { (name, list_watch.list(client).await) });
    let results: Vec<_> = requests.buffered(MAX_CONCURRENT_REQUESTS).collect().await;
    if let Some((_, Err(error))) = results.first().filter(|_| results.iter().all(|(_, result)| result.is_err())) {
        return Err(error.clone());
    }
    let (mut items, mut omissions) = (Vec::new(), Omissions::default());
    for (name, result) in results {
        match result {
            Ok((objects, list_meta)) => {
                items.extend(objects.into_iter().map(|object| (name.clone(), object)));
                omissions.add(list_meta.omissions);
            }
            Err(error) => _ = omissions.missing.insert(name, error.to_string()),
        }
    }
    Ok((items, omissions))
}
