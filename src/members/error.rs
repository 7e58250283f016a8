//! Why a member gave no usable answer.

use std::collections::HashSet;
use std::fmt::Display;
use std::time::Duration;

use http::StatusCode;

use crate::api::outcome::{ClusterOutcome, Reason};
use crate::api::status::Status;
use crate::api::text::one_line;
use crate::query::QueryLimit;
use crate::query::json_path::is_plain_name;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct MemberError {
    pub kind: MemberErrorKind,
    /// Calls the member "it". Whoever shows the message adds the member's name.
    pub message: String,
    /// The member's own error, if it sent one. The caller gets its code, reason and details.
    pub response: Option<Box<Status>>,
    /// How long the member asked to be left alone.
    pub retry_after: Option<Duration>,
    /// The field that it cannot select by, if kubefan knows that without asking.
    pub unselectable_field: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemberErrorKind {
    BadRequest,
    Forbidden,
    NotFound,
    NotAcceptable,
    /// It serves the type in another scope, or without the subresource.
    Incompatible,
    /// It no longer has the resource version or continue token.
    Expired,
    /// Any other refusal of the request.
    Rejected,
    TooManyRequests,
    /// It is not ready, cannot be reached, is too slow, or does not accept kubefan's credential.
    Unavailable,
    /// Its response is broken, too large, or not what was asked for.
    BadResponse,
    /// It gave up on the request itself.
    Timeout,
    /// Any other failure that it reports.
    Internal,
    /// The member is not at fault: the caller's query met a limit among its objects. The message needs no member's name.
    Query(QueryLimit),
}

impl MemberError {
    pub fn new(kind: MemberErrorKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: one_line(message.as_ref()), response: None, retry_after: None, unselectable_field: None }
    }

    pub fn unavailable(message: impl AsRef<str>) -> Self {
        Self::new(MemberErrorKind::Unavailable, message)
    }

    pub fn bad_response(message: impl AsRef<str>) -> Self {
        Self::new(MemberErrorKind::BadResponse, message)
    }

    pub fn expired(message: impl AsRef<str>) -> Self {
        Self::new(MemberErrorKind::Expired, message)
    }

    pub fn forbidden(message: impl AsRef<str>) -> Self {
        Self::new(MemberErrorKind::Forbidden, message)
    }

    /// Only an alias lacks a record where others have one.
    pub fn without_past() -> Self {
        Self::new(MemberErrorKind::Incompatible, "it is an alias: its past is recorded under its cluster's first name")
    }

    pub fn cannot_select_by(field: &str) -> Self {
        let error = Self::new(MemberErrorKind::BadRequest, format!("it cannot select by {field}"));
        Self { unselectable_field: Some(field.into()), ..error }
    }

    /// The fields that it cannot select by. Those of a member's own refusal come with its other words.
    pub fn unselectable_fields(&self) -> HashSet<&str> {
        let Some(response) = self.response.as_ref().filter(|_| self.kind == MemberErrorKind::BadRequest) else {
            return self.unselectable_field.as_deref().into_iter().collect();
        };
        // kube-apiserver gives no cause. It words this in three ways, each of which names the field, and one of them
        // goes on to name the fields that it does take.
        let refusal = response.message.split(": only \"").next().unwrap_or_default();
        let words = refusal.split(|letter: char| letter != '.' && !is_plain_name(letter.encode_utf8(&mut [0; 4])));
        // The caller may be authorized for that name alone.
        words.filter(|word| *word != "metadata.name").collect()
    }

    /// Puts `context` before the message.
    pub fn context(self, context: impl Display) -> Self {
        Self { message: one_line(&format!("{context}: {}", self.message)), ..self }
    }

    pub fn reason(&self) -> Reason {
        match self.kind {
            MemberErrorKind::Forbidden => Reason::Forbidden,
            MemberErrorKind::NotFound | MemberErrorKind::NotAcceptable | MemberErrorKind::Incompatible => {
                Reason::Incompatible
            }
            MemberErrorKind::BadRequest | MemberErrorKind::Rejected | MemberErrorKind::Query(_) => Reason::Rejected,
            MemberErrorKind::Expired => Reason::Expired,
            MemberErrorKind::TooManyRequests => Reason::TooManyRequests,
            MemberErrorKind::Unavailable | MemberErrorKind::Internal => Reason::Unavailable,
            MemberErrorKind::BadResponse => Reason::BadResponse,
            MemberErrorKind::Timeout => Reason::Timeout,
        }
    }

    pub fn outcome_of(&self, cluster: &str) -> ClusterOutcome {
        ClusterOutcome::new(cluster, self.reason(), &self.message)
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.is_member_fault() || self.kind == MemberErrorKind::TooManyRequests
    }

    pub fn is_query_limit(&self) -> bool {
        matches!(self.kind, MemberErrorKind::Query(_))
    }

    /// Whether the member failed, as opposed to refusing the request.
    pub fn is_member_fault(&self) -> bool {
        use MemberErrorKind::{BadResponse, Internal, Timeout, Unavailable};
        matches!(self.kind, Unavailable | BadResponse | Timeout | Internal)
    }
}

