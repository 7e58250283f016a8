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
    let namespace = if resource.namespaced { selection.namespace } else { "" };
    let path = resource.path(FLEET, namespace, "")?;
    let list_watch = |name: &str, cluster_term: &str| {
        let selector = format!("{cluster_term},{}", selection.selector);
        let selector = if cluster_term.is_empty() { selection.selector } else { selector.trim_end_matches(',') };
        let list_watch = ListWatch::new(path.clone()).with("labelSelector", selector);
        if name.is_empty() { list_watch } else { list_watch.named(name) }
    };
    let (name, items, mut omissions) = if resource.is_merged_by_name() {
        learn_clusters(client, &mut cluster_list, |term| list_watch(selection.name, term)).await?;
        let name = cluster_list.narrow_by_suffix(selection.name);
        let (items, omissions) = list_per_cluster(client, &cluster_list, |term| list_watch(name, term)).await?;
        if items.is_empty() || !omissions.missing.is_empty() {
            // Only a request to all the clusters at once fails on a strict fleet, or on a cluster outside the fleet.
            list_watch(selection.name, "").for_each(client, drop).await?;
        }
        (name, items, omissions)
    } else {
        let (objects, list_meta) = list_watch(selection.name, "").list(client).await?;
        cluster_list.learn(objects.iter().map(Value::cluster), &list_meta.omissions);
        let items = objects.into_iter().map(|object| (object.cluster().to_owned(), object)).collect();
        (cluster_list.narrow_by_suffix(selection.name), items, list_meta.omissions)
    };
    let namespace = cluster_list.narrow_by_suffix(namespace);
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

/// A list of a merged type shows only the first cluster's copy of each name, so an open list asks again without the
/// clusters that it has seen.
async fn learn_clusters(
    client: &Client,
    cluster_list: &mut ClusterList,
    list_watch: impl Fn(&str) -> ListWatch,
) -> Result<(), ReadError> {
    while cluster_list.is_open() {
        let seen = cluster_list.names().collect::<Vec<_>>().join(",");
        let (objects, list_meta) = list_watch(&format!("{} notin ({seen})", names::CLUSTER_LABEL)).list(client).await?;
        if !cluster_list.learn(objects.iter().map(Value::cluster), &list_meta.omissions) {
            break;
        }
    }
    Ok(())
}

/// `list_watch` makes the request, given a label term that chooses clusters.
async fn list_per_cluster(
    client: &Client,
    cluster_list: &ClusterList,
    list_watch: impl Fn(&str) -> ListWatch,
) -> Result<(Vec<(String, Value)>, Omissions), ReadError> {
    let narrowed = |name: &str| list_watch(&format!("{}={name}", names::CLUSTER_LABEL));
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
