//! The ExecCredential object that a plugin receives, and the one that it prints.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::source::ResolvedCredential;
use crate::client::endpoint::ExecPlugin;
use crate::client::headers::bearer_header;
use crate::client::tls::certified_key;

pub(super) struct Issued {
    pub credential: ResolvedCredential,
    pub expiry: Option<Timestamp>,
}

/// The value of `KUBERNETES_EXEC_INFO`.
pub(super) fn exec_info(plugin: &ExecPlugin, interactive: bool) -> Value {
    let mut spec = json!({ "interactive": interactive });
    if let Some(cluster) = plugin.cluster_info.as_ref().and_then(|info| serde_json::from_str(info.expose()).ok()) {
        spec["cluster"] = cluster;
    }
    json!({ "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: Option<ExecCredentialStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredentialStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

/// The error is a phrase to follow "the credential plugin NAME".
pub(super) fn parse(plugin: &ExecPlugin, output: &[u8]) -> Result<Issued, String> {
    // client-go accepts YAML, which includes JSON. The parser's error is dropped because it may quote the credential.
    let printed: ExecCredential = serde_saphyr::from_slice(output).map_err(|_| "did not print an ExecCredential")?;
    if printed.api_version.is_some_and(|version| version != plugin.api_version) {
        return Err(format!("answered in another apiVersion than the kubeconfig's {}", plugin.api_version));
    }

    let status = printed.status.ok_or("printed no status")?;
    let non_empty = |field: Option<String>| field.filter(|text| !text.is_empty());
    let authorization = non_empty(status.token).map(|token| bearer_header(&token)).transpose();
    let authorization = authorization.map_err(|error| format!("gave a bad credential: {error}"))?;
    let client_certificate = match (non_empty(status.client_certificate_data), non_empty(status.client_key_data)) {
        (Some(certificate), Some(key)) => Some(
            certified_key(certificate.as_bytes(), key.as_bytes())
                .map_err(|problem| format!("gave a certificate that {problem}"))?,
        ),
        (None, None) if authorization.is_some() => None,
        _ => return Err("gave neither a token nor a certificate with its key".to_owned()),
    };

    let expiry = non_empty(status.expiration_timestamp).map(|text| text.parse()).transpose();
    let expiry = expiry.map_err(|_| "gave an expirationTimestamp that is not an RFC 3339 time")?;
    Ok(Issued { credential: ResolvedCredential { authorization, client_certificate }, expiry })
}
