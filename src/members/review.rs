//! Asks a member what its own RBAC allows a user.

use std::time::Duration;

use serde_json::{Value, json};

use super::client::MemberClient;
use super::error::MemberError;
use crate::api::review::AccessSpec;
use crate::api::user::UserInfo;

const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const MAX_REVIEW_BYTES: usize = 4 << 20;

impl MemberClient {
    pub async fn allows(&self, user: &UserInfo, access: &AccessSpec, timeout: Duration) -> Result<bool, MemberError> {
        Ok(self.self_review(user, ACCESS_REVIEWS, json!({"spec": access}), timeout).await?["allowed"] == true)
    }

    /// Creates the review at `path`, and returns its status.
    pub async fn self_review(
        &self,
        user: &UserInfo,
        path: &str,
        review: Value,
        timeout: Duration,
    ) -> Result<Value, MemberError> {
        let body = self.post_json(user, path, review.to_string(), timeout).await?;
        let review: Option<Value> = serde_json::from_slice(&body.read_to_end(MAX_REVIEW_BYTES, timeout).await?).ok();
        let status = review.and_then(|mut review| review.get_mut("status").map(Value::take)).filter(Value::is_object);
        status.ok_or_else(|| MemberError::bad_response("its answer is not a review"))
    }
}
