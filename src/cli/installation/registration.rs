//! The installation that the hub routes to. There is at most one, since an API group has one APIService.

use crate::api::names;
use crate::cli::api::{ApiClient, ApiError, text};

pub struct Registration {
    pub namespace: String,
    pub helm_release: Option<String>,
}

impl Registration {
    pub async fn find(hub: &ApiClient) -> Result<Option<Self>, ApiError> {
        for name in names::API_SERVICES {
            if let Some(found) = hub.find(&format!("/apis/apiregistration.k8s.io/v1/apiservices/{name}")).await? {
                let helm_release = found["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str();
                let namespace = text(&found, "/spec/service/namespace").to_owned();
                return Ok(Some(Self { namespace, helm_release: helm_release.map(str::to_owned) }));
            }
        }
        Ok(None)
    }
}