/// Within bounds, so that a member can cause neither a busy loop nor an overflow.
pub(super) fn retry_delay(seconds: u64) -> Duration {
    Duration::from_secs(seconds.clamp(1, 3600))
}

impl From<QueryLimit> for MemberError {
    fn from(limit: QueryLimit) -> Self {
        Self::new(MemberErrorKind::Query(limit), limit.to_string())
    }
}

impl From<Status> for MemberError {
    fn from(status: Status) -> Self {
        let kind = match status.code {
            StatusCode::BAD_REQUEST => MemberErrorKind::BadRequest,
            StatusCode::FORBIDDEN => MemberErrorKind::Forbidden,
            StatusCode::NOT_FOUND => MemberErrorKind::NotFound,
            StatusCode::NOT_ACCEPTABLE => MemberErrorKind::NotAcceptable,
            StatusCode::GONE => MemberErrorKind::Expired,
            StatusCode::TOO_MANY_REQUESTS => MemberErrorKind::TooManyRequests,
            StatusCode::BAD_GATEWAY => MemberErrorKind::BadResponse,
            StatusCode::SERVICE_UNAVAILABLE => MemberErrorKind::Unavailable,
            StatusCode::GATEWAY_TIMEOUT => MemberErrorKind::Timeout,
            code if code.is_client_error() => MemberErrorKind::Rejected,
            _ => MemberErrorKind::Internal,
        };

        let seconds = status.retry_after_seconds().or((kind == MemberErrorKind::TooManyRequests).then_some(1));
        Self {
            kind,
            message: status.message.clone(),
            retry_after: seconds.map(retry_delay),
            response: Some(Box::new(status)),
            unselectable_field: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_field_that_a_member_refuses_is_unselectable() {
        let fields = ["metadata.name", "metadata.namespace", "spec.a"];
        let refused = |error: MemberError| {
            Vec::from_iter(fields.into_iter().filter(|it| error.unselectable_fields().contains(it)))
        };
        let of_member = |message| refused(Status::new(StatusCode::BAD_REQUEST, message).into());

        assert_eq!(of_member("field label not supported: metadata.namespace"), ["metadata.namespace"]);
        assert_eq!(of_member(r#"field label "spec.a" not supported for Job"#), ["spec.a"]);
        let with_others = r#""spec.a" is not a known field selector: only "metadata.name", "metadata.namespace""#;
        assert_eq!(of_member(with_others), ["spec.a"]);

        assert_eq!(refused(MemberError::cannot_select_by("spec.a")), ["spec.a"]);
        assert!(refused(MemberError::new(MemberErrorKind::BadRequest, "kubefan's own words on spec.a")).is_empty());
    }
}
