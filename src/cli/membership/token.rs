//! An account's tokens. Each lives only as long as a Secret on the member, so that deleting the Secret revokes it.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::account::Account;
use super::record;
use super::rights::Access;
use crate::cli::api::{Api, text};
use crate::cli::changes::Changes;
use crate::cli::terminal::warn;
use crate::client::kubeconfig;
use crate::client::{Endpoint, Sensitive};

const YEAR_SECONDS: i64 = 365 * 24 * 60 * 60;
const CONTROLLER_PATIENCE: Duration = Duration::from_secs(10);
/// An authorizer learns of a new binding through a watch, on each of the member's API servers.
const RBAC_PATIENCE: Duration = Duration::from_secs(10);
const OWNER_UID_ANNOTATION: &str = "kubernetes.io/service-account.uid";

pub struct Token {
    pub value: Sensitive,
    /// The name of the Secret on the member.
    pub secret: String,
}

impl Token {
    pub async fn issue(member: &Api, changes: &mut Changes<'_>, account: &Account, uid: &str) -> anyhow::Result<Self> {
        let mut random = [0; 4];
        aws_lc_rs::rand::fill(&mut random).map_err(|_| anyhow!("the system gives no random numbers"))?;
        let secret = format!("{}-{:08x}", account.name, u32::from_be_bytes(random));
        let annotations = json!({"kubernetes.io/service-account.name": account.name, OWNER_UID_ANNOTATION: uid});
        let anchor = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/service-account-token",
            "metadata": {
                "name": secret,
                "namespace": account.namespace,
                "labels": account.labels(),
                "annotations": annotations,
            },
        });
        let (anchor, _) = changes.apply(&anchor).await?;
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {
                "expirationSeconds": 10 * YEAR_SECONDS,
                "boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": secret, "uid": anchor["metadata"]["uid"]},
            },
        });
        let grant =
            member.create(&format!("{}/token", account.path()), &request).await.context("cannot get a token")?;
        let granted = Self { value: Sensitive::new(text(&grant, "/status/token")), secret };
        let expiry: Timestamp =
            text(&grant, "/status/expirationTimestamp").parse().context("the member's token has no expiry")?;
        if is_distant(expiry) {
            return Ok(granted);
        }

        let is_filled = |secret: &Value| !text(secret, "/data/token").is_empty();
        let path = account.secret_path(&granted.secret);
        let Some(filled) = member.await_object(&path, CONTROLLER_PATIENCE, is_filled).await? else {
            warn(format!(
                "the member caps the lifetime of tokens and no controller issued a lasting one, so this token expires \
                 at {expiry}: run join again before then"
            ));
            return Ok(granted);
        };
        let lasting = BASE64.decode(text(&filled, "/data/token")).ok().and_then(|it| String::from_utf8(it).ok());
        let lasting = lasting.context("the member's controller wrote an unreadable token")?;
        Ok(Self { value: Sensitive::new(lasting), ..granted })
    }

    /// Whether a stored token can stay. The member remembers good tokens for some seconds after their revocation, so
    /// its Secret is looked at too.
    pub async fn is_sound(&self, endpoint: &Endpoint, secrets: &[Value], uid: &str) -> anyhow::Result<bool> {
        let anchors = |secret: &Value| {
            secret["metadata"]["name"] == self.secret && secret["metadata"]["annotations"][OWNER_UID_ANNOTATION] == uid
        };
        let Ok(own) = self.endpoint(endpoint) else { return Ok(false) };
        if !secrets.iter().any(anchors) || !own.credential_expiry().is_none_or(is_distant) {
            return Ok(false);
        }
        let answer = Api::new("the member", &own)?.get("/api").await;
        Ok(!answer.is_err_and(|error| error.is(StatusCode::UNAUTHORIZED)))
    }

    /// Uses the very kubeconfig that the server will read.
    pub async fn prove(&self, endpoint: &Endpoint, access: Access) -> anyhow::Result<()> {
        let member = Api::new("the member", &self.endpoint(endpoint)?)?;
        let (verb, resource) = match access {
            Access::Viewer => ("list", "namespaces"),
            Access::Impersonate => ("impersonate", "users"),
        };
        let start = Instant::now();
        loop {
            match member.allows(json!({"verb": verb, "resource": resource})).await {
                Ok(true) => return Ok(()),
                Ok(false) => ensure!(start.elapsed() < RBAC_PATIENCE, "the member does not let it {verb} {resource}"),
                Err(error) if error.is(StatusCode::UNAUTHORIZED) && start.elapsed() >= RBAC_PATIENCE => bail!(
                    "{error}; if {} is a proxy with logins of its own, use the API server's own address",
                    endpoint.server
                ),
                Err(error) if error.is(StatusCode::UNAUTHORIZED) => {}
                Err(error) => bail!(error),
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    fn endpoint(&self, member: &Endpoint) -> anyhow::Result<Endpoint> {
        Ok(kubeconfig::inline_endpoint(record::kubeconfig(member, &self.value).expose().as_bytes())?)
    }
}

fn is_distant(expiry: Timestamp) -> bool {
    expiry.as_second() - Timestamp::now().as_second() >= YEAR_SECONDS
}
