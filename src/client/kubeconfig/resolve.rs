//! Builds an `Endpoint` from a cluster and a user, by client-go's rules.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use serde_json::{Value, json};

use super::model::{AuthProvider, Cluster, Exec, User, items, non_empty};
use crate::client::endpoint::{
    ClientCertificate, Credential, Endpoint, ExecPlugin, Impersonation, InteractiveMode, Sensitive, split_url,
};

pub const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";
const EXEC_V1: &str = "client.authentication.k8s.io/v1";
const EXEC_V1BETA1: &str = "client.authentication.k8s.io/v1beta1";

pub(super) fn cluster_endpoint(cluster: &Cluster, user: &User) -> Result<Endpoint, String> {
    let authority =
        data_or_file("certificate-authority", &cluster.certificate_authority_data, &cluster.certificate_authority)?;
    let insecure = cluster.insecure_skip_tls_verify.unwrap_or(false);
    if insecure && authority.is_some() {
        return Err("insecure-skip-tls-verify cannot be used together with a certificate authority".to_owned());
    }

    let has_certificate = non_empty(&user.client_certificate_data).or(non_empty(&user.client_certificate)).is_some();
    let scheme = if insecure || authority.is_some() || has_certificate { "https" } else { "http" };
    let mut endpoint = server_endpoint(non_empty(&cluster.server).ok_or("there is no server")?, scheme)?;
    // To client-go an empty file means the system's roots.
    endpoint.ca_pem = authority.filter(|pem| !pem.is_empty());
    endpoint.insecure = insecure;
    endpoint.tls_server_name = non_empty(&cluster.tls_server_name).map(str::to_owned);
    endpoint.proxy_url = non_empty(&cluster.proxy_url).map(Sensitive::new);
    Ok(endpoint)
}

