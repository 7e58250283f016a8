//! Reads and writes the APIServices of one installation. They follow its Service.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::stream::{self, BoxStream, StreamExt};
use http::{Request, StatusCode};
use k8s_openapi::api::core::v1::{Namespace, Secret, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use x509_parser::pem::Pem;

use crate::api::names::{API_SERVICES, SERVICE, TLS_SECRET};

const MANIFESTS: [&str; 2] =
    [include_str!("../../../apiservice/proxy.yaml"), include_str!("../../../apiservice/fleet.yaml")];
const CLUSTER_ROLE: &str = "kubefan";
const FIELD_MANAGER: &str = "kubefan-server";
/// As long as the hub's own probe waits.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);

/// Where the CA for the `caBundle`s comes from.
pub enum CaSource {
    /// kubefan's own. The certificate's controller keeps the `caBundle`s up to date.
    Secret,
    File(PathBuf),
}

impl CaSource {
    /// Reads the file once, to report a wrong one at the start.
    pub fn file(path: PathBuf) -> anyhow::Result<Self> {
        read_certificates(&path)?;
        Ok(Self::File(path))
    }
}

fn read_certificates(path: &std::path::Path) -> anyhow::Result<Vec<u8>> {
    let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let blocks: Result<Vec<_>, _> = Pem::iter_from_buffer(&pem).collect();
    // A private key in the file would be published with the rest.
    let is_valid = blocks.is_ok_and(|all| !all.is_empty() && all.iter().all(|block| block.parse_x509().is_ok()));
    ensure!(is_valid, "{} must hold PEM certificates, and no key", path.display());
    Ok(pem)
}

pub struct ApiServices {
    hub: kube::Client,
    namespace: String,
    api: Api<DynamicObject>,
}

impl ApiServices {
    pub fn new(hub: kube::Client, namespace: &str) -> Self {
        let api = Api::all_with(hub.clone(), &resource("apiregistration.k8s.io", "APIService"));
        Self { hub, namespace: namespace.to_owned(), api }
    }

    /// Yields whenever an APIService or the Service may have changed.
    pub fn changes(&self) -> BoxStream<'static, ()> {
        let by_name = |name: &str| watcher::Config::default().fields(&format!("metadata.name={name}"));
        let of_service = watcher(self.services(), by_name(SERVICE)).default_backoff().map(drop).boxed();
        let of_api_services =
            API_SERVICES.map(|name| watcher(self.api.clone(), by_name(name)).default_backoff().map(drop).boxed());
        stream::select_all(of_api_services.into_iter().chain([of_service])).ready_chunks(16).map(drop).boxed()
    }

    fn services(&self) -> Api<Service> {
        Api::namespaced(self.hub.clone(), &self.namespace)
    }

    pub async fn service(&self) -> anyhow::Result<Option<Service>> {
        self.services().get_opt(SERVICE).await.context("cannot read the Service; has `kubefan install` been run?")
    }

    pub async fn is_namespace_deleted(&self) -> anyhow::Result<bool> {
        let found = Api::<Namespace>::all(self.hub.clone()).get_opt(&self.namespace).await;
        Ok(found.context("cannot read the namespace")?.is_none_or(|it| it.metadata.deletion_timestamp.is_some()))
    }

    /// Those that exist, whichever installation they lead to.
    pub async fn existing(&self) -> anyhow::Result<Vec<DynamicObject>> {
        let mut existing = Vec::new();
        for name in API_SERVICES {
            existing
                .extend(self.api.get_opt(name).await.with_context(|| format!("cannot read the APIService {name}"))?);
        }
        Ok(existing)
    }

    pub fn is_own(&self, api_service: &DynamicObject) -> bool {
        let service = &api_service.data["spec"]["service"];
        service["name"] == SERVICE && service["namespace"] == self.namespace
    }

    /// Why the hub cannot use this APIService, if it cannot.
    pub async fn fault(&self, api_service: &DynamicObject) -> Option<String> {
        let mut conditions = api_service.data["status"]["conditions"].as_array().into_iter().flatten();
        let available = conditions.find(|condition| condition["type"] == "Available").unwrap_or(&Value::Null);
        if available["status"] != "True" {
            return Some(available["message"].as_str().unwrap_or("the hub's first probe has not ended").to_owned());
        }

        // The hub's probe does not verify the certificate, but its discovery does.
        let discovery = async {
            let name = api_service.name_any();
            let (version, group) = name.split_once('.').unwrap_or_default();
            let request = Request::get(format!("/apis/{group}/{version}")).body(Vec::new())?;
            let answer = tokio::time::timeout(DISCOVERY_TIMEOUT, self.hub.request_text(request)).await;
            anyhow::Ok(answer.context("a request through the hub got no answer")??)
        };
        discovery.await.err().map(|error| error.to_string())
    }

    pub async fn create_missing(
        &self,
        existing: &[DynamicObject],
        service: &Service,
        ca: &CaSource,
    ) -> anyhow::Result<()> {
        for (name, manifest) in API_SERVICES.into_iter().zip(MANIFESTS) {
            if existing.iter().any(|api_service| api_service.name_any() == name) {
                continue;
            }
            let mut object: Value = serde_saphyr::from_str(manifest).context("a built-in manifest is malformed")?;
            object["metadata"]["ownerReferences"] = json!([self.owner(service).await?]);
            // A Helm release that once held an APIService of this name would otherwise delete it in its next upgrade.
            object["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
            object["spec"]["service"]["namespace"] = json!(self.namespace);
            object["spec"]["service"]["port"] = json!(port_of(service)?);
            object["spec"]["caBundle"] = json!(self.ca_bundle(ca).await?);

            // RBAC can limit `create` to certain names only when the object is applied.
            let applied = self.api.patch(name, &PatchParams::apply(FIELD_MANAGER), &Patch::Apply(object)).await;
            applied.with_context(|| format!("cannot create the APIService {name}"))?;
            tracing::info!(name, "registered an APIService");
        }
        Ok(())
    }

    /// Sets the owner, the port and a CA from a file, and leaves every other field as it is.
    pub async fn update(
        &self,
        existing: &[DynamicObject],
        service: &Service,
        ca: Option<&CaSource>,
    ) -> anyhow::Result<()> {
        for api_service in existing {
            let owners = [self.owner(service).await?];
            let port = port_of(service)?;
            let spec = &api_service.data["spec"];
            let mut patch = json!({"metadata": {"ownerReferences": owners}, "spec": {"service": {"port": port}}});
            let mut is_current = api_service.owner_references() == owners && spec["service"]["port"] == port;
            if let Some(file @ CaSource::File(_)) = ca {
                let bundle = self.ca_bundle(file).await?;
                is_current &= spec["caBundle"] == bundle;
                patch["spec"]["caBundle"] = json!(bundle);
                patch["spec"]["insecureSkipTLSVerify"] = Value::Null;
            }

            if is_current {
                continue;
            }

            let name = api_service.name_any();
            let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() };
            let patched = self.api.patch(&name, &params, &Patch::Merge(patch)).await;
            patched.with_context(|| format!("cannot update the APIService {name}"))?;
        }
        Ok(())
    }

    /// Deletes those that lead to this installation.
    pub async fn withdraw(&self, cause: &str) -> anyhow::Result<()> {
        for api_service in self.existing().await?.iter().filter(|api_service| self.is_own(api_service)) {
            let name = api_service.name_any();
            match self.api.delete(&name, &DeleteParams::default()).await {
                Ok(_) => tracing::warn!(name, cause, "withdrew an APIService, so that the hub can delete namespaces"),
                Err(error) if is_not_found(&error) => {}
                Err(error) => return Err(error).with_context(|| format!("cannot delete the APIService {name}")),
            }
        }
        Ok(())
    }

    /// An APIService can be owned only by an object outside any namespace, and not by the Namespace itself, whose deletion
    /// would wait for it. From Kubernetes 1.33 a Service has an IPAddress, which goes with the Service and so with the
    /// namespace. The ClusterRole goes only when kubefan is uninstalled.
    async fn owner(&self, service: &Service) -> anyhow::Result<OwnerReference> {
        let address = service.spec.as_ref().and_then(|spec| spec.cluster_ip.as_deref()).filter(|ip| !ip.is_empty());
        let address = address.map(|name| (resource("networking.k8s.io", "IPAddress"), name));
        let role = (resource("rbac.authorization.k8s.io", "ClusterRole"), CLUSTER_ROLE);
        for (resource, name) in address.into_iter().chain([role]) {
            match Api::<DynamicObject>::all_with(self.hub.clone(), &resource).get(name).await {
                Ok(owner) => return owner.owner_ref(&resource).context("the APIServices' owner has no uid"),
                Err(error) if is_not_found(&error) => {}
                Err(error) => return Err(error).with_context(|| format!("cannot read the {} {name}", resource.kind)),
            }
        }
        anyhow::bail!("there is no ClusterRole {CLUSTER_ROLE}; has `kubefan install` been run?")
    }

    /// In base64.
    async fn ca_bundle(&self, source: &CaSource) -> anyhow::Result<String> {
        let pem = match source {
            CaSource::File(path) => read_certificates(path)?,
            CaSource::Secret => {
                let secret = Api::<Secret>::namespaced(self.hub.clone(), &self.namespace).get(TLS_SECRET).await;
                let data = secret.with_context(|| format!("cannot read the Secret {TLS_SECRET}"))?.data;
                data.and_then(|mut data| data.remove("ca.crt")).context("the server's CA has not been issued yet")?.0
            }
        };
        Ok(STANDARD.encode(pem))
    }
}

fn port_of(service: &Service) -> anyhow::Result<i32> {
    let mut ports = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
    let https = ports.find(|port| port.name.as_deref() == Some("https"));
    Ok(https.context("the Service has no port named https; run `kubefan install` again")?.port)
}

fn resource(group: &str, kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))
}

fn is_not_found(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == StatusCode::NOT_FOUND)
}
