//! Argo CD: one labelled Secret for each cluster.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::fields::{Fields, client_certificate, https_endpoint};
use super::importer::{ImportedMember, Importer};
use super::secrets::{Secret, Secrets};
use crate::client::{Credential, Endpoint, Sensitive};

pub(super) const IMPORTER: Importer =
    Importer { kind: None, secret_selector: "argocd.argoproj.io/secret-type=cluster", read };

fn read<'a>(_: &[&'a DynamicObject], secrets: &Secrets<'a>) -> Vec<ImportedMember<'a>> {
    let members = secrets.all().map(|secret| {
        // The parsed URL has no password in it.
        let server = || Some(https_endpoint(&secret.text("server").ok()?).ok()?.server.to_string());
        let name = secret.text("name").ok().or_else(server).unwrap_or_else(|| secret.0.name_any());
        ImportedMember { name, origin: secret.describe(), object: secret.0, endpoint: endpoint(secret) }
    });
    members.collect()
}

fn endpoint(secret: Secret) -> Result<Endpoint, String> {
    let mut endpoint = https_endpoint(&secret.text("server")?)?;
    let config = secret.optional("config").map(|json| serde_json::from_slice::<Value>(&json)).transpose();
    let config = config.map_err(|at| format!("config is not JSON, at line {}, column {}", at.line(), at.column()))?;
    let config = Fields(config.as_ref().unwrap_or(&Value::Null));
    if let Some(field) = ["awsAuthConfig", "execProviderConfig"].iter().find(|field| !config.at(field).is_null()) {
        return Err(format!("{field} would run a command, which a record may not do; use `kubefan join`"));
    }
    endpoint.insecure = config.flag("tlsClientConfig.insecure")?;
    endpoint.tls_server_name = config.optional("tlsClientConfig.serverName")?.map(str::to_owned);
    endpoint.ca_pem = config.base64("tlsClientConfig.caData")?;
    endpoint.proxy_url = config.sensitive("proxyUrl")?;
    endpoint.client_certificate =
        client_certificate(config.base64("tlsClientConfig.certData")?, config.base64("tlsClientConfig.keyData")?)?;
    endpoint.credential = match (config.sensitive("bearerToken")?, config.optional("username")?) {
        (Some(token), _) => Credential::Token(token),
        (None, Some(username)) => Credential::Basic {
            username: username.to_owned(),
            password: config.sensitive("password")?.unwrap_or_else(|| Sensitive::new("")),
        },
        (None, None) if endpoint.client_certificate.is_some() => Credential::None,
        // Argo CD would use its own service account here. A record must not be able to use kubefan's.
        (None, None) => return Err("config holds no credential; use `kubefan join` for this cluster".to_owned()),
    };
    Ok(endpoint)
}
