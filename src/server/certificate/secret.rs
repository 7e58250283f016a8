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

use super::issue::service_names;
use super::renewal::SecretData;
use super::serving::{LoadedCertificate, ServingCertificate};
use crate::api::names::{API_SERVICES, SERVICE, TLS_SECRET};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_DELAY: Duration = Duration::from_secs(3);
const MIN_RECONCILE_INTERVAL: Duration = Duration::from_millis(250);
const RESYNC_PERIOD: Duration = Duration::from_secs(60);
/// Each conflict means that another replica has made progress, and a renewal takes only a few writes.
const MAX_CONFLICTS: usize = 10;

struct Controller {
    namespace: String,
    secrets: Api<DynamicObject>,
    api_services: Api<DynamicObject>,
}

struct Reconciled {
    loaded: LoadedCertificate,
    /// A failed write to the Secret or an APIService. The certificate is served regardless.
    write_error: Option<anyhow::Error>,
}

impl ServingCertificate {
    /// Shares a CA and a certificate with the other replicas, and keeps the APIServices' caBundle up to date.
    pub async fn from_secret(hub: kube::Client, namespace: &str) -> anyhow::Result<Arc<Self>> {
        let resource = |group, kind| ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        let controller = Controller {
            namespace: namespace.to_owned(),
            secrets: Api::namespaced_with(hub.clone(), namespace, &resource("", "Secret")),
            api_services: Api::all_with(hub, &resource("apiregistration.k8s.io", "APIService")),
        };
        let certificate = Self::new(controller.reconcile().await?.loaded);
        tokio::spawn(controller.run(Arc::downgrade(&certificate)));
        Ok(certificate)
    }
}

