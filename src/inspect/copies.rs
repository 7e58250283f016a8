//! Lists every cluster's objects of one type, also where the fleet view would show each name once.

use std::collections::BTreeSet;
use std::iter::repeat;

use futures::{FutureExt, StreamExt, stream};
use serde_json::Value;

use super::client::{Client, FLEET};
use super::error::ReadError;
use super::last_known::{LAST_KNOWN, LastKnownMode};
use super::list_watch::ListWatch;
use super::omissions::Omissions;
use super::resource_type::ResourceType;
use crate::api::names;
use crate::api::outcome::{ClusterOutcome, Outcome, Reason};
use crate::workloads::fields::Fields;

const MAX_CONCURRENT_REQUESTS: usize = 16;

/// What is empty matches everything.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub labels: &'a str,
}

pub(super) struct Copies<'a> {
    /// The selection's, less any `@CLUSTER`.
    pub namespace: &'a str,
    pub name: &'a str,
    /// Each with its cluster.
    pub items: Vec<(String, Value)>,
    pub omissions: Omissions,
}

/// `fields` is a field selector, for a selection with no name.
pub(super) async fn list<'a>(
    client: &Client,
    resource: &ResourceType,
    selection: &Selection<'a>,
    fields: &str,
) -> Result<Copies<'a>, ReadError> {
    let namespace = if resource.namespaced { selection.namespace } else { "" };
    let path = resource.path(FLEET, namespace, "")?;
    let list_watch = |name: &str, labels: &str| {
        let list_watch = ListWatch::new(path.clone()).with("labelSelector", labels);
        let list_watch = if name.is_empty() { list_watch.with_fields(fields) } else { list_watch.named(name) };
        match client.last_known {
            LastKnownMode::Shown => list_watch.with_fields(&format!("{LAST_KNOWN}=true")),
            LastKnownMode::FleetDefault | LastKnownMode::WhereAllowed | LastKnownMode::Hidden => list_watch,
        }
    };

    let is_plain_name = client.scope.has_queries() && !selection.name.is_empty() && !selection.name.contains('@');
    let (objects, list_meta) = match list_watch(selection.name, selection.labels).list(client).await {
        // No cluster that has answered has the name. Only an answer says which those are.
        Err(error) if is_plain_name && error.is_of_missing_cluster() => {
            list_watch("", selection.labels).with_name_query(selection.name).list(client).await.map_err(|_| error)?
        }
        listed => listed?,
    };

    let name = list_meta.omissions.without_suffix(selection.name);
    let namespace = list_meta.omissions.without_suffix(namespace);
    let (items, omissions) = if resource.is_merged_by_name() {
        // That list has one copy of each name, so it only tells which clusters to ask.
        let list = |labels: String| {
            let list_watch = list_watch(name, &labels);
            async move { list_watch.list(client).await.map(|(objects, list_meta)| (objects, list_meta.omissions)) }
        };
        let (lists, omissions) = read_per_cluster(list_meta.omissions.selected, selection.labels, list).await;
        let copies = lists.into_iter().flat_map(|(cluster, objects)| repeat(cluster).zip(objects));
        (copies.collect(), omissions)
    } else {
        (objects.into_iter().map(|object| (object.cluster().to_owned(), object)).collect(), list_meta.omissions)
    };
    Ok(Copies { namespace, name, items, omissions })
}

/// `read` gets `labels` with a term that chooses one cluster. A cluster that fails is among the omissions.
pub(super) async fn read_per_cluster<T, F: Future<Output = Result<(T, Omissions), ReadError>>>(
    clusters: BTreeSet<String>,
    labels: &str,
    read: impl Fn(String) -> F,
) -> (Vec<(String, T)>, Omissions) {
    let request = |name: String| {
        let selector = format!("{}={name},{labels}", names::CLUSTER_LABEL);
        read(selector.trim_end_matches(',').to_owned()).map(|result| (name, result))
    };
    let requests: Vec<_> = clusters.into_iter().map(request).collect();
    let mut results = stream::iter(requests).buffered(MAX_CONCURRENT_REQUESTS);

    let mut answers = Vec::new();
    let mut omissions = Omissions::default();
    while let Some((name, result)) = results.next().await {
        match result {
            Ok((answer, omitted)) => {
                answers.push((name, answer));
                omissions.add(omitted);
            }
            Err(error) => {
                let reason = if error.is_forbidden() { Reason::Forbidden } else { Reason::Unavailable };
                let clusters = vec![ClusterOutcome::new(&name, reason, &error.to_string())];
                omissions.add(Omissions::of(Outcome { clusters }));
            }
        }
    }
    (answers, omissions)
}
