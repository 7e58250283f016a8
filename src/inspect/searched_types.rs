//! The types that a search asks if the user names none.

use super::discovery::Discovery;
use super::error::ReadError;
use super::filter::Filter;
use super::resource_type::ResourceType;
use super::search_text;
use crate::query::ReferenceFields;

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

pub(super) fn types_for<'a>(discovery: &'a Discovery, filter: &Filter) -> Result<Vec<&'a ResourceType>, ReadError> {
    let served = discovery.preferred();
    let used = filter.used_type().map(|name| discovery.resolve(name)).transpose()?;
    let without_images = USUAL_WITHOUT_IMAGES.iter().filter(|_| !filter.is_by_image() && used.is_none());
    let usual = USUAL_WITH_IMAGES.iter().chain(without_images);
    let mut types: Vec<_> = usual.filter_map(|name| served.iter().copied().find(|it| it.name() == *name)).collect();

    let named = filter.text().and_then(search_text::type_in).and_then(|name| discovery.resolve(name).ok());
    let is_added = |resource: &&ResourceType| match used {
        _ if filter.is_by_image() => false,
        Some(used) => may_use(resource, used),
        None => filter.is_by_health() && has_health(resource),
    };
    for added in named.into_iter().chain(served.into_iter().filter(is_added)) {
        if types.iter().all(|resource| resource.name() != added.name()) {
            types.push(added);
        }
    }

    if types.is_empty() {
        return Err(ReadError::InvalidRequest("no cluster that has answered serves any of the usual types".to_owned()));
    }
    Ok(types)
}

/// An event is about an object and does not use it, and Endpoints only repeat EndpointSlices.
fn may_use(resource: &ResourceType, used: &ResourceType) -> bool {
    let fields = ReferenceFields::of(&resource.resource_path());
    !matches!(resource.plural.as_str(), "events" | "endpoints") && fields.may_name(used.group_kind())
}

/// Whether it is searched for what is unhealthy, although it is not among the usual types.
pub(super) fn has_health(resource: &ResourceType) -> bool {
    resource.health.has_rule_for_faults() || WITH_HEALTH.contains(&resource.name().as_str())
}
