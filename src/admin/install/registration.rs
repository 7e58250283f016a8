//! The hub's installation of kubefan. There is at most one, since an API group has one APIService.

use http::StatusCode;
use serde_json::Value;

use crate::admin::client::{ApiClient, ApiError, elements, text};
use crate::admin::rbac::RBAC;
use crate::api::names;

pub const API_SERVICES_PATH: &str = "/apis/apiregistration.k8s.io/v1/apiservices";

pub struct Registration {
    pub namespace: String,
    pub helm_release: Option<String>,
}

impl Registration {
    /// Until the server has registered its APIServices, only its ClusterRoleBinding says where it is installed.
    pub async fn find(hub: &ApiClient) -> Result<Option<Self>, ApiError> {
        let api_service = find_api_service(hub).await?;
        let binding = match hub.find(&format!("/apis/{RBAC}/clusterrolebindings/kubefan")).await {
            Err(error) if error.is(StatusCode::FORBIDDEN) && api_service.is_some() => None,
            binding => binding?,
        };

        let routed_to = api_service.as_ref().map(|api_service| text(api_service, "/spec/service/namespace"));
        let Some(namespace) = routed_to.or_else(|| binding.as_ref().and_then(namespace_of_account)) else {
            return Ok(None);
        };
        let mut objects = binding.iter().chain(&api_service);
        let release =
            objects.find_map(|object| object["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str());
        Ok(Some(Self { namespace: namespace.to_owned(), helm_release: release.map(str::to_owned) }))
    }
}

async fn find_api_service(hub: &ApiClient) -> Result<Option<Value>, ApiError> {
    for name in names::API_SERVICES {
        if let Some(found) = hub.find(&format!("{API_SERVICES_PATH}/{name}")).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn namespace_of_account(binding: &Value) -> Option<&str> {
    let is_account = |subject: &&Value| subject["kind"] == "ServiceAccount" && subject["name"] == "kubefan";
    elements(binding, "/subjects").iter().find(is_account)?["namespace"].as_str()
}
