//! The source of members that `join` writes: one Secret each, in kubefan's namespace.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use kube::{Api, Resource, ResourceExt};
use tokio::sync::oneshot;

use super::{access, informer};
use crate::api::names::{FORMAT_ANNOTATION, MEMBER_FORMAT, MEMBER_KUBECONFIG_KEY, MEMBER_LABEL, is_dns_label};
use crate::client::Endpoint;
use crate::client::kubeconfig::inline_endpoint;
use crate::members::{JOINED_SOURCE, Record, Registry};

/// The receiver fires once the records are in the registry.
pub fn start(hub: kube::Client, namespace: &str, registry: Arc<Registry>) -> oneshot::Receiver<()> {
    // Cached by resource version, so that one change does not parse every member's kubeconfig again.
    let mut parsed: HashMap<(String, Option<String>), Record> = HashMap::new();
    let config = watcher::Config::default().labels(MEMBER_LABEL);
    informer::spawn_with_error(Api::namespaced(hub, namespace), config, move |secrets, error| {
        let mut previous = std::mem::take(&mut parsed);
        let records = secrets.into_iter().map(|secret| {
            let key = (secret.name_any(), secret.resource_version());
            let record = previous.remove(&key).unwrap_or_else(|| read(secret));
            parsed.insert(key, record.clone());
            match error {
                Some(error) => Record { endpoint: Err(format!("cannot list Secrets: {error}")), ..record },
                None => record,
            }
        });
        registry.publish(JOINED_SOURCE, records.collect());
    })
}

fn read(secret: &DeserializeGuard<Secret>) -> Record {
    let mut labels = secret.labels().clone();
    let name = labels.remove(MEMBER_LABEL).unwrap_or_default();
    let access = access::read(secret.meta(), "viewer");
    Record {
        source: JOINED_SOURCE,
        alias_of: None,
        origin: format!("Secret {}/{}", secret.namespace().unwrap_or_default(), secret.name_any()),
        labels,
        created: secret.meta().creation_timestamp.as_ref().map(|time| time.0),
        endpoint: access.clone().and_then(|_| endpoint(secret, &name)),
        access: access.unwrap_or(access::NARROWEST),
        name: if name.is_empty() { secret.name_any() } else { name },
    }
}

fn endpoint(secret: &DeserializeGuard<Secret>, name: &str) -> Result<Endpoint, String> {
    if !is_dns_label(name) {
        return Err(format!("the label {MEMBER_LABEL} must be a DNS label, such as east-1"));
    }
    if let Some(format) = secret.annotations().get(FORMAT_ANNOTATION).filter(|format| *format != MEMBER_FORMAT) {
        return Err(format!("its {FORMAT_ANNOTATION} is {format:?}, and this kubefan reads {MEMBER_FORMAT:?}"));
    }
    // The decoder's error may quote the credential.
    let secret = secret.0.as_ref().map_err(|_| "it cannot be decoded")?;
    let data = secret.data.as_ref().and_then(|data| data.get(MEMBER_KUBECONFIG_KEY));
    let data = data.ok_or_else(|| format!("it has no key {MEMBER_KUBECONFIG_KEY:?}"))?;
    inline_endpoint(&data.0).map_err(|error| error.to_string())
}
