//! The source of members that `join` writes: one Secret each, in kubefan's namespace.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use kube::{Api, Resource, ResourceExt};
use tokio::sync::oneshot;

use super::{access, informer};
use crate::api::names::{
    AGENT_ACCOUNT_ANNOTATION, AGENT_ANNOTATION, AGENT_KUBECONFIG_KEY, CLUSTER_UID_ANNOTATION, FORMAT_ANNOTATION,
    MEMBER_FORMAT, MEMBER_KUBECONFIG_KEY, MEMBER_LABEL, PROVIDER_ANNOTATION, PROVIDER_CLUSTER_ANNOTATION,
    PROVIDER_ROLE_ANNOTATION, is_dns_label,
};
use crate::client::kubeconfig::{CredentialProviders, ProviderInput, inline_endpoint};
use crate::client::{Credential, Endpoint};
use crate::members::agent::AgentCredential;
use crate::members::{AgentRecord, Connection, JOINED_SOURCE, Record, Registry};

/// The receiver fires once the records are in the registry.
pub fn start(
    hub: kube::Client,
    namespace: &str,
    providers: Arc<CredentialProviders>,
    registry: Arc<Registry>,
) -> oneshot::Receiver<()> {
    // Cached by resource version, so that one change does not parse every member's kubeconfig again.
    let mut parsed: HashMap<(String, Option<String>), Record> = HashMap::new();
    let config = watcher::Config::default().labels(MEMBER_LABEL);
    informer::spawn_with_error(Api::namespaced(hub, namespace), config, move |secrets, error| {
        let mut previous = std::mem::take(&mut parsed);
        let records = secrets.into_iter().map(|secret| {
            let key = (secret.name_any(), secret.resource_version());
            let record = previous.remove(&key).unwrap_or_else(|| read(secret, &providers));
            parsed.insert(key, record.clone());
            match error {
                Some(error) => Record { connection: Err(format!("cannot list Secrets: {error}")), ..record },
                None => record,
            }
        });
        registry.publish(JOINED_SOURCE, records.collect());
    })
}

fn read(secret: &DeserializeGuard<Secret>, providers: &CredentialProviders) -> Record {
    let mut labels = secret.labels().clone();
    let name = labels.remove(MEMBER_LABEL).unwrap_or_default();
    let access = access::read(secret.meta(), "viewer");
    Record {
        source: JOINED_SOURCE,
        alias_of: None,
        origin: format!("Secret {}/{}", secret.namespace().unwrap_or_default(), secret.name_any()),
        labels,
        created: secret.meta().creation_timestamp.as_ref().map(|time| time.0),
        connection: access.clone().and_then(|_| connection(secret, &name, providers)),
        access: access.unwrap_or(access::NARROWEST),
        name: if name.is_empty() { secret.name_any() } else { name },
    }
}

fn connection(
    secret: &DeserializeGuard<Secret>,
    name: &str,
    providers: &CredentialProviders,
) -> Result<Connection, String> {
    if !is_dns_label(name) {
        return Err(format!("the label {MEMBER_LABEL} must be a DNS label, such as east-1"));
    }
    if let Some(format) = secret.annotations().get(FORMAT_ANNOTATION).filter(|format| *format != MEMBER_FORMAT) {
        return Err(format!("its {FORMAT_ANNOTATION} is {format:?}, and this kubefan reads {MEMBER_FORMAT:?}"));
    }

    // The decoder's error may quote the credential.
    let secret = secret.0.as_ref().map_err(|_| "it cannot be decoded")?;
    match secret.annotations().get(AGENT_ANNOTATION).map(String::as_str) {
        None | Some("false") => endpoint(secret, providers).map(Into::into),
        Some("true") => Ok(Connection::Agent(agent(secret))),
        Some(other) => Err(format!("{AGENT_ANNOTATION} must be true or false, not {other:?}")),
    }
}

fn data<'a>(secret: &'a Secret, key: &str) -> Option<&'a [u8]> {
    Some(&secret.data.as_ref()?.get(key)?.0)
}

fn endpoint(secret: &Secret, providers: &CredentialProviders) -> Result<Endpoint, String> {
    let data = data(secret, MEMBER_KUBECONFIG_KEY).ok_or_else(|| format!("it has no key {MEMBER_KUBECONFIG_KEY:?}"))?;
    let endpoint = inline_endpoint(data).map_err(|error| error.to_string())?;
    let annotation = |key| secret.annotations().get(key).map(|value| value.trim());
    let Some(provider) = annotation(PROVIDER_ANNOTATION) else { return Ok(endpoint) };
    if endpoint.credential != Credential::None || endpoint.client_certificate.is_some() {
        return Err(format!("it has both {PROVIDER_ANNOTATION} and a credential of its own; keep one"));
    }
    let cluster_name = annotation(PROVIDER_CLUSTER_ANNOTATION);
    let role = annotation(PROVIDER_ROLE_ANNOTATION);
    providers.named(provider)?.authenticate(endpoint, &ProviderInput { cluster_name, role, config: None })
}

fn agent(secret: &Secret) -> AgentRecord {
    let hub = data(secret, AGENT_KUBECONFIG_KEY).and_then(|kubeconfig| inline_endpoint(kubeconfig).ok());
    let own_account = secret.annotations().get(AGENT_ACCOUNT_ANNOTATION).map(String::as_str);
    let credential = match hub.as_ref().map(|hub| &hub.credential) {
        Some(Credential::Token(token)) => AgentCredential::of(token.expose(), own_account),
        _ => None,
    };

    AgentRecord {
        uid: secret.uid().unwrap_or_default(),
        created: secret.metadata.creation_timestamp.as_ref().map(|time| time.0),
        cluster_uid: secret.annotations().get(CLUSTER_UID_ANNOTATION).cloned(),
        credential,
        credential_expiry: hub.and_then(|hub| hub.credential_expiry()),
    }
}
