//! The fields of a kubeconfig that we use. Any of them may be null, and others are ignored, as in kubectl.
//!
//! kube's loader is not used: its errors quote nearby lines, tokens included; it rejects wrapped base64; it panics on
//! some input; and it treats a context whose user is missing as anonymous.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_saphyr::Spanned;

/// A list that may be null, and whose items may be.
pub(super) type List<T> = Option<Vec<Option<T>>>;

pub(super) fn items<T>(list: &List<T>) -> impl Iterator<Item = &T> {
    list.iter().flatten().flatten()
}

/// client-go treats an empty string as absent.
pub(super) fn non_empty(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

#[derive(Default, Deserialize)]
pub(super) struct File {
    pub kind: Option<Spanned<String>>,
    #[serde(rename = "current-context")]
    pub current_context: Option<String>,
    pub clusters: List<Spanned<NamedEntry>>,
    pub users: List<Spanned<NamedEntry>>,
    pub contexts: List<Spanned<NamedEntry>>,
}

/// An item of any of the three lists.
#[derive(Deserialize)]
pub(super) struct NamedEntry {
    pub name: Option<String>,
    pub cluster: Option<Cluster>,
    pub user: Option<User>,
    pub context: Option<Context>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Cluster {
    pub server: Option<String>,
    pub tls_server_name: Option<String>,
    pub insecure_skip_tls_verify: Option<bool>,
    pub certificate_authority: Option<String>,
    pub certificate_authority_data: Option<String>,
    pub proxy_url: Option<String>,
    pub disable_compression: Option<bool>,
    pub extensions: List<Extension>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Extension {
    pub name: Option<String>,
    pub extension: Option<Value>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct User {
    pub client_certificate: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key: Option<String>,
    pub client_key_data: Option<String>,
    pub token: Option<String>,
    #[serde(rename = "tokenFile")]
    pub token_file: Option<String>,
    #[serde(rename = "as")]
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: List<String>,
    pub as_user_extra: Option<BTreeMap<String, List<String>>>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Exec>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct AuthProvider {
    pub name: Option<String>,
    pub config: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Exec {
    pub api_version: Option<String>,
    pub command: Option<String>,
    pub args: List<String>,
    pub env: List<ExecEnvVar>,
    pub install_hint: Option<String>,
    pub provide_cluster_info: Option<bool>,
    pub interactive_mode: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct ExecEnvVar {
    pub name: Option<String>,
    pub value: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Context {
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub namespace: Option<String>,
    pub extensions: List<Extension>,
}
