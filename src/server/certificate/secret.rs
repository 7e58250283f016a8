//! The certificate that replicas share through a Secret, and the caBundles that make the hub trust it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::StreamExt;
use jiff::Timestamp;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;

use super::renewal::Material;
use super::{Served, ServingCertificate, service_names};
use crate::api::names::{API_SERVICES, SERVICE, TLS_SECRET};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_secs(3);
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// Each lost race means that another replica has made a step, and there are few steps.
const MAX_RACES: usize = 10;

struct Keeper {
    namespace: String,
    secrets: Api<DynamicObject>,
    api_services: Api<DynamicObject>,
}

struct Outcome {
    served: Served,
    /// Why the hub may not trust it.
    unpublished: Option<anyhow::Error>,
}

pub(super) async fn start(hub: kube::Client, namespace: &str) -> anyhow::Result<Arc<ServingCertificate>> {
    let resource = |group, kind| ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
    let keeper = Keeper {
        namespace: namespace.to_owned(),
        secrets: Api::namespaced_with(hub.clone(), namespace, &resource("", "Secret")),
        api_services: Api::all_with(hub, &resource("apiregistration.k8s.io", "APIService")),
    };
    let certificate = ServingCertificate::new(keeper.settle().await?.served);
    tokio::spawn(keeper.keep(Arc::downgrade(&certificate)));
    Ok(certificate)
}

