//! The objects of many types that match a filter, with one query for each type.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::client::{Client, NO_QUERIES};
use super::copies::{self, Selection};
use super::error::ReadError;
use super::filter::{Filter, MatchedValue};
use super::omissions::Omissions;
use super::per_type::{self, Answers, FailedTypes, Progress};
use super::resource_type::ResourceType;
use super::searched_types::types_for;
use super::secret_values;
use crate::query::{self, ParsedSelector};
use crate::workloads::fields::Fields;
use crate::workloads::health::HealthStatus;

#[derive(Serialize)]
pub struct Found {
    pub objects: Vec<FoundObject>,
    /// The types that were searched.
    pub types: Vec<String>,
    pub failed: FailedTypes,
    #[serde(flatten)]
    pub omissions: Omissions,
}

impl Found {
    pub fn is_incomplete(&self) -> bool {
        self.omissions.is_incomplete || !self.failed.is_empty()
    }

    /// Adds what the same search found in another namespace.
    fn add(&mut self, other: Self) {
        self.objects.extend(other.objects);
        for name in other.types {
            if !self.types.contains(&name) {
                self.types.push(name);
            }
        }
        self.failed.extend(other.failed);
        self.omissions.add(other.omissions);
    }
}

/// Holds none of the object's data, which might be a Secret's.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FoundObject {
    pub cluster: String,
    #[serde(rename = "type")]
    pub resource: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub matched: Vec<MatchedValue>,
    #[serde(flatten)]
    pub status: HealthStatus,
    /// Set if the object is a last known one.
    #[serde(rename = "lastSeen", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub last_seen: Option<Timestamp>,
    /// As in `deployment.apps/web`.
    #[serde(skip)]
    pub object_name: String,
}

impl FoundObject {
    pub(super) fn of(resource: &ResourceType, cluster: String, object: &Value) -> Self {
        Self {
            cluster,
            resource: resource.name(),
            kind: resource.kind.clone(),
            namespace: object.text("/metadata/namespace").to_owned(),
            name: object.real_name().to_owned(),
            matched: Vec::new(),
            status: resource.assess(object),
            last_seen: None,
            object_name: resource.object_name(object.real_name()),
        }
    }
}

struct OfType {
    name: String,
    objects: Vec<FoundObject>,
    omissions: Omissions,
}

pub struct SearchRequest<'a> {
    /// With none, those that suit the filter.
    pub types: &'a [String],
    /// With none, all.
    pub namespaces: &'a [String],
    pub labels: &'a str,
    pub fields: &'a str,
    pub filter: &'a Filter,
}

/// A type that cannot be listed fails no other.
pub async fn search(
    client: &Client,
    request: &SearchRequest<'_>,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Found, ReadError> {
    let &SearchRequest { types, namespaces, labels, fields, filter } = request;
    if filter.used_type().is_some() && !client.scope.has_queries() {
        return Err(ReadError::InvalidRequest(format!("`uses` is a query, and {NO_QUERIES}")));
    }

    let discovery = per_type::discover(client).await?;
    let first_namespace = namespaces.first().map_or("", String::as_str);
    let mut searched = per_type::expand(&discovery, types.iter().map(String::as_str), first_namespace)?;
    if searched.is_empty() {
        searched = types_for(&discovery, filter)?;
        let selector = parse_selector(fields);
        let required_namespace = selector.fields.required("metadata.namespace").unwrap_or(first_namespace);
        searched.retain(|resource| resource.namespaced || required_namespace.is_empty());
    }

    let in_namespace = |namespace| Selection { namespace, labels, name: "" };
    let mut found =
        search_types(client, &searched, &in_namespace(first_namespace), fields, filter, on_progress).await?;
    for namespace in namespaces.iter().skip(1) {
        found.add(search_types(client, &searched, &in_namespace(namespace), fields, filter, on_progress).await?);
    }
    Ok(found)
}

async fn search_types(
    client: &Client,
    searched: &[&ResourceType],
    selection: &Selection<'_>,
    fields: &str,
    filter: &Filter,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Found, ReadError> {
    let mut requests = Vec::new();
    for resource in searched {
        requests.push((*resource, search_type(client, resource, selection, fields, filter)));
    }
    let Answers { answers, failed, without_key } = per_type::read(requests, on_progress).await?;

    let mut omissions = Omissions::of_types(answers.iter().map(|it| (it.name.clone(), &it.omissions)));
    if !fields.is_empty() {
        omissions.add_types_without_key(without_key);
    }
    let types = answers.iter().map(|answer| answer.name.clone()).collect();
    let objects = answers.into_iter().flat_map(|answer| answer.objects).collect();
    Ok(Found { objects, types, failed, omissions })
}

/// One that cannot be parsed is left for the server to refuse.
fn parse_selector(fields: &str) -> ParsedSelector {
    query::parse(fields, &ResourceType::built_in("", "pods", "Pod").resource_path(), false).unwrap_or_default()
}

async fn search_type(
    client: &Client,
    resource: &ResourceType,
    selection: &Selection<'_>,
    fields: &str,
    filter: &Filter,
) -> Result<OfType, ReadError> {
    secret_values::check_selector(client, resource, fields)?;
    if query::parse(fields, &resource.resource_path(), false)
        .is_ok_and(|it| it.query.is_count() || !it.query.select.is_empty())
    {
        return Err(ReadError::InvalidRequest("countBy, sum and select are for `kubefan get` or kubectl".to_owned()));
    }
    let has_queries = client.scope.has_queries();
    let mut terms = if has_queries { filter.terms(resource) } else { Vec::new() };
    terms.extend((!fields.is_empty()).then(|| fields.to_owned()));
    let fields = terms.join(",");
    let matcher = filter.matcher(resource)?;
    let copies = copies::list(client, resource, selection, &fields).await;
    let copies = copies.map_err(|error| client.explain_selector(error, &fields))?;

    let matching = copies.items.into_iter().filter(|(_, object)| has_queries || matcher.accepts(object));
    let objects = matching.map(|(cluster, object)| FoundObject {
        last_seen: copies.omissions.last_known.get(&cluster).copied(),
        matched: matcher.matched_values(&object),
        ..FoundObject::of(resource, cluster, &object)
    });
    Ok(OfType { name: resource.name(), objects: objects.collect(), omissions: copies.omissions })
}
