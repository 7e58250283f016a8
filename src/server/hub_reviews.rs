//! TokenReviews and SubjectAccessReviews on the hub, cached briefly.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Body;
use http::{Request, header};
use moka::future::Cache;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::api::accept::JSON;
use crate::api::error::AuthorizationError;
use crate::api::interval::Interval;
use crate::api::review::AccessSpec;
use crate::api::user::UserInfo;
use crate::client::{RequestClass, Transport};
use crate::members::{ResponseBody, check_success};

/// How long a decision of the hub is used.
pub const REVIEW_LIFETIME: Interval = Interval::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CACHED: u64 = 50_000;
const MAX_AT_ONCE: usize = 48;
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// Keys are digests: they hold no token, and a long name costs no more than a short one.
type Key = [u8; 32];

pub struct HubReviews {
    hub: Transport,
    tokens: Cache<Key, Option<Arc<UserInfo>>>,
    decisions: Cache<Key, bool>,
    /// Separate, so that a flood of bad tokens cannot hold up the callers who are known.
    token_permits: Semaphore,
    decision_permits: Semaphore,
}

impl HubReviews {
    pub fn new(hub: Transport) -> Self {
        Self {
            hub,
            tokens: Cache::builder().time_to_live(REVIEW_LIFETIME.get()).max_capacity(MAX_CACHED).build(),
            decisions: Cache::builder().time_to_live(REVIEW_LIFETIME.get()).max_capacity(MAX_CACHED).build(),
            token_permits: Semaphore::new(MAX_AT_ONCE),
            decision_permits: Semaphore::new(MAX_AT_ONCE),
        }
    }

    pub(super) async fn authenticate(&self, token: &str) -> Result<Option<Arc<UserInfo>>, AuthorizationError> {
        let review = async {
            let spec = json!({"token": token});
            let mut status =
                Box::pin(self.create(&self.token_permits, "authentication.k8s.io/v1/tokenreviews", spec)).await?;
            let is_known = status["authenticated"] == true;
            let user = status.get_mut("user").filter(|_| is_known).map(Value::take);
            let user = user
                .and_then(|user| serde_json::from_value::<UserInfo>(user).ok())
                .filter(|user| !user.name.is_empty());
            Ok(user.map(|user| {
                Arc::new(UserInfo {
                    uid: user.uid,
                    extra: user.extra,
                    ..UserInfo::authenticated(user.name, user.groups)
                })
            }))
        };
        self.tokens.try_get_with(key(token.as_bytes()), review).await.map_err(Arc::unwrap_or_clone)
    }

    pub(super) async fn allows(&self, user: &UserInfo, access: &AccessSpec) -> Result<bool, AuthorizationError> {
        let review = async {
            let mut spec = json!(access);
            spec["user"] = json!(user.name);
            spec["uid"] = json!(user.uid);
            spec["groups"] = json!(user.groups);
            spec["extra"] = json!(user.extra);
            let status =
                Box::pin(self.create(&self.decision_permits, "authorization.k8s.io/v1/subjectaccessreviews", spec))
                    .await?;
            Ok(status["allowed"] == true)
        };
        let request = serde_json::to_vec(&(user, access)).map_err(|_| AuthorizationError::ReviewFailed)?;
        self.decisions.try_get_with(key(&request), review).await.map_err(Arc::unwrap_or_clone)
    }

    /// Returns the review's status.
    async fn create(&self, permits: &Semaphore, resource: &str, spec: Value) -> Result<Value, AuthorizationError> {
        let exchange = async {
            let _permit = permits.acquire().await;
            let request = Request::post(format!("/apis/{resource}")).header(header::CONTENT_TYPE, JSON);
            let request = request.body(Body::from(json!({"spec": spec}).to_string()))?;
            let body =
                ResponseBody::new(check_success(self.hub.send(request, RequestClass::Regular).await?, TIMEOUT).await?);
            let mut review: serde_json::Map<String, Value> =
                serde_json::from_slice(&body.read_to_end(MAX_ANSWER_BYTES, TIMEOUT).await?)?;
            anyhow::Ok(review.remove("status").unwrap_or_default())
        };

        tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(|late| Err(late.into())).map_err(|error| {
            tracing::warn!(resource, %error, "the hub did not answer a review");
            AuthorizationError::ReviewFailed
        })
    }
}

fn key(bytes: &[u8]) -> Key {
    let digest = digest(&SHA256, bytes);
    std::array::from_fn(|index| digest.as_ref()[index])
}
