//! The clusters that a request selects, and which of them answered it.
//!
//! The names come from the scope's `Fleet`, and the details from the `Cluster`s, or else both from the fleet's `members`. A
//! user may have the right to use a fleet and to read none of these. The list is then open: it learns its names from the
//! answers, and lacks the clusters that answered with nothing.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::{Value, json};

use super::client::{Client, FLEET};
use super::error::ReadError;
use super::list_watch::ListWatch;
use super::omissions::Omissions;
use super::scope::Scope;
use crate::api::accept::JSON;
use crate::api::field_query::ParsedSelector;
use crate::api::label_selector::{LabelSelector, Operator, Requirement};
use crate::api::names;
use crate::api::shell::advice_on_grant;
use crate::client::RequestClass;
use crate::workloads::distribution::QueriedClusters;
use crate::workloads::fields::Fields;

pub(super) const MAX_CONCURRENT_REQUESTS: usize = 16;

#[derive(Clone)]
pub struct ClusterList {
    /// By name. A `Cluster` that the user may not read is null.
    clusters: BTreeMap<String, Value>,
    is_open: bool,
    /// The request names the clusters that it wants, so it may select aliases.
    is_by_name: bool,
}

impl ClusterList {
    pub async fn read(client: &Client) -> Result<Self, ReadError> {
        let (listed, may_list) = match ListWatch::new(format!("{}/clusters", names::PROXY_PATH)).list(client).await {
            Ok((clusters, _)) => (clusters, true),
            Err(error) if error.is_forbidden() => {
                let probe = client.open(&format!("{FLEET}/api"), JSON, RequestClass::Regular).await;
                probe.map_err(|error| if error.is_forbidden() { with_advice(error, client) } else { error })?;
                (Vec::new(), false)
            }
            Err(error) => return Err(with_advice(error, client)),
        };
        let mut listed = by_name(listed);
        let described = match client.get::<Value>(&client.scope.object_path(), JSON).await {
            Err(error) if error.is_forbidden() => None,
            result => Some(result?.0),
        };
        let clusters = match (&client.scope, described) {
            (Scope::Member { name, .. }, cluster) => {
                let cluster = match cluster.or(listed.remove(name)) {
                    None => members_of_fleet(client).await?.and_then(|mut members| members.remove(name)),
                    known => known,
                };
                Some([(name.clone(), cluster.unwrap_or_default())].into())
            }
            (Scope::Fleet(_), Some(fleet)) => {
                let members = fleet.list("/status/members").unwrap_or_default().iter().filter_map(Value::as_str);
                Some(members.map(|name| (name.to_owned(), listed.remove(name).unwrap_or_default())).collect())
            }
            (Scope::Fleet(name), None) if name == names::FLEET_OF_ALL && may_list => Some(listed),
            (Scope::Fleet(_), None) => members_of_fleet(client).await?,
        };
        let (is_open, clusters) = (clusters.is_none(), clusters.unwrap_or_default());
        // Only its name can have put an alias into the scope without its cluster.
        let is_by_name = clusters.values().filter_map(alias_of).any(|primary| !clusters.contains_key(primary));
        let mut list = Self { clusters, is_open, is_by_name };
        list.narrow_by_selector(&client.cluster_selector)?;
        Ok(list)
    }

