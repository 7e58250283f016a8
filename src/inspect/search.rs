//! The objects of many types that match a filter, with one query for each type.

use http::StatusCode;
use jiff::Timestamp;
use serde::Serialize;

use super::client::Client;
use super::copies::{self, Selection};
use super::discovery::Discovery;
use super::error::ReadError;
use super::filter::{Filter, MatchedValue};
use super::omissions::Omissions;
use super::per_type::{self, Answers, FailedTypes, Progress};
use super::resource_type::ResourceType;
use super::search_text;
use crate::query;
use crate::workloads::fields::Fields;
use crate::workloads::health::HealthStatus;

const USUAL_WITH_IMAGES: [&str; 8] = [
    "deployments.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "cronjobs.batch",
    "jobs.batch",
    "replicasets.apps",
    "replicationcontrollers",
    "pods",
];
const USUAL_WITHOUT_IMAGES: [&str; 11] = [
    "services",
    "ingresses.networking.k8s.io",
    "gateways.gateway.networking.k8s.io",
    "httproutes.gateway.networking.k8s.io",
    "grpcroutes.gateway.networking.k8s.io",
    "tlsroutes.gateway.networking.k8s.io",
    "tcproutes.gateway.networking.k8s.io",
    "udproutes.gateway.networking.k8s.io",
    "configmaps",
    "persistentvolumeclaims",
    "nodes",
];

/// Searched for what is unhealthy, besides the usual types and those that have health rules.
const WITH_HEALTH: [&str; 5] = [
    "horizontalpodautoscalers.autoscaling",
    "poddisruptionbudgets.policy",
    "apiservices.apiregistration.k8s.io",
    "customresourcedefinitions.apiextensions.k8s.io",
    "namespaces",
];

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
    pub fn add(&mut self, other: Self) {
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
#[derive(Serialize)]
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
    pub last_seen: Option<Timestamp>,
    /// As in `deployment.apps/web`.
    #[serde(skip)]
    pub object_name: String,
}

struct OfType {
    name: String,
    objects: Vec<FoundObject>,
    omissions: Omissions,
}

/// With no `types`, searches the usual ones. A type that cannot be listed fails no other.
pub async fn search(
    client: &Client,
    types: &[String],
    selection: &Selection<'_>,
    fields: &str,
    filter: &Filter,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Found, ReadError> {
    let discovery = per_type::discover(client).await?;
    let mut searched = SearchedTypes::default();
    if types.is_empty() {
        searched.required = usual_types(&discovery, filter)?;
        if filter.is_by_health() && !filter.is_by_image() {
            searched.add_types_with_health(&discovery);
        }
        if !selection.namespace.is_empty() || requires_namespace(fields) {
            searched.keep_namespaced();
        }
    } else {
        searched.required = per_type::expand(&discovery, types.iter().map(String::as_str))?;
    }
    search_types(client, &searched, selection, fields, filter, on_progress).await
}

#[derive(Default)]
pub(super) struct SearchedTypes<'a> {
    pub required: Vec<&'a ResourceType>,
    /// Few users may list them all, so a refusal is only a warning.
    pub optional: Vec<&'a ResourceType>,
}

impl<'a> SearchedTypes<'a> {
    pub fn add_types_with_health(&mut self, discovery: &'a Discovery) {
        self.optional = discovery.preferred();
        self.optional.retain(|it| it.health.has_rule_for_faults() || WITH_HEALTH.contains(&it.name().as_str()));
        self.optional.retain(|it| self.required.iter().all(|required| required.name() != it.name()));
    }

    pub fn keep_namespaced(&mut self) {
        self.required.retain(|resource| resource.namespaced);
        self.optional.retain(|resource| resource.namespaced);
    }
}

