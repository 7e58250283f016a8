//! The kubeconfigs of a member: the administrator's, which the commands read, and the one that a record stores.

use std::path::Path;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use crate::client::kubeconfig::Kubeconfig;
use crate::client::{Endpoint, Sensitive};

pub fn member_endpoint(kubeconfig: &Path, context: Option<&str>) -> anyhow::Result<Endpoint> {
    Kubeconfig::load(Some(kubeconfig)).and_then(|it| it.endpoint(context)).context("cannot find the member")
}

/// A self-contained kubeconfig for `endpoint`, with `token` in place of the endpoint's own credentials.
pub fn token_kubeconfig(endpoint: &Endpoint, token: &Sensitive) -> Sensitive {
    let mut cluster = json!({"server": endpoint.server.to_string().trim_end_matches('/')});
    if let Some(authority) = &endpoint.ca_pem {
        cluster["certificate-authority-data"] = BASE64.encode(authority).into();
    }
    if endpoint.insecure {
        cluster["insecure-skip-tls-verify"] = true.into();
    }
    if let Some(name) = &endpoint.tls_server_name {
        cluster["tls-server-name"] = name.as_str().into();
    }
    if let Some(proxy) = &endpoint.proxy_url {
        cluster["proxy-url"] = proxy.expose().into();
    }
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "member", "cluster": cluster}],
        "users": [{"name": "kubefan", "user": {"token": token.expose()}}],
        "contexts": [{"name": "member", "context": {"cluster": "member", "user": "kubefan"}}],
        "current-context": "member",
    });
    Sensitive::new(format!("{kubeconfig:#}\n"))
}