    /// Each cluster once, as kubefan selects them: an alias only by its name, and in place of no other.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let mut covered = BTreeSet::new();
        let selected = self.clusters.iter().filter(move |(_, cluster)| {
            alias_of(cluster).is_none_or(|of| self.is_by_name && !self.clusters.contains_key(of) && covered.insert(of))
        });
        selected.map(|(name, _)| name.as_str())
    }

    /// The `Cluster`s for the page, each with the names of its aliases, and without the fields that keep changing.
    pub fn to_json(&self) -> Value {
        let mut aliases: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, cluster) in &self.clusters {
            aliases.entry(alias_of(cluster)).or_default().push(name);
        }
        let item = |name: &str| {
            let cluster = &self.clusters[name];
            let mut item = json!({"metadata": {"name": name}});
            if !cluster.is_null() {
                item["metadata"]["labels"] =
                    cluster["metadata"]["labels"].as_object().cloned().unwrap_or_default().into();
                item["spec"] = cluster["spec"].clone();
                item["aliases"] = json!(aliases.get(&Some(name)));
                let (status, ready) = (&cluster["status"], ready_condition(cluster));
                let cause = [ready.text("/message"), ready.text("/reason")].into_iter().find(|it| !it.is_empty());
                let is_ready = ready["status"] == "True";
                item["status"] = json!({
                    "version": status["version"],
                    "orphanedGroups": status["orphanedGroups"],
                    "ready": is_ready,
                    "cause": cause.filter(|_| !is_ready),
                });
            }
            item
        };
        json!({"items": self.names().map(item).collect::<Value>(), "open": self.is_open})
    }

    /// Changes whenever a cluster enters, leaves, fails or recovers.
    pub(super) fn readiness(&self) -> Vec<(String, bool)> {
        self.names().map(|name| (name.to_owned(), ready_condition(&self.clusters[name])["status"] == "True")).collect()
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(super) fn knows(&self, name: &str) -> bool {
        self.clusters.contains_key(name)
    }

    /// If the list is open, adds the clusters that an answer has objects of, or misses. Returns whether any was new.
    pub(super) fn learn<'a>(&mut self, with_objects: impl Iterator<Item = &'a str>, omissions: &'a Omissions) -> bool {
        let before = self.clusters.len();
        let named = with_objects.chain(omissions.missing.keys().map(String::as_str));
        if self.is_open {
            named
                .filter(|name| !name.is_empty())
                .for_each(|name| _ = self.clusters.entry(name.to_owned()).or_default());
        }
        self.clusters.len() > before
    }

    /// If a name or namespace ends in a known `@CLUSTER`, keeps only that cluster. Returns the text without the suffix.
    pub(super) fn narrow_by_suffix<'a>(&mut self, text: &'a str) -> &'a str {
        let Some((plain, member)) = text.rsplit_once('@').filter(|(_, suffix)| self.knows(suffix)) else { return text };
        self.clusters.retain(|name, _| name == member);
        self.is_by_name = true;
        plain
    }

    /// Keeps the clusters that kubefan would query for this label selector.
    pub(super) fn narrow_by_selector(&mut self, selector: &str) -> Result<(), ReadError> {
        let selector = LabelSelector::parse(selector).map_err(|error| ReadError::InvalidSelector(error.to_string()))?;
        for Requirement { key, operator } in selector.0 {
            if key == names::CLUSTER_LABEL {
                self.is_by_name |= matches!(operator, Operator::Equals(_) | Operator::In(_));
                self.clusters.retain(|name, _| operator.matches(Some(name)));
            } else if let Some(key) = key.strip_prefix(names::MEMBER_LABEL_PREFIX) {
                // Only the answer can tell whether a cluster with unknown labels is selected.
                self.is_open |= self.clusters.values().any(Value::is_null);
                self.clusters.retain(|_, it| !it.is_null() && operator.matches(it["metadata"]["labels"][key].as_str()));
            } else if let Operator::Equals(value) = operator {
                self.narrow_by_suffix(&value);
            }
        }
        Ok(())
    }

    /// Keeps the clusters that kubefan would query for this field selector.
    pub(super) fn narrow_by_query(&mut self, parsed: &ParsedSelector) -> Result<(), ReadError> {
        self.clusters.retain(|name, _| parsed.query.chooses_cluster(name));
        parsed.fields.0.iter().filter(|term| term.equal).for_each(|term| _ = self.narrow_by_suffix(&term.value));
        self.narrow_by_selector(&LabelSelector(parsed.labels.clone()).to_string())
    }

    /// Probes the clusters that returned no objects, and marks as missing those that were skipped rather than empty.
    /// kubefan skips without a warning the clusters that the caller may not access, and with only a warning those that
    /// serve the type under another version.
    pub(super) async fn find_skipped(&self, client: &Client, answered: &BTreeSet<&str>, omissions: &mut Omissions) {
        self.find_warned(answered, omissions);
        let empty = self.names().filter(|name| !answered.contains(name) && !omissions.missing.contains_key(*name));
        let empty: Vec<_> = empty.map(str::to_owned).collect();
        let mut checks = stream::iter(empty)
            .map(|name| async move {
                let error = client.get_on_member(&name, "/version").await.err();
                (name, error)
            })
            .buffer_unordered(MAX_CONCURRENT_REQUESTS);
        while let Some((name, error)) = checks.next().await {
            omissions.missing.extend(error.map(|error| (name, error.to_string())));
        }
    }

    /// The part of `find_skipped` that needs no request.
    pub(super) fn find_warned(&self, answered: &BTreeSet<&str>, omissions: &mut Omissions) {
        for name in self.names().filter(|name| !answered.contains(name)) {
            let prefix = format!("cluster {name} ");
            if !omissions.missing.contains_key(name) {
                let warned = omissions.warnings.extract_if(.., |warning| warning.starts_with(&prefix)).next();
                omissions.missing.extend(warned.map(|cause| (name.to_owned(), cause)));
            }
        }
    }

    pub(super) fn queried(&self, omissions: &Omissions) -> QueriedClusters {
        let missing = omissions.missing.iter().map(|(name, cause)| match omissions.is_left_out(name) {
            true => (name.clone(), Some(cause.clone())),
            false => (name.clone(), Some("not in its last known state".to_owned())),
        });
        self.names().map(|name| (name.to_owned(), None)).chain(missing).collect()
    }
}

