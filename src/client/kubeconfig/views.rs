//! The contexts that kubefan writes: one for each fleet and member behind a hub.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::config::Kubeconfig;
use super::error::KubeconfigError;
use super::model::{Cluster, Extension, List, User, items, non_empty};
use super::resolve::{EXEC_EXTENSION, without_nulls};
use super::{locate, syntax};
use crate::api::names::{PROXY_PATH, fleet_context, fleet_member_path, member_context};
use crate::client::endpoint::{Credential, Endpoint};

/// The extension on every cluster and context that kubefan wrote. kubectl keeps it when it rewrites a file.
pub(super) const MARKER_EXTENSION: &str = "kubefan.io/written";
pub(super) const MAIN_CONTEXT: &str = "fleet";
/// The name for the copy of the hub's user. Its original name could collide with another in a `KUBECONFIG` list.
pub(super) const HUB_USER: &str = "kubefan:hub";

pub(super) fn has_marker(extensions: &List<Extension>) -> bool {
    items(extensions).any(|extension| non_empty(&extension.name) == Some(MARKER_EXTENSION))
}

pub(super) fn is_view_name(context: &str) -> bool {
    context.strip_prefix(MAIN_CONTEXT).is_some_and(|rest| rest.starts_with(['/', '@']))
}

impl Kubeconfig {
    /// Whether `kubefan kubeconfig` or `kubefan local` wrote this context.
    pub fn is_view(&self, context: &str) -> bool {
        self.contexts.get(context).is_some_and(|context| has_marker(&context.value.extensions))
    }

    /// Whether every context and user is one that kubefan writes.
    pub fn has_only_views(&self) -> bool {
        let contexts_are_ours = !self.contexts.is_empty() && self.contexts.keys().all(|name| self.is_view(name));
        contexts_are_ours && self.users.keys().all(|name| name == HUB_USER)
    }
}

/// An API that kubefan serves, and the context for it.
pub struct View {
    pub context: String,
    path: String,
    namespace: Option<String>,
}

impl View {
    pub fn fleet(name: &str) -> Self {
        Self { context: fleet_context(name), path: format!("{PROXY_PATH}/fleets/{name}/proxy"), namespace: None }
    }

    /// The fleet as it was at a past moment.
    pub fn fleet_at(name: &str, moment: Timestamp) -> Self {
        let Self { context, path, namespace } = Self::fleet(name);
        Self { context: format!("{context}-at-{moment:.0}"), path: format!("{path}/at/{moment}"), namespace }
    }

    pub fn member(name: &str) -> Self {
        let path = format!("{PROXY_PATH}/clusters/{name}/proxy");
        Self { context: member_context(name), path, namespace: None }
    }

    pub fn member_of_fleet(fleet: &str, name: &str) -> Self {
        Self { path: fleet_member_path(fleet, name), ..Self::member(name) }
    }

    pub fn in_namespace(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(str::to_owned), ..self }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub(super) fn cluster_name(&self) -> String {
        format!("kubefan:{}", self.context)
    }
}

/// The hub's URL, given that of a view.
fn hub_url(view: &str) -> &str {
    view.rsplit_once(PROXY_PATH).map_or(view, |(hub, _)| hub)
}

/// The hub's kubeconfig entries. Each view copies them, so that kubectl authenticates to it as it does to the hub.
pub struct HubEntries {
    cluster: Cluster,
    user: User,
    pub(super) user_name: Option<String>,
    namespace: Option<String>,
}

impl HubEntries {
    /// The kubeconfig's context if there is one, else the pod's service account, as kubectl does. A context that
    /// kubefan wrote resolves to its hub, so that the commands still work after `kubectl config use-context fleet`.
    pub fn load(explicit: Option<&Path>, context: Option<&str>) -> Result<(Self, Endpoint), KubeconfigError> {
        match Self::of_context(&Kubeconfig::load(explicit)?, context) {
            Err(error @ KubeconfigError::NotFound(_)) if explicit.is_none() => {
                let endpoint = locate::in_cluster().unwrap_or(Err(error))?;
                Ok((Self::of_endpoint(&endpoint), endpoint))
            }
            result => result,
        }
    }