pub(super) async fn search_types(
    client: &Client,
    searched: &SearchedTypes<'_>,
    selection: &Selection<'_>,
    fields: &str,
    filter: &Filter,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Found, ReadError> {
    let mut requests = Vec::new();
    for resource in searched.required.iter().chain(&searched.optional) {
        requests.push((*resource, search_type(client, resource, selection, fields, filter)));
    }
    let Answers { answers, mut failed, without_key } = per_type::read(requests, on_progress).await?;

    let mut omissions = Omissions::of_types(answers.iter().map(|it| (it.name.clone(), &it.omissions)));
    let is_optional = |name: &String| searched.optional.iter().any(|resource| resource.name() == *name);
    let refused = failed.extract_if(.., |name, error| error.is_forbidden() && is_optional(name));
    let refused: Vec<_> = refused.map(|(name, _)| name).collect();
    if !refused.is_empty() {
        omissions.warnings.insert(format!("you may not list {}, so they are not judged", refused.join(", ")));
    }
    if !fields.is_empty() && !without_key.is_empty() {
        let names = Vec::from_iter(without_key).join(", ");
        omissions.warnings.insert(format!("the field selector does not apply to {names}"));
    }
    let types = answers.iter().map(|answer| answer.name.clone()).collect();
    let objects = answers.into_iter().flat_map(|answer| answer.objects).collect();
    Ok(Found { objects, types, failed, omissions })
}

fn usual_types<'a>(discovery: &'a Discovery, filter: &Filter) -> Result<Vec<&'a ResourceType>, ReadError> {
    let served = discovery.preferred();
    let names = USUAL_WITH_IMAGES.iter().chain(USUAL_WITHOUT_IMAGES.iter().filter(|_| !filter.is_by_image()));
    let usual = names.filter_map(|name| served.iter().copied().find(|resource| resource.name() == *name));
    let mut usual: Vec<_> = usual.collect();

    let named = filter.text().and_then(search_text::type_in).and_then(|name| discovery.resolve(name).ok());
    if let Some(named) = named.filter(|named| usual.iter().all(|resource| resource.name() != named.name())) {
        usual.push(named);
    }
    if usual.is_empty() {
        return Err(ReadError::InvalidRequest("no cluster that has answered serves any of the usual types".to_owned()));
    }
    Ok(usual)
}

/// A selector that cannot be parsed is left for the server to refuse.
fn requires_namespace(fields: &str) -> bool {
    let pods = ResourceType::built_in("", "pods", "Pod").resource_path();
    let parsed = query::parse(fields, &pods, false).unwrap_or_default();
    parsed.fields.required("metadata.namespace").is_some_and(|namespace| !namespace.is_empty())
}

async fn search_type(
    client: &Client,
    resource: &ResourceType,
    selection: &Selection<'_>,
    fields: &str,
    filter: &Filter,
) -> Result<OfType, ReadError> {
    let has_queries = client.scope.has_queries();
    let mut terms = if has_queries { filter.terms(resource) } else { Vec::new() };
    terms.extend((!fields.is_empty()).then(|| fields.to_owned()));
    let fields = terms.join(",");
    let matcher = filter.matcher(resource)?;
    let copies = copies::list(client, resource, selection, &fields).await.map_err(|error| {
        if has_queries || fields.is_empty() || error.code() != Some(StatusCode::BAD_REQUEST) {
            return error;
        }
        ReadError::InvalidSelector(format!("{error} (a member's context has no queries: use a fleet's)"))
    })?;

    let matching = copies.items.into_iter().filter(|(_, object)| has_queries || matcher.accepts(object));
    let objects = matching.map(|(cluster, object)| FoundObject {
        last_seen: copies.omissions.last_known.get(&cluster).copied(),
        cluster,
        resource: resource.name(),
        kind: resource.kind.clone(),
        namespace: object.text("/metadata/namespace").to_owned(),
        name: object.real_name().to_owned(),
        matched: matcher.matched_values(&object),
        status: resource.assess(&object),
        object_name: resource.object_name(object.real_name()),
    });
    Ok(OfType { name: resource.name(), objects: objects.collect(), omissions: copies.omissions })
}
