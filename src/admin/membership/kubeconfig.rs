//! The kubeconfigs of a member: the administrator's, which the commands read, and the one that a record stores.

use std::path::Path;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use crate::client::kubeconfig::Kubeconfig;
use crate::client::{Endpoint, Sensitive};

pub fn member_endpoint(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Endpoint> {
    Kubeconfig::load(kubeconfig).and_then(|it| it.endpoint(context)).context("cannot find the member")
}

/// In the user's own kubeconfig, the context that has the member's name, or else the server of its record.
pub fn find_member_endpoint(
    kubeconfig: Option<&Path>,
    name: &str,
    recorded: Option<Endpoint>,
) -> anyhow::Result<Endpoint> {
    let config = Kubeconfig::load(kubeconfig).context("cannot find the member")?;
    let mut contexts = config.context_names();
    contexts.retain(|context| !config.is_view(context));
    if contexts.iter().any(|context| context == name) {
        return config.endpoint(Some(name)).context("cannot find the member");
    }

    let has_server = |endpoint: &Endpoint| recorded.as_ref().is_some_and(|recorded| recorded.server == endpoint.server);
    let endpoint = contexts.iter().filter_map(|context| config.endpoint(Some(context)).ok()).find(has_server);
    endpoint.with_context(|| {
        let or_server = recorded.map(|it| format!(", nor one for {}", it.server)).unwrap_or_default();
        format!("your kubeconfig has no context {name}{or_server}: add --member-context or --member-kubeconfig")
    })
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
