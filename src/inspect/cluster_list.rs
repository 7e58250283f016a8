//! The clusters that a client asks, as the page lists them. kubefan chooses them; their `Cluster`s only add details.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::client::{Client, FLEET};
use super::error::ReadError;
use super::scope::Scope;
use crate::api::accept::JSON;
use crate::api::names::{FLEET_OF_ALL, PROXY_PATH, fleet_members_path};
use crate::api::outcome::{ClusterOutcome, OUTCOME, Outcome, Reason};
use crate::workloads::fields::Fields;

/// By name. The readiness of a context's one member is unknown if the user may not read its `Cluster`.
pub type ClusterList = BTreeMap<String, Option<Readiness>>;

#[derive(Clone)]
pub struct Readiness {
    pub ready: bool,
    cause: String,
}

/// What is empty is not known.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Cluster {
    pub name: String,
    pub ready: Option<bool>,
    /// Why it is not ready.
    pub cause: String,
    pub labels: BTreeMap<String, String>,
    pub version: String,
    orphaned_groups: Vec<String>,
    aliases: Vec<String>,
    access: String,
    source: String,
    server: String,
}

impl Readiness {
    fn new(ready: bool, message: &str) -> Self {
        Self { ready, cause: if ready { String::new() } else { message.to_owned() } }
    }
}

/// Asks no member.
pub async fn read(client: &Client) -> Result<ClusterList, ReadError> {
    let Scope::Member { name, .. } = &client.scope else {
        let (outcome, _) = client.get::<Outcome>(&client.narrow_list(format!("{FLEET}/{OUTCOME}")), JSON).await?;
        let entry = |ClusterOutcome { name, reason, message, .. }| {
            (name, Some(Readiness::new(reason == Reason::Answered, &message)))
        };
        return Ok(outcome.clusters.into_iter().map(entry).collect());
    };

    let selector = &client.cluster_selector;
    if !client.single_member(name, selector).await?.is_selected_by(selector)? {
        return Ok(ClusterList::new());
    }
    let clusters = readable_clusters(client).await?;
    let condition = clusters.get(name).and_then(|cluster| cluster.condition("Ready").ok());
    let readiness =
        condition.map(|condition| Readiness::new(condition["status"] == "True", condition.text("/message")));
    Ok([(name.clone(), readiness)].into())
}

/// The `Cluster`s for the page, each with the names of its aliases, and without the fields that keep changing.
pub async fn describe(client: &Client, list: &ClusterList) -> Result<Vec<Cluster>, ReadError> {
    let clusters = readable_clusters(client).await?;
    let mut aliases: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, cluster) in &clusters {
        aliases.entry(cluster.text("/spec/aliasOf")).or_default().push(name.clone());
    }

    let item = |(name, readiness): (&String, &Option<Readiness>)| {
        let cluster = clusters.get(name).unwrap_or(&Value::Null);
        Cluster {
            name: name.clone(),
            ready: readiness.as_ref().map(|readiness| readiness.ready),
            cause: readiness.as_ref().map(|readiness| readiness.cause.clone()).unwrap_or_default(),
            labels: BTreeMap::deserialize(&cluster["metadata"]["labels"]).unwrap_or_default(),
            version: cluster.text("/status/version").to_owned(),
            orphaned_groups: Vec::deserialize(&cluster["status"]["orphanedGroups"]).unwrap_or_default(),
            aliases: aliases.get(name.as_str()).cloned().unwrap_or_default(),
            access: cluster.text("/spec/access").to_owned(),
            source: cluster.text("/spec/source").to_owned(),
            server: cluster.text("/spec/server").to_owned(),
        }
    };
    Ok(list.iter().map(item).collect())
}

/// The named fleets that the client may be narrowed to.
pub async fn fleet_names(client: &Client) -> Result<Vec<String>, ReadError> {
    if client.scope != Scope::default() {
        return Ok(Vec::new());
    }
    let fleets = first_readable(client, [format!("{PROXY_PATH}/fleets")]).await?;
    Ok(fleets.into_keys().filter(|name| name != FLEET_OF_ALL).collect())
}

/// A user may have the right to use a fleet, and to read none of its `Cluster`s.
async fn readable_clusters(client: &Client) -> Result<BTreeMap<String, Value>, ReadError> {
    let mut paths = vec![format!("{PROXY_PATH}/clusters")];
    paths.extend(client.scope.fleet().map(fleet_members_path));
    if let Scope::Member { .. } = client.scope {
        paths.insert(0, client.scope.object_path());
    }
    first_readable(client, paths).await
}

/// The object or the items at the first path that the user may read, by name. These lists come in one page.
async fn first_readable(
    client: &Client,
    paths: impl IntoIterator<Item = String>,
) -> Result<BTreeMap<String, Value>, ReadError> {
    for path in paths {
        let (answer, _) = match client.get::<Value>(&path, JSON).await {
            Err(error) if error.is_forbidden() => continue,
            result => result?,
        };
        let objects = answer["items"].as_array().map_or(std::slice::from_ref(&answer), Vec::as_slice);
        return Ok(objects.iter().map(|object| (object.text("/metadata/name").to_owned(), object.clone())).collect());
    }
    Ok(BTreeMap::new())
}
