//! An account's tokens. Each is bound to a Secret beside the account, so deleting the Secret revokes it.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::account::{Account, TOKEN_TYPE, random_suffix};
use super::kubeconfig::token_kubeconfig;
use crate::admin::client::{ApiClient, Changes, text};
use crate::client::{Endpoint, Sensitive, kubeconfig};
use crate::terminal::warn;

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
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {
                "expirationSeconds": 10 * YEAR_SECONDS,
                "boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": secret, "uid": bound_secret["metadata"]["uid"]},
            },
        });
        let response =
            api.create(&format!("{}/token", account.path()), &request).await.context("cannot get a token")?;
        let issued = Self { value: Sensitive::new(text(&response, "/status/token")), secret };
        let expiry: Timestamp = text(&response, "/status/expirationTimestamp")
            .parse()
            .with_context(|| format!("{cluster}'s token has no expiry"))?;
        if is_long_lived(expiry) {
            return Ok(issued);
        }

        let is_filled = |secret: &Value| !text(secret, "/data/token").is_empty();
        let path = account.secret_path(&issued.secret);
        let Some(filled) = api.poll_until(&path, TOKEN_CONTROLLER_TIMEOUT, is_filled).await? else {
            warn(format!(
                "{cluster} caps the lifetime of tokens and no controller issued a lasting one, so this token expires \
                 at {expiry}: run join again before then"
            ));
            return Ok(issued);
        };
        let long_lived = BASE64.decode(text(&filled, "/data/token")).ok().and_then(|it| String::from_utf8(it).ok());
        let long_lived = long_lived.with_context(|| format!("{cluster}'s controller wrote an unreadable token"))?;
        Ok(Self { value: Sensitive::new(long_lived), ..issued })
    }

    /// Whether a stored token can be kept. Its Secret is checked too, since a cluster caches a successful
    /// authentication for some seconds after the token is revoked.
    pub async fn is_reusable(&self, endpoint: &Endpoint, secrets: &[Value], uid: &str) -> anyhow::Result<bool> {
        let is_bound_secret = |secret: &Value| {
            secret["metadata"]["name"] == self.secret && secret["metadata"]["annotations"][OWNER_UID_ANNOTATION] == uid
        };
        let Ok(with_token) = self.endpoint(endpoint) else { return Ok(false) };
        if !secrets.iter().any(is_bound_secret) || !with_token.credential_expiry().is_none_or(is_long_lived) {
            return Ok(false);
        }
        let response = ApiClient::new("the member", &with_token)?.get("/api").await;
        Ok(!response.is_err_and(|error| error.is(StatusCode::UNAUTHORIZED)))
    }

    /// Checks that the token has this right on `cluster`, with the same kubeconfig that is stored.
    pub async fn verify(&self, cluster: &str, endpoint: &Endpoint, right: Value) -> anyhow::Result<()> {
        let api = ApiClient::new(cluster, &self.endpoint(endpoint)?)?;
        let verb = text(&right, "/verb");
        let resource = text(&right, "/resource");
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

fn is_long_lived(expiry: Timestamp) -> bool {
    expiry.as_second() - Timestamp::now().as_second() >= YEAR_SECONDS
}
