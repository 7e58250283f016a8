//! One cluster, and its `kube::Api` for each type.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use http::{Request, StatusCode};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::connection::Connection;
use super::error::ApiError;
use crate::client::{Endpoint, Transport};

/// A type that is built into Kubernetes.
pub trait BuiltIn: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug {}

impl<K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug> BuiltIn for K {}

#[derive(Clone)]
pub struct ApiClient {
    connection: Arc<Connection>,
    pub kube: kube::Client,
}

impl ApiClient {
    /// `cluster` names the cluster in messages, as in "the hub". Must be called within the runtime.
    pub fn new(cluster: &str, endpoint: &Endpoint) -> anyhow::Result<Self> {
        let transport = Transport::new(endpoint).with_context(|| format!("cannot use the kubeconfig of {cluster}"))?;
        Ok(Self::over(Connection { cluster: cluster.to_owned(), prefix: String::new(), transport }))
    }

    /// A client for the API that this cluster proxies under `prefix`.
    pub fn proxied(&self, prefix: String, cluster: String) -> Self {
        Self::over(Connection { cluster, prefix, transport: self.connection.transport.clone() })
    }

    fn over(connection: Connection) -> Self {
        let connection = Arc::new(connection);
        Self { kube: connection.clone().kube_client(), connection }
    }

    pub fn name(&self) -> &str {
        &self.connection.cluster
    }

    pub fn all<K: BuiltIn>(&self) -> Api<K> {
        Api::all(self.kube.clone())
    }

    pub fn namespaced<K: BuiltIn<Scope = NamespaceResourceScope>>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.kube.clone(), namespace)
    }

    /// An object of a cluster-scoped type.
    pub async fn find<K: BuiltIn>(&self, name: &str) -> Result<Option<K>, ApiError> {
        Ok(self.all().get_opt(name).await?)
    }

    pub async fn find_in<K>(&self, namespace: &str, name: &str) -> Result<Option<K>, ApiError>
    where
        K: BuiltIn<Scope = NamespaceResourceScope>,
    {
        Ok(self.namespaced(namespace).get_opt(name).await?)
    }

    /// For kubefan's own API, and for paths of no type.
    pub async fn get_path(&self, path: &str) -> Result<Value, ApiError> {
        let request = Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError)?;
        Ok(self.kube.request(request).await?)
    }

    pub async fn find_path(&self, path: &str) -> Result<Option<Value>, ApiError> {
        match self.get_path(path).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The uid of kube-system, which stays the same through every change of a cluster's address and certificates.
    pub async fn cluster_uid(&self) -> anyhow::Result<String> {
        let namespace = self.all::<Namespace>().get("kube-system").await.map_err(ApiError::from)?;
        namespace.metadata.uid.with_context(|| format!("{} does not answer as Kubernetes does", self.name()))
    }
}

pub async fn list_labelled<K: BuiltIn>(api: Api<K>, selector: &str) -> Result<Vec<K>, ApiError> {
    Ok(api.list(&ListParams::default().labels(selector)).await?.items)
}

/// Returns `None` on timeout. It polls, since the user may have no right to watch.
pub async fn poll_until<K: BuiltIn>(
    api: Api<K>,
    name: &str,
    timeout: Duration,
    is_wanted: fn(&K) -> bool,
) -> Result<Option<K>, ApiError> {
    let start = Instant::now();
    loop {
        let object = api.get(name).await?;
        if is_wanted(&object) {
            return Ok(Some(object));
        }
        if start.elapsed() >= timeout {
            return Ok(None);
        }
        sleep((start.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(1))).await;
    }
}