impl Controller {
    async fn run(self, certificate: Weak<ServingCertificate>) {
        let watched =
            API_SERVICES.map(|name| (&self.api_services, name)).into_iter().chain([(&self.secrets, TLS_SECRET)]);
        let watches = watched.map(|(api, name)| {
            let by_name = watcher::Config::default().fields(&format!("metadata.name={name}"));
            watcher(api.clone(), by_name).default_backoff().boxed()
        });

        // The watches only trigger `reconcile`. If they fail, it still runs after each delay and reports the error.
        let mut changes = futures::stream::select_all(watches).ready_chunks(16);
        let mut last_problem = None;
        while let Some(certificate) = certificate.upgrade() {
            let problem = match self.reconcile().await {
                Ok(reconciled) => {
                    certificate.replace(reconciled.loaded);
                    reconciled.write_error
                }
                Err(error) => Some(error),
            };

            let problem = problem.map(|error| format!("{error:#}"));
            if let Some(error) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!(error, "cannot keep the serving certificate up to date; trying again");
            }

            let time_left = Duration::try_from(certificate.expiry().duration_since(Timestamp::now()));
            let delay =
                if problem.is_some() { RETRY_DELAY } else { RESYNC_PERIOD.min(time_left.unwrap_or_default() / 10) };
            last_problem = problem;
            drop(certificate);
            // Prevents a busy loop if another controller keeps overwriting caBundle.
            tokio::time::sleep(MIN_RECONCILE_INTERVAL).await;
            let _ = tokio::time::timeout(delay, changes.next()).await;
        }
    }

    async fn reconcile(&self) -> anyhow::Result<Reconciled> {
        for _ in 0..MAX_CONFLICTS {
            let attempt = tokio::time::timeout(REQUEST_TIMEOUT, self.try_reconcile()).await;
            if let Some(reconciled) = attempt.context("the hub did not answer about the serving certificate")?? {
                return Ok(reconciled);
            }
        }
        bail!("something else keeps changing the Secret {}/{TLS_SECRET} or the APIServices", self.namespace)
    }

    /// `None` after a conflict with another writer.
    async fn try_reconcile(&self) -> anyhow::Result<Option<Reconciled>> {
        // The APIServices are read before the Secret and written by compare-and-swap, so a replica that holds an old
        // Secret cannot put an old bundle back.
        let registered = self.own_api_services().await;
        let location = format!("the Secret {}/{TLS_SECRET}", self.namespace);
        let secret = self.secrets.get_opt(TLS_SECRET).await.with_context(|| format!("cannot read {location}"))?;
        let mut secret = secret
            .with_context(|| format!("{location} does not exist; run `kubefan install`, or pass --tls-cert-file"))?;
        let mut data = read_data(&secret);
        let published = registered.as_ref().is_ok_and(|all| all.iter().all(|one| has_ca_bundle(one, &data.bundle)));
        let mut write_error = None;
        if let Some(next) = data.renewed(&service_names(&self.namespace), published, Timestamp::now())? {
            write_data(&mut secret, &next);
            match compare_and_swap(&self.secrets, TLS_SECRET, &secret)
                .await
                .with_context(|| format!("cannot update {location}"))
            {
                Ok(true) => data = next,
                Ok(false) => return Ok(None),
                // The current certificate is still usable, so a failed renewal is not fatal.
                Err(error) if data.certificate == next.certificate || is_unexpired(&data) => {
                    write_error = Some(error);
                }
                Err(error) => return Err(error),
            }
        }

        match self.update_ca_bundles(registered, &data.bundle).await {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(error) => write_error = Some(error),
        }
        Ok(Some(Reconciled {
            loaded: LoadedCertificate::new(data.certificate.as_bytes(), data.key.as_bytes())?,
            write_error,
        }))
    }

    /// The APIServices of kubefan that exist and point to this namespace's Service.
    async fn own_api_services(&self) -> anyhow::Result<Vec<DynamicObject>> {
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

    async fn update_ca_bundles(
        &self,
        registered: anyhow::Result<Vec<DynamicObject>>,
        bundle: &str,
    ) -> anyhow::Result<bool> {
        for mut api_service in registered?.into_iter().filter(|api_service| !has_ca_bundle(api_service, bundle)) {
            api_service.data["spec"]["caBundle"] = json!(STANDARD.encode(bundle));
            api_service.data["spec"]["insecureSkipTLSVerify"] = json!(false);
            let name = api_service.metadata.name.as_deref().unwrap_or_default();
            let swapped = compare_and_swap(&self.api_services, name, &api_service).await;
            if !swapped.with_context(|| format!("cannot update the APIService {name}"))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn is_unexpired(data: &SecretData) -> bool {
    LoadedCertificate::new(data.certificate.as_bytes(), data.key.as_bytes())
        .is_ok_and(|old| old.expiry > Timestamp::now())
}

/// Returns `false` if the object has changed or been deleted since it was read.
async fn compare_and_swap(api: &Api<DynamicObject>, name: &str, object: &DynamicObject) -> kube::Result<bool> {
    let params = PostParams { field_manager: Some("kubefan-server".to_owned()), ..PostParams::default() };
    match api.replace(name, &params, object).await {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => Ok(false),
        Err(error) => Err(error),
    }
}

fn has_ca_bundle(api_service: &DynamicObject, bundle: &str) -> bool {
    api_service.data["spec"]["caBundle"] == STANDARD.encode(bundle)
}

fn read_data(secret: &DynamicObject) -> SecretData {
    let text = |key| {
        let bytes = secret.data["data"][key].as_str().and_then(|encoded| STANDARD.decode(encoded).ok());
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
    };
    SecretData {
        bundle: text("ca.crt"),
        authority_key: text("ca.key"),
        certificate: text("tls.crt"),
        key: text("tls.key"),
    }
}

fn write_data(secret: &mut DynamicObject, data: &SecretData) {
    let SecretData { bundle, authority_key, certificate, key } = data;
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
        let names = service_names("kubefan-system");
        let now = Timestamp::now();
        let authority = new_authority(now).unwrap();
        let serving = new_serving(&authority, &names, now).unwrap();
        let stored = include_str!("../../../tests/fixtures/certificate-secret.yaml")
            .replace("AUTHORITY_CERTIFICATES", &STANDARD.encode(&authority.certificate))
            .replace("AUTHORITY_KEY", &STANDARD.encode(&authority.key))
            .replace("SERVING_CERTIFICATE", &STANDARD.encode(&serving.certificate))
            .replace("SERVING_KEY", &STANDARD.encode(&serving.key));
        let stored: DynamicObject = serde_json::from_value(serde_saphyr::from_str(&stored).unwrap()).unwrap();

        let data = read_data(&stored);
        assert_eq!(data.certificate, serving.certificate);
        assert!(data.renewed(&names, true, now).unwrap().is_none());

        let mut written = stored.clone().data(json!({ "type": "Opaque" }));
        write_data(&mut written, &data);
        assert_eq!(written.data, stored.data);
    }
}
