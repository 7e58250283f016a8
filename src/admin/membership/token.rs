//! An account's tokens. Each is bound to a Secret beside the account, so deleting the Secret revokes it.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::StatusCode;
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::{BoundObjectReference, TokenRequest, TokenRequestStatus};
use k8s_openapi::api::authorization::v1::ResourceAttributes;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::ResourceExt;
use kube::api::PostParams;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::account::{Account, TOKEN_TYPE, random_suffix};
use super::kubeconfig::token_kubeconfig;
use crate::admin::client::{ApiClient, ApiError, Changes, poll_until};
use crate::client::{Endpoint, Sensitive, kubeconfig};
use crate::terminal::warn;
use crate::workloads::fields::Fields;

const YEAR_SECONDS: i64 = 365 * 24 * 60 * 60;
const TOKEN_CONTROLLER_TIMEOUT: Duration = Duration::from_secs(10);
/// A new binding takes time to reach the authorizer of each of the member's API servers.
const RBAC_PROPAGATION_TIMEOUT: Duration = Duration::from_secs(10);
const OWNER_UID_ANNOTATION: &str = "kubernetes.io/service-account.uid";

pub struct Token {
    pub value: Sensitive,
    /// The name of that Secret.
    pub secret: String,
}

impl Token {
    /// `uid` is the ServiceAccount's.
    pub async fn issue(api: &ApiClient, changes: &mut Changes, account: &Account, uid: &str) -> anyhow::Result<Self> {
        let cluster = api.name();
        let secret = format!("{}-{}", account.name, random_suffix()?);
        let annotations = json!({"kubernetes.io/service-account.name": account.name, OWNER_UID_ANNOTATION: uid});
        let bound_secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": TOKEN_TYPE,
            "metadata": {
                "name": secret,
                "namespace": account.namespace,
                "labels": account.labels(),
                "annotations": annotations,
            },
        });
        let bound_secret = account.apply_one(api, changes, &bound_secret).await?;

        let granted = request_token(api, account, &secret, bound_secret.text("/metadata/uid")).await;
        let granted = granted.context("cannot get a token")?.with_context(|| format!("{cluster} issued no token"))?;
        let expiry = granted.expiration_timestamp.0;
        let issued = Self { value: Sensitive::new(granted.token), secret };
        if is_long_lived(expiry) {
            return Ok(issued);
        }

        let secrets = api.namespaced(&account.namespace);
        let is_filled = |secret: &Secret| !stored_token(secret).is_empty();
        let Some(filled) = poll_until(secrets, &issued.secret, TOKEN_CONTROLLER_TIMEOUT, is_filled).await? else {
            warn(format!(
                "{cluster} caps the lifetime of tokens and no controller issued a lasting one, so this token expires \
                 at {expiry}: run join again before then"
            ));
            return Ok(issued);
        };

        let long_lived = str::from_utf8(stored_token(&filled)).ok();
        let long_lived = long_lived.with_context(|| format!("{cluster}'s controller wrote an unreadable token"))?;
        Ok(Self { value: Sensitive::new(long_lived), ..issued })
    }

    /// Whether a stored token can be kept. Its Secret is checked too, since a cluster caches a successful
    /// authentication for some seconds after the token is revoked.
    pub async fn is_reusable(&self, endpoint: &Endpoint, secrets: &[Secret], uid: &str) -> anyhow::Result<bool> {
        let is_bound_secret = |secret: &Secret| {
            let owner = secret.annotations().get(OWNER_UID_ANNOTATION);
            secret.name_any() == self.secret && owner.is_some_and(|owner| owner == uid)
        };
        let Ok(with_token) = self.endpoint(endpoint) else { return Ok(false) };
        if !secrets.iter().any(is_bound_secret) || !with_token.credential_expiry().is_none_or(is_long_lived) {
            return Ok(false);
        }
        let response = ApiClient::new("the member", &with_token)?.get_path("/api").await;
        Ok(!response.is_err_and(|error| error.is(StatusCode::UNAUTHORIZED)))
    }

    /// Checks that the token has this right on `cluster`, with the same kubeconfig that is stored.
    pub async fn verify(&self, cluster: &str, endpoint: &Endpoint, right: ResourceAttributes) -> anyhow::Result<()> {
        let api = ApiClient::new(cluster, &self.endpoint(endpoint)?)?;
        let verb = right.verb.as_deref().unwrap_or_default();
        let resource = right.resource.as_deref().unwrap_or_default();

        let start = Instant::now();
        loop {
            match api.can_i(right.clone()).await {
                Ok(true) => return Ok(()),
                Ok(false) => {
                    ensure!(start.elapsed() < RBAC_PROPAGATION_TIMEOUT, "{cluster} does not let it {verb} {resource}")
                }
                Err(error) if error.is(StatusCode::UNAUTHORIZED) && start.elapsed() >= RBAC_PROPAGATION_TIMEOUT => {
                    bail!(
                        "{error}; if {} is a proxy with logins of its own, use the API server's own address",
                        endpoint.server
                    )
                }
                Err(error) if error.is(StatusCode::UNAUTHORIZED) => {}
                Err(error) => bail!(error),
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    fn endpoint(&self, member: &Endpoint) -> anyhow::Result<Endpoint> {
        Ok(kubeconfig::inline_endpoint(token_kubeconfig(member, &self.value).expose().as_bytes())?)
    }
}

async fn request_token(
    api: &ApiClient,
    account: &Account,
    secret: &str,
    secret_uid: &str,
) -> Result<Option<TokenRequestStatus>, ApiError> {
    let mut request = TokenRequest::default();
    request.spec.expiration_seconds = Some(10 * YEAR_SECONDS);
    request.spec.bound_object_ref = Some(BoundObjectReference {
        api_version: Some("v1".to_owned()),
        kind: Some("Secret".to_owned()),
        name: Some(secret.to_owned()),
        uid: Some(secret_uid.to_owned()),
    });

    let accounts = api.namespaced::<ServiceAccount>(&account.namespace);
    Ok(accounts.create_token_request(&account.name, &PostParams::default(), &request).await?.status)
}

/// Empty until the token controller has filled it in.
fn stored_token(secret: &Secret) -> &[u8] {
    secret.data.as_ref().and_then(|data| data.get("token")).map_or(&[], |token| &token.0)
}

fn is_long_lived(expiry: Timestamp) -> bool {
    expiry.as_second() - Timestamp::now().as_second() >= YEAR_SECONDS
}
