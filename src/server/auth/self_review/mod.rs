//! Tells callers who they are and what they may do, as kubefan would decide it.

mod rules;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::{StreamExt, stream};
use http::{Method, StatusCode, header};
use serde_json::{Value, json};

use super::pass::{REVIEWS_AT_ONCE, on_cluster};
use super::{Action, Pass};
use crate::api::body;
use crate::api::reply::{self, Reply};
use crate::api::request_info::Call;
use crate::api::review::{self, AccessReview, AccessSpec, RulesReview};
use crate::api::status::Status;
use crate::api::verbs::is_readable_subresource;
use crate::members::{Access, Member};

const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const MAX_ANSWER_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub enum Question {
    Access,
    Rules,
    User,
}

/// The members behind the door at which the question is asked.
pub struct Scope<'a> {
    pub pass: &'a Pass,
    pub members: &'a [Arc<Member>],
    pub is_fleet: bool,
    pub patience: Duration,
}

impl Question {
    pub fn of(call: &Call) -> Option<Self> {
        match call.path.segments().as_slice() {
            _ if call.method != Method::POST => None,
            ["apis", "authorization.k8s.io", "v1", "selfsubjectaccessreviews"] => Some(Self::Access),
            ["apis", "authorization.k8s.io", "v1", "selfsubjectrulesreviews"] => Some(Self::Rules),
            ["apis", "authentication.k8s.io", "v1" | "v1beta1" | "v1alpha1", "selfsubjectreviews"] => Some(Self::User),
            _ => None,
        }
    }
}

impl Scope<'_> {
    pub async fn answer(&self, question: Question, call: &Call, body: Body) -> Reply {
        let body = body::read(body).await?;
        let content_type =
            call.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let mut review = match question {
            Question::Access => {
                let spec = review::decode::<AccessReview>(content_type, &body)?.spec.unwrap_or_default();
                json!({"kind": "SelfSubjectAccessReview", "spec": spec, "status": self.access(spec.clone()).await?})
            }
            Question::Rules => {
                let spec = review::decode::<RulesReview>(content_type, &body)?.spec.unwrap_or_default();
                json!({"kind": "SelfSubjectRulesReview", "spec": spec, "status": self.rules(&spec.namespace).await?})
            }
            Question::User => json!({"kind": "SelfSubjectReview", "status": self.user(call).await?}),
        };
        review["apiVersion"] = json!(call.resource.as_ref().map(|path| path.api_version()));
        review["metadata"] = json!({});
        let mut response = reply::json(&review);
        *response.status_mut() = StatusCode::CREATED;
        Ok(response)
    }

    /// What any one member allows is allowed, since a list then gives that member's share.
    async fn access(&self, mut access: AccessSpec) -> Result<Value, Status> {
        if access.resource_attributes.is_some() == access.non_resource_attributes.is_some() {
            let message = "an access review needs either resourceAttributes or nonResourceAttributes";
            return Err(Status::new(StatusCode::UNPROCESSABLE_ENTITY, message));
        }
        let mut members = self.members.to_vec();
        if let Some(asked) = &mut access.resource_attributes {
            self.narrow(&mut asked.namespace, &mut members);
            self.narrow(&mut asked.name, &mut members);
        }
        let action = &Action { access, is_upgrade: false };
        let is_offered = action
            .access
            .resource_attributes
            .as_ref()
            .is_none_or(|it| is_readable_subresource(&it.group, &it.resource, &it.subresource));
        if self.is_fleet && !(is_offered && action.grants().is_empty()) {
            return Ok(json!({"allowed": false, "reason": "the fleet view is read-only"}));
        }
        // A fleet with no members yet answers any read with an empty list.
        if self.members.is_empty() {
            return Ok(json!({"allowed": true}));
        }
        let mut refusals = stream::iter(members)
            .map(|member| async move { self.refusal(&member, action).await })
            .buffer_unordered(REVIEWS_AT_ONCE);
        let mut reason = String::new();
        while let Some(refusal) = refusals.next().await {
            match refusal? {
                None => return Ok(json!({"allowed": true})),
                Some(refusal) => reason = refusal.message,
            }
        }
        Ok(json!({"allowed": false, "reason": reason}))
    }

    async fn refusal(&self, member: &Member, action: &Action) -> Result<Option<Status>, Status> {
        if let Some(refusal) = self.pass.refusal(member, action).await? {
            return Ok(Some(refusal));
        }
        if matches!(member.record.access, Access::Viewer { .. }) {
            return Ok(None);
        }
        // The hub checks the door by the request's method.
        let by_method = match action.verb() {
            "update" | "put" => "update",
            "patch" => "patch",
            "delete" | "deletecollection" => "delete",
            _ => "get",
        };
        if let Some(refusal) = self.pass.hub_refusal(&on_cluster(by_method, "proxy", member.name())).await? {
            return Ok(Some(refusal));
        }
        let refusal = match member_allows(self.pass, member, &action.access, self.patience).await {
            Ok(true) => return Ok(None),
            Ok(false) => Status::forbidden("its RBAC does not allow it"),
            Err(status) => status,
        };
        Ok(Some(refusal.within(format!("cluster {}", member.name()))))
    }

    async fn user(&self, call: &Call) -> Result<Value, Status> {
        match self.members {
            [member] if !self.is_fleet && !matches!(member.record.access, Access::Viewer { .. }) => {
                let status = ask(self.pass, member, &call.path.to_string(), json!({}), self.patience).await;
                status.map_err(|status| status.within(format!("cluster {}", member.name())))
            }
            _ => Ok(json!({"userInfo": self.pass.caller})),
        }
    }

    /// In the fleet view, takes `@CLUSTER` off the text and keeps only that member.
    fn narrow(&self, text: &mut String, members: &mut Vec<Arc<Member>>) {
        let is_known =
            |(_, cluster): &(&str, &str)| self.is_fleet && self.members.iter().any(|member| member.name() == *cluster);
        if let Some((real, cluster)) = text.rsplit_once('@').filter(is_known) {
            members.retain(|member| member.name() == cluster);
            text.truncate(real.len());
        }
    }
}

pub async fn member_allows(
    pass: &Pass,
    member: &Member,
    access: &AccessSpec,
    patience: Duration,
) -> Result<bool, Status> {
    Ok(ask(pass, member, ACCESS_REVIEWS, json!({"spec": access}), patience).await?["allowed"] == true)
}

/// Returns the status of the member's own review.
async fn ask(pass: &Pass, member: &Member, path: &str, review: Value, patience: Duration) -> Result<Value, Status> {
    let reader = member.review(&pass.caller, path, review.to_string(), patience).await?;
    let answer: Option<Value> = serde_json::from_slice(&reader.whole(MAX_ANSWER_BYTES, patience).await?).ok();
    let status = answer.and_then(|mut answer| answer.get_mut("status").map(Value::take)).filter(Value::is_object);
    status.ok_or_else(|| Status::bad_gateway("its answer is not a review"))
}