impl Keeper {
    async fn keep(self, certificate: Weak<ServingCertificate>) {
        let watched =
            API_SERVICES.map(|name| (&self.api_services, name)).into_iter().chain([(&self.secrets, TLS_SECRET)]);
        let watches = watched.map(|(api, name)| {
            let by_name = watcher::Config::default().fields(&format!("metadata.name={name}"));
            watcher(api.clone(), by_name).default_backoff().boxed()
        });
        // A watch only says when to look. Its failures show in `settle`, and the pause stands in for it.
        let mut changes = futures::stream::select_all(watches).ready_chunks(16);
        let mut last_problem = None;
        while let Some(certificate) = certificate.upgrade() {
            let problem = match self.settle().await {
                Ok(outcome) => {
                    certificate.serve(outcome.served);
                    outcome.unpublished
                }
                Err(error) => Some(error),
            };
            let problem = problem.map(|error| format!("{error:#}"));
            if let Some(error) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!(error, "cannot keep the serving certificate up to date; trying again");
            }
            let time_left = Duration::try_from(certificate.expiry().duration_since(Timestamp::now()));
            let pause = if problem.is_some() { RETRY_PAUSE } else { MAX_PAUSE.min(time_left.unwrap_or_default() / 10) };
            last_problem = problem;
            drop(certificate);
            // Without a floor, another controller that fights over caBundle would make us spin.
            tokio::time::sleep(MIN_PAUSE).await;
            let _ = tokio::time::timeout(pause, changes.next()).await;
        }
    }

    async fn settle(&self) -> anyhow::Result<Outcome> {
        for _ in 0..MAX_RACES {
            let step = tokio::time::timeout(REQUEST_TIMEOUT, self.step()).await;
            if let Some(outcome) = step.context("the hub did not answer about the serving certificate")?? {
                return Ok(outcome);
            }
        }
        bail!("something else keeps changing the Secret {}/{TLS_SECRET} or the APIServices", self.namespace)
    }

    /// `None` if another writer came first.
    async fn step(&self) -> anyhow::Result<Option<Outcome>> {
        // The APIServices are read before the Secret and written by compare-and-swap, so a replica that holds an old
        // Secret cannot put an old bundle back.
        let registered = self.registered().await;
        let location = format!("the Secret {}/{TLS_SECRET}", self.namespace);
        let secret = self.secrets.get_opt(TLS_SECRET).await.with_context(|| format!("cannot read {location}"))?;
        let mut secret = secret
            .with_context(|| format!("{location} does not exist; run `kubefan install`, or pass --tls-cert-file"))?;
        let mut material = read_material(&secret);
        let published = registered.as_ref().is_ok_and(|all| all.iter().all(|one| trusts(one, &material.bundle)));
        let mut unpublished = None;
        if let Some(next) = material.renewed(&service_names(&self.namespace), published, Timestamp::now())? {
            write_material(&mut secret, &next);
            match swap(&self.secrets, TLS_SECRET, &secret).await.with_context(|| format!("cannot update {location}")) {
                Ok(true) => material = next,
                Ok(false) => return Ok(None),
                // A renewal that is merely due is no reason not to serve.
                Err(error) if material.certificate == next.certificate || is_unexpired(&material) => {
                    unpublished = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        match self.publish(registered, &material.bundle).await {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(error) => unpublished = Some(error),
        }
        Ok(Some(Outcome {
            served: Served::new(material.certificate.as_bytes(), material.key.as_bytes())?,
            unpublished,
        }))
    }

    /// Those of our two APIServices that exist and lead to this namespace's Service.
    async fn registered(&self) -> anyhow::Result<Vec<DynamicObject>> {
        let mut registered = Vec::new();
        for name in API_SERVICES {
            let found = self.api_services.get_opt(name).await;
            registered.extend(found.with_context(|| format!("cannot read the APIService {name}"))?.filter(|found| {
                let service = &found.data["spec"]["service"];
                service["name"] == SERVICE && service["namespace"] == self.namespace
            }));
        }
        Ok(registered)
    }

    async fn publish(&self, registered: anyhow::Result<Vec<DynamicObject>>, bundle: &str) -> anyhow::Result<bool> {
        for mut api_service in registered?.into_iter().filter(|api_service| !trusts(api_service, bundle)) {
            api_service.data["spec"]["caBundle"] = json!(STANDARD.encode(bundle));
            api_service.data["spec"]["insecureSkipTLSVerify"] = json!(false);
            let name = api_service.metadata.name.as_deref().unwrap_or_default();
            let swapped = swap(&self.api_services, name, &api_service).await;
            if !swapped.with_context(|| format!("cannot update the APIService {name}"))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn is_unexpired(material: &Material) -> bool {
    Served::new(material.certificate.as_bytes(), material.key.as_bytes()).is_ok_and(|old| old.expiry > Timestamp::now())
}

/// Whether the object was still as it had been read.
async fn swap(api: &Api<DynamicObject>, name: &str, object: &DynamicObject) -> kube::Result<bool> {
    let params = PostParams { field_manager: Some("kubefan-server".to_owned()), ..PostParams::default() };
    match api.replace(name, &params, object).await {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => Ok(false),
        Err(error) => Err(error),
    }
}

fn trusts(api_service: &DynamicObject, bundle: &str) -> bool {
    api_service.data["spec"]["caBundle"] == STANDARD.encode(bundle)
}

fn read_material(secret: &DynamicObject) -> Material {
    let text = |key| {
        let bytes = secret.data["data"][key].as_str().and_then(|encoded| STANDARD.decode(encoded).ok());
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
    };
    Material {
        bundle: text("ca.crt"),
        authority_key: text("ca.key"),
        certificate: text("tls.crt"),
        key: text("tls.key"),
    }
}

fn write_material(secret: &mut DynamicObject, material: &Material) {
    let Material { bundle, authority_key, certificate, key } = material;
    for (name, pem) in [("ca.crt", bundle), ("ca.key", authority_key), ("tls.crt", certificate), ("tls.key", key)] {
        secret.data["data"][name] = json!(STANDARD.encode(pem));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::certificate::issue::{new_authority, new_serving};

    #[test]
    fn the_stored_format_opens_and_is_what_we_write() {
        let (names, now) = (service_names("kubefan-system"), Timestamp::now());
        let authority = new_authority(now).unwrap();
        let serving = new_serving(&authority, &names, now).unwrap();
        let stored = include_str!("../../../tests/fixtures/certificate-secret.yaml")
            .replace("AUTHORITY_CERTIFICATES", &STANDARD.encode(&authority.certificate))
            .replace("AUTHORITY_KEY", &STANDARD.encode(&authority.key))
            .replace("SERVING_CERTIFICATE", &STANDARD.encode(&serving.certificate))
            .replace("SERVING_KEY", &STANDARD.encode(&serving.key));
        let stored: DynamicObject = serde_json::from_value(serde_saphyr::from_str(&stored).unwrap()).unwrap();

        let material = read_material(&stored);
        assert_eq!(material.certificate, serving.certificate);
        assert!(material.renewed(&names, true, now).unwrap().is_none());

        let mut written = stored.clone().data(json!({ "type": "Opaque" }));
        write_material(&mut written, &material);
        assert_eq!(written.data, stored.data);
    }
}
