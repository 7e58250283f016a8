//! Lists every cluster's objects of one type, also where the fleet view would show each name once.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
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
    let list_watch = |name: &str, cluster_term: &str| {
        let selector = format!("{cluster_term},{}", selection.labels);
        let selector = if cluster_term.is_empty() { selection.labels } else { selector.trim_end_matches(',') };
        let list_watch = ListWatch::new(path.clone()).with("labelSelector", selector);
        let list_watch = if name.is_empty() { list_watch.with_fields(fields) } else { list_watch.named(name) };
        match client.last_known {
            LastKnownMode::Shown => list_watch.with_fields(&format!("{LAST_KNOWN}=true")),
            LastKnownMode::FleetDefault | LastKnownMode::WhereAllowed | LastKnownMode::Hidden => list_watch,
        }
    };

    let is_plain_name = client.scope.has_queries() && !selection.name.is_empty() && !selection.name.contains('@');
    let (objects, list_meta) = match list_watch(selection.name, "").list(client).await {
        // No cluster that has answered has the name. Only an answer says which those are.
        Err(error) if is_plain_name && error.is_of_missing_cluster() => {
            list_watch("", "").with_name_query(selection.name).list(client).await.map_err(|_| error)?
        }
        listed => listed?,
    };

    let name = list_meta.omissions.without_suffix(selection.name);
    let namespace = list_meta.omissions.without_suffix(namespace);
    let (items, omissions) = if resource.is_merged_by_name() {
        // That list has one copy of each name, so it only tells which clusters to ask.
        list_per_cluster(client, list_meta.omissions.selected, |term| list_watch(name, term)).await
    } else {
        (objects.into_iter().map(|object| (object.cluster().to_owned(), object)).collect(), list_meta.omissions)
    };
    Ok(Copies { namespace, name, items, omissions })
}

/// `list_watch` makes the request, given a label term that chooses clusters.
async fn list_per_cluster(
    client: &Client,
    clusters: BTreeSet<String>,
    list_watch: impl Fn(&str) -> ListWatch,
) -> (Vec<(String, Value)>, Omissions) {
    let narrowed = |name: String| (list_watch(&format!("{}={name}", names::CLUSTER_LABEL)), name);
    let list_watches: Vec<_> = clusters.into_iter().map(narrowed).collect();
    let requests =
        stream::iter(list_watches).map(|(list_watch, name)| async move { (name, list_watch.list(client).await) });
    let mut results = requests.buffered(MAX_CONCURRENT_REQUESTS);

    let mut items = Vec::new();
    let mut omissions = Omissions::default();
    while let Some((name, result)) = results.next().await {
        match result {
            Ok((objects, list_meta)) => {
                items.extend(objects.into_iter().map(|object| (name.clone(), object)));
                omissions.add(list_meta.omissions);
            }
            Err(error) => {
                let reason = if error.is_forbidden() { Reason::Forbidden } else { Reason::Unavailable };
                let clusters = vec![ClusterOutcome::new(&name, reason, &error.to_string())];
                omissions.add(Omissions::of(Outcome { clusters }));
            }
        }
    }
    (items, omissions)
}