    pub(super) fn of_context(config: &Kubeconfig, context: Option<&str>) -> Result<(Self, Endpoint), KubeconfigError> {
        let selection = config.select(context)?;
        let mut cluster = selection.cluster.value.clone();
        if has_marker(&cluster.extensions) {
            cluster.server = cluster.server.as_deref().map(|view| hub_url(view).to_owned());
        }

        let endpoint = selection.endpoint_for(&cluster)?;
        cluster.server = cluster.server.filter(|url| url.contains("://")).or(Some(endpoint.server.to_string()));
        let entries = Self {
            cluster,
            user: selection.user.map(|user| user.value.clone()).unwrap_or_default(),
            user_name: selection.user.map(|user| user.name.clone()),
            namespace: non_empty(&selection.context.value.namespace).map(str::to_owned),
        };
        Ok((entries, endpoint))
    }

    /// For a context that names a view and that kubefan did not write.
    pub fn without_view(mut self) -> Self {
        self.cluster.server = self.cluster.server.as_deref().map(|server| hub_url(server).to_owned());
        self
    }

    /// That of the hub's context.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// For a server that takes a bearer token.
    pub fn of_endpoint(endpoint: &Endpoint) -> Self {
        let cluster = Cluster {
            server: Some(endpoint.server.to_string()),
            certificate_authority_data: endpoint.ca_pem.as_ref().map(|pem| STANDARD.encode(pem)),
            ..Cluster::default()
        };

        let mut user = User::default();
        match &endpoint.credential {
            Credential::Token(token) => user.token = Some(token.expose().to_owned()),
            Credential::TokenFile(path) => user.token_file = Some(path.display().to_string()),
            _ => {}
        }
        Self { cluster, user, user_name: None, namespace: None }
    }

    /// A whole kubeconfig as YAML, whose current context is the first view. It holds whatever credentials the hub's user
    /// has inline.
    pub fn kubeconfig(&self, views: &[View]) -> Result<String, KubeconfigError> {
        syntax::to_yaml(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": views.first().map(|view| &view.context),
            "clusters": views.iter().map(|view| self.cluster_entry(view)).collect::<Value>(),
            "contexts": views.iter().map(|view| self.context_entry(view, Some(HUB_USER))).collect::<Value>(),
            "users": [{"name": HUB_USER, "user": without_nulls(json!(self.user))}],
        }))
    }

    pub(super) fn cluster_entry(&self, view: &View) -> Value {
        let mut cluster = json!(self.cluster);
        let hub = non_empty(&self.cluster.server).unwrap_or_default().trim().trim_end_matches('/');
        cluster["server"] = json!(format!("{hub}{}", view.path));
        let for_plugin = items(&self.cluster.extensions).filter(|it| non_empty(&it.name) == Some(EXEC_EXTENSION));
        cluster["extensions"] = for_plugin.map(|extension| json!(extension)).chain([marker_extension()]).collect();
        without_nulls(json!({"name": view.cluster_name(), "cluster": cluster}))
    }

    pub(super) fn context_entry(&self, view: &View, user: Option<&str>) -> Value {
        let namespace = view.namespace.as_ref().or(self.namespace.as_ref());
        let extensions = [marker_extension()];
        let context =
            json!({"cluster": view.cluster_name(), "user": user, "namespace": namespace, "extensions": extensions});
        without_nulls(json!({"name": view.context, "context": context}))
    }
}

fn marker_extension() -> Value {
    json!({"name": MARKER_EXTENSION, "extension": {"format": "1"}})
}

/// Finds the hub as [`HubEntries::load`] does.
pub fn hub_endpoint(explicit: Option<&Path>, context: Option<&str>) -> Result<Endpoint, KubeconfigError> {
    HubEntries::load(explicit, context).map(|(_, endpoint)| endpoint)
}
