//! The installation that the hub has already, if any.

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Namespace, Service};
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use serde_json::Value;

use super::import_roles;
use super::manifests::ExternalServer;
use super::registration::Registration;
use crate::admin::client::{ApiClient, elements, reference};
use crate::api::names;
use crate::workloads::fields::Fields;

pub struct Existing {
    pub namespace: String,
    pub service: Option<Value>,
    pub deployment: Option<Value>,
    pub api_services: Vec<Value>,
    pub import_roles: Vec<Value>,
}

impl Existing {
    /// Fails if `install` may not change what it finds.
    pub async fn read(hub: &ApiClient, named_namespace: Option<&str>) -> anyhow::Result<Self> {
        let namespace = choose_namespace(Registration::find(hub).await?, named_namespace)?;
        let namespace_object = hub.find::<Namespace>(&namespace).await?;
        ensure!(
            namespace_object.is_none_or(|object| object.metadata.deletion_timestamp.is_none()),
            "the namespace {namespace} is being deleted: try again once it is gone. If it stays, run `kubefan uninstall`"
        );

        let mut api_services = Vec::new();
        for name in names::API_SERVICES {
            api_services.extend(hub.find_stored(&reference::<APIService>(None, name)).await?);
        }
        Ok(Self {
            service: hub.find_stored(&reference::<Service>(Some(&namespace), names::SERVICE)).await?,
            deployment: hub.find_stored(&reference::<Deployment>(Some(&namespace), "kubefan")).await?,
            api_services,
            import_roles: import_roles::list_existing(hub).await?,
            namespace,
        })
    }

    pub fn is_registered(&self) -> bool {
        !self.api_services.is_empty()
    }

    pub fn is_external(&self) -> bool {
        self.service.as_ref().is_some_and(|service| service["spec"]["type"] == "ExternalName")
    }

    pub fn external_server(&self) -> anyhow::Result<ExternalServer> {
        let service = self.service.as_ref().filter(|_| self.is_external()).context("the server is not external")?;
        let of_service = elements(service, "/spec/ports").iter().find(|port| port["name"] == "https");
        // A Service that the hub has stored may name no port. Its APIServices always do.
        let holder = of_service.or(self.api_services.first().map(|api_service| &api_service["spec"]["service"]));
        let port = holder.and_then(|holder| holder["port"].as_u64()?.try_into().ok());
        let port = port.context("cannot read the port of the external server: pass --external HOST:PORT")?;
        Ok(ExternalServer { host: service.text("/spec/externalName").to_owned(), port })
    }
}

fn choose_namespace(registration: Option<Registration>, named: Option<&str>) -> anyhow::Result<String> {
    let Some(Registration { namespace, helm_release }) = registration else {
        return Ok(named.unwrap_or(names::DEFAULT_NAMESPACE).to_owned());
    };
    if let Some(release) = helm_release {
        bail!(
            "kubefan is installed by the Helm release {release} in {namespace}: change it with `helm upgrade` and \
             --reset-then-reuse-values. If that release is gone, run `kubefan uninstall -n {namespace}` first"
        );
    }

    ensure!(names::is_dns_label(&namespace), "cannot read which namespace kubefan is installed in: uninstall it first");
    ensure!(
        named.is_none_or(|named| named == namespace),
        "kubefan is already installed in the namespace {namespace}: pass --namespace {namespace}, or uninstall it first"
    );
    Ok(namespace)
}