fn ready_condition(cluster: &Value) -> &Value {
    cluster.condition("Ready").unwrap_or(&Value::Null)
}

fn alias_of(cluster: &Value) -> Option<&str> {
    cluster["spec"]["aliasOf"].as_str()
}

fn by_name(clusters: Vec<Value>) -> BTreeMap<String, Value> {
    clusters.into_iter().map(|cluster| (cluster.text("/metadata/name").to_owned(), cluster)).collect()
}

/// The named fleets that the client may be narrowed to.
pub async fn fleet_names(client: &Client) -> Result<Vec<String>, ReadError> {
    if client.scope != Scope::default() {
        return Ok(Vec::new());
    }
    let fleets = match ListWatch::new(format!("{}/fleets", names::PROXY_PATH)).list(client).await {
        Err(error) if error.is_forbidden() => Vec::new(),
        listed => listed?.0,
    };
    Ok(by_name(fleets).into_keys().filter(|name| name != names::FLEET_OF_ALL).collect())
}

/// `None` if the user may not list them.
async fn members_of_fleet(client: &Client) -> Result<Option<BTreeMap<String, Value>>, ReadError> {
    let Some(fleet) = client.scope.fleet() else { return Ok(None) };
    match ListWatch::new(names::fleet_members_path(fleet)).list(client).await {
        Err(error) if error.is_forbidden() => Ok(None),
        listed => Ok(Some(by_name(listed?.0))),
    }
}

fn with_advice(error: ReadError, client: &Client) -> ReadError {
    let ReadError::Api { code, message, retry_after } = &error else { return error };
    let advice = match *code {
        StatusCode::NOT_FOUND => "kubefan is not installed on this cluster; run `kubefan install`, or use --local",
        StatusCode::SERVICE_UNAVAILABLE => "kubefan does not answer; `kubefan doctor` says why",
        StatusCode::FORBIDDEN => {
            &format!("you may not read it; {}", advice_on_grant(client.user.as_deref(), client.scope.fleet()))
        }
        _ => return error,
    };
    ReadError::Api { code: *code, message: format!("{advice} ({message})"), retry_after: *retry_after }
}
