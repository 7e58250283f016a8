//! Tells users who they are and what they may do, as kubefan would decide it.

mod access;
mod rules;
mod scope;

use axum::body::Body;
use http::{Method, StatusCode};
use serde_json::{Value, json};

pub use self::scope::ReviewScope;
use crate::api::discovery::self_reviews::{ACCESS_REVIEW, RULES_REVIEW, SELF_REVIEWS, USER_REVIEW};
use crate::api::request_info::RequestInfo;
use crate::api::review::{self, AccessReview, RulesReview};
use crate::members::Access;
use crate::server::error::ServerError;
use crate::server::request_body;
use crate::server::response::{self, ServerResult};

#[derive(Clone, Copy)]
pub enum ReviewKind {
    Access,
    Rules,
    User,
}

impl ReviewKind {
    pub fn of(info: &RequestInfo) -> Option<Self> {
        let ["apis", group, version, resource] = *info.path.segments().as_slice() else { return None };
        let listed = SELF_REVIEWS.resource(group, version, resource).filter(|_| info.method == Method::POST)?;
        Some(match listed.response_kind.kind.as_str() {
            ACCESS_REVIEW => Self::Access,
            RULES_REVIEW => Self::Rules,
            _ => Self::User,
        })
    }
}

pub async fn serve(scope: &ReviewScope<'_>, kind: ReviewKind, info: &RequestInfo, body: Body) -> ServerResult {
    let body = request_body::read(body).await?;
    let media_type = info.media_type();
    let mut review = match kind {
        ReviewKind::Access => {
            let spec = review::decode::<AccessReview>(media_type, &body)?.spec.unwrap_or_default();
            json!({"kind": ACCESS_REVIEW, "spec": spec, "status": access::review(scope, spec.clone()).await?})
        }
        ReviewKind::Rules => {
            let spec = review::decode::<RulesReview>(media_type, &body)?.spec.unwrap_or_default();
            json!({"kind": RULES_REVIEW, "spec": spec, "status": scope.rules(&spec.namespace).await?})
        }
        ReviewKind::User => json!({"kind": USER_REVIEW, "status": review_user(scope, info).await?}),
    };

    review["apiVersion"] = json!(info.resource.as_ref().map(|path| path.api_version()));
    review["metadata"] = json!({});
    let mut response = response::json(&review);
    *response.status_mut() = StatusCode::CREATED;
    Ok(response)
}

async fn review_user(scope: &ReviewScope<'_>, info: &RequestInfo) -> Result<Value, ServerError> {
    match scope.members {
        [member] if !scope.is_fleet && !matches!(member.record.access, Access::Viewer { .. }) => {
            let status =
                member.client.self_review(&scope.user.info, &info.path.to_string(), json!({}), scope.timeout).await;
            status.map_err(|error| ServerError::in_cluster(member.name(), error))
        }
        _ => Ok(json!({"userInfo": scope.user.info})),
    }
}
