//! Argo CD: one labelled Secret for each cluster.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::dynamic_informer::Snapshot;
use super::fields::{Fields, client_certificate, https_endpoint};
use super::importer::{ImportedMember, Importer, member_for_each};
use super::secrets::{Secret, Secrets};
use crate::client::kubeconfig::in_cluster;
use crate::client::{Credential, Endpoint, Sensitive};

/// To Argo CD this exact text means the cluster of its pod.
const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";

pub(super) const IMPORTER: Importer =
    Importer { kind: None, secret_selector: "argocd.argoproj.io/secret-type=cluster", read };

fn read<'a>(_: &'a [Snapshot], secrets: &Secrets<'a>) -> Vec<ImportedMember<'a>> {
    member_for_each(secrets.snapshots(), "Secret", name, |secret| endpoint(Secret(secret)))
}

fn name(secret: &DynamicObject) -> String {
    // The parsed URL has no password in it.
    let server = || Some(https_endpoint(&Secret(secret).text("server").ok()?).ok()?.server.to_string());
    Secret(secret).text("name").ok().or_else(server).unwrap_or_else(|| secret.name_any())
}

fn endpoint(secret: Secret) -> Result<Endpoint, String> {
    let server = secret.text("server")?;
    let config = secret.optional("config").map(|json| serde_json::from_slice::<Value>(&json)).transpose();
    let config = config.map_err(|at| format!("config is not JSON, at line {}, column {}", at.line(), at.column()))?;
    let config = Fields(config.as_ref().unwrap_or(&Value::Null));
    let credential = match (config.sensitive("bearerToken")?, config.optional("username")?) {
        (Some(token), _) => Credential::Token(token),
        (None, Some(username)) => Credential::Basic {
            username: username.to_owned(),
            password: config.sensitive("password")?.unwrap_or_else(|| Sensitive::new("")),
        },
        (None, None) => Credential::None,
    };
    let is_in_cluster = server.trim_end_matches('/') == IN_CLUSTER_SERVER;
    let endpoint = match is_in_cluster.then(in_cluster).flatten() {
        // As in Argo CD, the record's TLS settings are ignored.
        Some(of_pod) => of_pod.map_err(|error| error.to_string())?,
        None => configured_endpoint(&server, config)?,
    };
    if credential == Credential::None && endpoint.client_certificate.is_none() {
        // Argo CD would use its own service account here. A record must not be able to use kubefan's.
        return Err("config holds no credential; use `kubefan join` for this cluster".to_owned());
    }
    if is_in_cluster && endpoint.ca_pem.is_none() && !endpoint.insecure {
        return Err(format!("{IN_CLUSTER_SERVER} needs a pod's CA, and kubefan is not in a pod; use `kubefan join`"));
    }
    Ok(Endpoint { credential, proxy_url: config.sensitive("proxyUrl")?, ..endpoint })
}

fn configured_endpoint(server: &str, config: Fields) -> Result<Endpoint, String> {
    if let Some(field) = ["awsAuthConfig", "execProviderConfig"].iter().find(|field| !config.at(field).is_null()) {
        return Err(format!("{field} would run a command, which a record may not do; use `kubefan join`"));
    }
    let mut endpoint = https_endpoint(server)?;
    endpoint.insecure = config.flag("tlsClientConfig.insecure")?;
    endpoint.tls_server_name = config.optional("tlsClientConfig.serverName")?.map(str::to_owned);
    endpoint.ca_pem = config.base64("tlsClientConfig.caData")?;
    endpoint.client_certificate =
        client_certificate(config.base64("tlsClientConfig.certData")?, config.base64("tlsClientConfig.keyData")?)?;
    Ok(endpoint)
}