/// An endpoint for a server's URL, or for its bare `host:port`. The error does not quote it: it may hold a password.
pub fn server_endpoint(server: &str, default_scheme: &str) -> Result<Endpoint, String> {
    let server = server.trim();
    let url = if server.contains("://") { server.to_owned() } else { format!("{default_scheme}://{server}") };
    let (url, userinfo) = split_url(&url)
        .filter(|(url, _)| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or("the server is not a valid http or https URL")?;
    let mut endpoint = Endpoint::new(url);
    if let Some((username, password)) = userinfo {
        endpoint.credential = Credential::Basic { username, password };
    }
    Ok(endpoint)
}

pub(super) fn add_user(endpoint: &mut Endpoint, user: &User, cluster: &Cluster) -> Result<(), String> {
    endpoint.impersonation = impersonation(user)?;
    // kubectl sends no credential to a server without TLS.
    if endpoint.server.scheme_str() != Some("https") {
        return Ok(());
    }

    let certificate = data_or_file("client-certificate", &user.client_certificate_data, &user.client_certificate)?;
    if let Some(certificate_pem) = certificate {
        let key = data_or_file("client-key", &user.client_key_data, &user.client_key)?;
        let key = key.ok_or("there is a client certificate but no client-key or client-key-data")?;
        let key_pem = Sensitive::new(String::from_utf8_lossy(&key));
        endpoint.client_certificate = Some(ClientCertificate { certificate_pem, key_pem });
    }

    let basic = non_empty(&user.username).map(|username| Credential::Basic {
        username: username.to_owned(),
        password: Sensitive::new(non_empty(&user.password).unwrap_or_default()),
    });

    endpoint.credential = match (token(user)?, basic, &user.exec, &user.auth_provider) {
        (Some(_), Some(_), ..) => return Err("there are both a token and a username; keep one".to_owned()),
        (Some(credential), None, ..) | (None, Some(credential), ..) => credential,
        (None, None, Some(exec), _) if endpoint.client_certificate.is_none() => {
            Credential::Exec(plugin(exec, cluster, endpoint)?)
        }
        (None, None, None, Some(provider)) => provider_token(provider)?,
        _ => return Ok(()),
    };
    Ok(())
}

/// Decodes base64 that an editor or the `base64` tool may have wrapped.
pub fn decode_base64(field: &str, text: &str) -> Result<Vec<u8>, String> {
    let joined: String = text.split_whitespace().collect();
    STANDARD_PAD_INDIFFERENT.decode(joined).map_err(|_| format!("{field} is not base64"))
}

fn data_or_file(field: &str, data: &Option<String>, path: &Option<String>) -> Result<Option<Vec<u8>>, String> {
    match (non_empty(data), non_empty(path)) {
        (Some(_), Some(_)) => Err(format!("there are both {field} and {field}-data; keep one")),
        (Some(data), None) => decode_base64(&format!("{field}-data"), data).map(Some),
        (None, Some(path)) => std::fs::read(path).map(Some).map_err(|error| unreadable(field, path, &error)),
        (None, None) => Ok(None),
    }
}

fn unreadable(field: &str, path: &str, error: &std::io::Error) -> String {
    // A key or a token is easily pasted into the field that takes a path.
    if path.len() > 200 || path.contains("-----BEGIN") {
        return format!("{field} must be the path of a file, not its contents");
    }
    format!("cannot read {field} {path:?}: {error}")
}

fn token(user: &User) -> Result<Option<Credential>, String> {
    let inline = non_empty(&user.token).map(|token| Credential::Token(Sensitive::new(token.trim())));
    let Some(path) = non_empty(&user.token_file) else { return Ok(inline) };
    match std::fs::metadata(path) {
        Ok(_) => Ok(Some(Credential::TokenFile(path.into()))),
        Err(error) => inline.map(Some).ok_or_else(|| unreadable("tokenFile", path, &error)),
    }
}

/// Only the token that kubectl last stored: refreshing it would mean writing to the user's kubeconfig.
fn provider_token(provider: &AuthProvider) -> Result<Credential, String> {
    match (non_empty(&provider.name), provider.config.as_ref().and_then(|config| non_empty(config.get("id-token")?))) {
        (Some("oidc"), Some(token)) => Ok(Credential::Token(Sensitive::new(token.trim()))),
        (Some("oidc"), None) => Err("the oidc auth-provider has no id-token yet; run kubectl once".to_owned()),
        (name, _) => {
            Err(format!("kubectl no longer has the auth-provider {:?}; use an exec plugin", name.unwrap_or_default()))
        }
    }
}

fn impersonation(user: &User) -> Result<Option<Impersonation>, String> {
    let impersonation = Impersonation {
        user: non_empty(&user.as_user).unwrap_or_default().to_owned(),
        uid: non_empty(&user.as_uid).map(str::to_owned),
        groups: items(&user.as_groups).cloned().collect(),
        extra: (user.as_user_extra.iter().flatten())
            .map(|(key, values)| (key.clone(), items(values).cloned().collect()))
            .collect(),
    };

    if !impersonation.user.is_empty() {
        Ok(Some(impersonation))
    } else if impersonation.uid.is_none() && impersonation.groups.is_empty() && impersonation.extra.is_empty() {
        Ok(None)
    } else {
        Err("as-uid, as-groups and as-user-extra need a user in `as`".to_owned())
    }
}

pub(super) fn plugin(exec: &Exec, cluster: &Cluster, endpoint: &Endpoint) -> Result<ExecPlugin, String> {
    let api_version = non_empty(&exec.api_version)
        .filter(|version| [EXEC_V1, EXEC_V1BETA1].contains(version))
        .ok_or_else(|| format!("exec needs the apiVersion {EXEC_V1} or {EXEC_V1BETA1}"))?;
    let interactive = match non_empty(&exec.interactive_mode) {
        Some("Never") => InteractiveMode::Never,
        Some("IfAvailable") | None => InteractiveMode::IfAvailable,
        Some("Always") => InteractiveMode::Always,
        Some(_) => return Err("interactiveMode must be Never, IfAvailable or Always".to_owned()),
    };

    let variables = items(&exec.env).filter_map(|variable| {
        Some((non_empty(&variable.name)?.to_owned(), Sensitive::new(non_empty(&variable.value).unwrap_or_default())))
    });
    let wants_cluster = exec.provide_cluster_info.unwrap_or(false);
    Ok(ExecPlugin {
        api_version: api_version.to_owned(),
        command: non_empty(&exec.command).ok_or("exec has no command")?.into(),
        args: exec
            .args
            .iter()
            .flatten()
            .map(|argument| Sensitive::new(non_empty(argument).unwrap_or_default()))
            .collect(),
        env: variables.collect(),
        install_hint: non_empty(&exec.install_hint).map(str::to_owned),
        interactive,
        run_limit: None,
        cluster_info: wants_cluster.then(|| Sensitive::new(cluster_info(cluster, endpoint).to_string())),
    })
}

fn cluster_info(cluster: &Cluster, endpoint: &Endpoint) -> Value {
    let config = items(&cluster.extensions).find(|extension| non_empty(&extension.name) == Some(EXEC_EXTENSION));
    without_nulls(json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": endpoint.ca_pem.as_ref().map(|pem| STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": config.map(|extension| &extension.extension),
    }))
}

pub(super) fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => (fields.into_iter())
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        other => other,
    }
}
