//! Argo CD: one labelled Secret for each cluster.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::dynamic_informer::Snapshot;
use super::fields::{Fields, client_certificate, https_endpoint};
use super::importer::{ImportedMember, Importer, member_for_each};
use super::secrets::{Secret, Secrets};
use crate::api::names::PROVIDER_ANNOTATION;
use crate::client::kubeconfig::{CredentialProviders, ProviderInput, in_cluster};
use crate::client::{Credential, Endpoint, Sensitive};

/// To Argo CD this exact text means the cluster of its pod.
const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";

/// Those of `argocd-k8s-auth aws`, `aws eks get-token` and `aws-iam-authenticator token`.
const CLUSTER_NAME_FLAGS: [&str; 3] = ["--cluster-name", "--cluster-id", "-i"];
const ROLE_FLAGS: [&str; 3] = ["--role-arn", "--role", "-r"];

pub(super) const IMPORTER: Importer =
    Importer { kind: None, secret_selector: "argocd.argoproj.io/secret-type=cluster", read };

fn read<'a>(_: &'a [Snapshot], secrets: &Secrets<'a>, providers: &CredentialProviders) -> Vec<ImportedMember<'a>> {
    member_for_each(secrets.snapshots(), "Secret", name, |secret| endpoint(Secret(secret), providers))
}

fn name(secret: &DynamicObject) -> String {
    // The parsed URL has no password in it.
    let server = || Some(https_endpoint(&Secret(secret).text("server").ok()?).ok()?.server.to_string());
    Secret(secret).text("name").ok().or_else(server).unwrap_or_else(|| secret.name_any())
}

fn endpoint(secret: Secret, providers: &CredentialProviders) -> Result<Endpoint, String> {
    let server = secret.text("server")?;
    let config = secret.optional("config").map(|json| serde_json::from_slice::<Value>(&json)).transpose();
    let config = config.map_err(|at| format!("config is not JSON, at line {}, column {}", at.line(), at.column()))?;
    let config = Fields(config.as_ref().unwrap_or(&Value::Null));
    let is_in_cluster = server.trim_end_matches('/') == IN_CLUSTER_SERVER;
    let pod_endpoint = is_in_cluster.then(in_cluster).flatten();
    let command = ["awsAuthConfig", "execProviderConfig"].into_iter().find(|field| !config.at(field).is_null());
    if let Some(field) = command.filter(|_| pod_endpoint.is_none()) {
        let endpoint = Endpoint { proxy_url: config.sensitive("proxyUrl")?, ..configured_endpoint(&server, config)? };
        let provider = match secret.0.annotations().get(PROVIDER_ANNOTATION) {
            Some(name) => providers.named(name.trim()),
            None => providers.for_server(&endpoint.server),
        };
        let provider =
            provider.map_err(|cause| format!("{field} would run a command, which a record may not do, and {cause}"))?;
        return provider.authenticate(endpoint, &provider_input(config)?);
    }

    let credential = match (config.sensitive("bearerToken")?, config.optional("username")?) {
        (Some(token), _) => Credential::Token(token),
        (None, Some(username)) => Credential::Basic {
            username: username.to_owned(),
            password: config.sensitive("password")?.unwrap_or_else(|| Sensitive::new("")),
        },
        (None, None) => Credential::None,
    };

    let endpoint = match pod_endpoint {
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
    let mut endpoint = https_endpoint(server)?;
    endpoint.insecure = config.flag("tlsClientConfig.insecure")?;
    endpoint.tls_server_name = config.optional("tlsClientConfig.serverName")?.map(str::to_owned);
    endpoint.ca_pem = config.base64("tlsClientConfig.caData")?;
    endpoint.client_certificate =
        client_certificate(config.base64("tlsClientConfig.certData")?, config.base64("tlsClientConfig.keyData")?)?;
    Ok(endpoint)
}

/// All that is taken from the record's command.
fn provider_input(config: Fields) -> Result<ProviderInput, String> {
    let arguments = config.at("execProviderConfig.args").as_array().into_iter().flatten().filter_map(Value::as_str);
    let value_of = |flags: &[&str]| {
        let mut arguments = arguments.clone();
        let joined = arguments.clone().filter_map(|it| it.split_once('=')).find(|(flag, _)| flags.contains(flag));
        joined.map(|(_, value)| value).or_else(|| arguments.find(|it| flags.contains(it)).and(arguments.next()))
    };
    Ok(ProviderInput {
        cluster_name: config.optional("awsAuthConfig.clusterName")?.or(value_of(&CLUSTER_NAME_FLAGS)),
        role: config.optional("awsAuthConfig.roleARN")?.or(value_of(&ROLE_FLAGS)),
        config: None,
    })
}
