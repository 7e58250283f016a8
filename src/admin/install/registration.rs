//! The hub's installation of kubefan. There is at most one, since an API group has one APIService.

use http::StatusCode;
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::{APIService, APIServiceCondition};
use kube::ResourceExt;

use crate::admin::client::{ApiClient, ApiError};
use crate::api::names;

const HELM_RELEASE_ANNOTATION: &str = "meta.helm.sh/release-name";

pub struct Registration {
    pub namespace: String,
    pub helm_release: Option<String>,
}

impl Registration {
    /// Until the server has registered its APIServices, only its ClusterRoleBinding says where it is installed.
    pub async fn find(hub: &ApiClient) -> Result<Option<Self>, ApiError> {
        let api_service = find_api_service(hub).await?;
        let binding = match hub.find::<ClusterRoleBinding>("kubefan").await {
            Err(error) if error.is(StatusCode::FORBIDDEN) && api_service.is_some() => None,
            binding => binding?,
        };

        let routed_to = api_service.as_ref().map(namespace_of_service);
        let Some(namespace) = routed_to.or_else(|| binding.as_ref().and_then(namespace_of_account)) else {
            return Ok(None);
        };

        let of_binding = binding.as_ref().and_then(|binding| binding.annotations().get(HELM_RELEASE_ANNOTATION));
        let release = of_binding.or_else(|| api_service.as_ref()?.annotations().get(HELM_RELEASE_ANNOTATION));
        Ok(Some(Self { namespace: namespace.to_owned(), helm_release: release.cloned() }))
    }
}

/// Empty for an API that kube-apiserver serves itself.
pub fn namespace_of_service(api_service: &APIService) -> &str {
    let service = api_service.spec.as_ref().and_then(|spec| spec.service.as_ref());
    service.and_then(|service| service.namespace.as_deref()).unwrap_or_default()
}

/// Its condition `Available`, which has no status until the hub's first probe has ended.
pub fn availability(api_service: &APIService) -> APIServiceCondition {
    let mut conditions = api_service.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.find(|condition| condition.type_ == "Available").cloned().unwrap_or_default()
}

async fn find_api_service(hub: &ApiClient) -> Result<Option<APIService>, ApiError> {
    for name in names::API_SERVICES {
        if let Some(found) = hub.find(name).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn namespace_of_account(binding: &ClusterRoleBinding) -> Option<&str> {
    let mut subjects = binding.subjects.iter().flatten();
    subjects.find(|subject| subject.kind == "ServiceAccount" && subject.name == "kubefan")?.namespace.as_deref()
}
