//! Questions to the hub about callers, whose answers are remembered briefly.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Body;
use http::{Request, header};
use moka::future::Cache;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::api::accept::JSON;
use crate::api::review::AccessSpec;
use crate::api::status::Status;
use crate::client::{RequestClass, Transport};
use crate::members::{Caller, Reader};

const LIFETIME: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REMEMBERED: u64 = 50_000;
const MAX_AT_ONCE: usize = 48;
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// Keys are digests: they hold no token, and a long name costs no more than a short one.
type Key = [u8; 32];

pub struct Reviews {
    hub: Transport,
    tokens: Cache<Key, Option<Arc<Caller>>>,
    decisions: Cache<Key, bool>,
    /// Apart, so that a flood of bad tokens cannot hold up the callers who are known.
    token_turns: Semaphore,
    decision_turns: Semaphore,
}

impl Reviews {
    pub fn new(hub: Transport) -> Self {
        Self {
            hub,
            tokens: Cache::builder().time_to_live(LIFETIME).max_capacity(MAX_REMEMBERED).build(),
            decisions: Cache::builder().time_to_live(LIFETIME).max_capacity(MAX_REMEMBERED).build(),
            token_turns: Semaphore::new(MAX_AT_ONCE),
            decision_turns: Semaphore::new(MAX_AT_ONCE),
        }
    }

    pub(super) async fn token(&self, token: &str) -> Result<Option<Arc<Caller>>, Status> {
        let review = async {
            let spec = json!({"token": token});
            let mut status =
                Box::pin(self.ask(&self.token_turns, "authentication.k8s.io/v1/tokenreviews", spec)).await?;
            let is_known = status["authenticated"] == true;
            let user = status.get_mut("user").filter(|_| is_known).map(Value::take);
            let user =
                user.and_then(|user| serde_json::from_value::<Caller>(user).ok()).filter(|user| !user.name.is_empty());
            Ok(user.map(|user| {
                Arc::new(Caller { uid: user.uid, extra: user.extra, ..Caller::authenticated(user.name, user.groups) })
            }))
        };
        self.tokens.try_get_with(key(token.as_bytes()), review).await.map_err(Arc::unwrap_or_clone)
    }

    pub(super) async fn allows(&self, caller: &Caller, access: &AccessSpec) -> Result<bool, Status> {
        let review = async {
            let mut spec = json!(access);
            (spec["user"], spec["uid"]) = (json!(caller.name), json!(caller.uid));
            (spec["groups"], spec["extra"]) = (json!(caller.groups), json!(caller.extra));
            let status =
                Box::pin(self.ask(&self.decision_turns, "authorization.k8s.io/v1/subjectaccessreviews", spec)).await?;
            Ok(status["allowed"] == true)
        };
        let question = serde_json::to_vec(&(caller, access)).map_err(|error| Status::unavailable(error.to_string()))?;
        self.decisions.try_get_with(key(&question), review).await.map_err(Arc::unwrap_or_clone)
    }

    /// Returns the review's status.
    async fn ask(&self, turns: &Semaphore, resource: &str, spec: Value) -> Result<Value, Status> {
        let exchange = async {
            let _turn = turns.acquire().await;
            let request = Request::post(format!("/apis/{resource}")).header(header::CONTENT_TYPE, JSON);
            let request = request.body(Body::from(json!({"spec": spec}).to_string()))?;
            let reader = Reader::of_success(self.hub.send(request, RequestClass::Regular).await?, PATIENCE).await?;
            let mut review: serde_json::Map<String, Value> =
                serde_json::from_slice(&reader.whole(MAX_ANSWER_BYTES, PATIENCE).await?)?;
            anyhow::Ok(review.remove("status").unwrap_or_default())
        };
        tokio::time::timeout(PATIENCE, exchange).await.unwrap_or_else(|late| Err(late.into())).map_err(|error| {
            tracing::warn!(resource, %error, "the hub did not answer a review");
            Status::unavailable("the hub cannot say just now who may do what, so the request is refused: try again")
        })
    }
}

fn key(bytes: &[u8]) -> Key {
    let digest = digest(&SHA256, bytes);
    std::array::from_fn(|index| digest.as_ref()[index])
}
