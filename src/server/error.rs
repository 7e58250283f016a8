//! Every way in which a request fails, and the one place where an error becomes a `Status`.

use http::StatusCode;
use serde_json::json;

use crate::api::error::{AuthorizationError, OverBudget, RequestError};
use crate::api::outcome::ClusterOutcome;
use crate::api::status::{CauseType, Status};
use crate::fleet::FleetError;
use crate::members::{MemberError, MemberErrorKind};
use crate::query::QueryLimit;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("kubefan does not impersonate: use --as through the hub, or on a member's own context")]
    Impersonation,
    #[error(transparent)]
    Authorization(#[from] AuthorizationError),
    #[error(transparent)]
    Fleet(#[from] FleetError),
    #[error(transparent)]
    Member(#[from] MemberError),
    #[error("cluster {cluster}: {error}")]
    InCluster { cluster: String, error: Box<ServerError> },
    /// Something that kubefan itself needs is not working.
    #[error("{0}")]
    Unavailable(&'static str),
}

/// The request is past one of the server's limits.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LimitError {
    #[error("a URL may have {} KiB", .0 >> 10)]
    UrlTooLong(usize),
    #[error("a request's headers may have {} KiB", .0 >> 10)]
    HeadersTooLarge(usize),
    #[error("a request's body may have {} MiB", .0 >> 20)]
    BodyTooLarge(usize),
    #[error("the request's body was not complete after {0:?}")]
    BodyTooSlow(std::time::Duration),
    #[error("{0}")]
    TooManyRequests(String),
    #[error(transparent)]
    Memory(#[from] OverBudget),
}

impl ServerError {
    pub fn in_cluster(cluster: &str, error: impl Into<Self>) -> Self {
        Self::InCluster { cluster: cluster.to_owned(), error: Box::new(error.into()) }
    }

    pub fn to_status(&self) -> Status {
        self.status(&self.to_string())
    }

    fn status(&self, message: &str) -> Status {
        match self {
            Self::Request(error) => request_status(error, message),
            Self::Limit(error) => limit_status(error, message),
            Self::Unauthenticated(_) => Status::new(StatusCode::UNAUTHORIZED, message),
            Self::Impersonation => Status::new(StatusCode::FORBIDDEN, message),
            Self::Authorization(error) => Status::new(authorization_code(error), message),
            Self::Fleet(error) => with_member_causes(fleet_status(error, message), error.causes()),
            Self::Member(error) => member_status(error, message),
            Self::InCluster { cluster, error } => match &**error {
                Self::Member(cause) => with_member_causes(error.status(message), &[cause.outcome_of(cluster)]),
                _ => error.status(message),
            },
            Self::Unavailable(_) => Status::new(StatusCode::SERVICE_UNAVAILABLE, message),
        }
    }
}

fn request_status(error: &RequestError, message: &str) -> Status {
    let code = match error {
        RequestError::InvalidTerm { cause, .. } => {
            return Status::new(StatusCode::BAD_REQUEST, message).with_cause(*cause, "fieldSelector", message);
        }
        RequestError::Malformed(_) => StatusCode::BAD_REQUEST,
        RequestError::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        RequestError::Expired(_) => StatusCode::GONE,
        RequestError::NoSuchPath => StatusCode::NOT_FOUND,
        RequestError::Conflict(_) => StatusCode::CONFLICT,
        RequestError::MethodNotAllowed(_) => StatusCode::METHOD_NOT_ALLOWED,
        RequestError::NotAcceptable => StatusCode::NOT_ACCEPTABLE,
        RequestError::UnsupportedMediaType(_) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
    };
    Status::new(code, message)
}

fn limit_status(error: &LimitError, message: &str) -> Status {
    let code = match error {
        LimitError::UrlTooLong(_) => StatusCode::URI_TOO_LONG,
        LimitError::HeadersTooLarge(_) => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
        LimitError::BodyTooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
        LimitError::BodyTooSlow(_) => StatusCode::REQUEST_TIMEOUT,
        LimitError::TooManyRequests(_) => return too_many_requests(message),
        LimitError::Memory(error) => return memory_status(*error, message),
    };
    Status::new(code, message)
}

fn memory_status(error: OverBudget, message: &str) -> Status {
    match error {
        OverBudget::User | OverBudget::Server => too_many_requests(message),
        OverBudget::NeverFits { .. } => Status::new(StatusCode::BAD_REQUEST, message),
    }
}

fn too_many_requests(message: &str) -> Status {
    Status::new(StatusCode::TOO_MANY_REQUESTS, message).with_details(json!({"retryAfterSeconds": 1}))
}

fn authorization_code(error: &AuthorizationError) -> StatusCode {
    match error {
        AuthorizationError::Forbidden(_) => StatusCode::FORBIDDEN,
        AuthorizationError::ReviewFailed => StatusCode::SERVICE_UNAVAILABLE,
    }
}

fn fleet_status(error: &FleetError, message: &str) -> Status {
    let code = match error {
        FleetError::Request(error) => return request_status(error, message),
        FleetError::Authorization(error) => authorization_code(error),
        FleetError::OverBudget(error) => return memory_status(*error, message),
        FleetError::Members { error, .. } => return member_status(error, message),
        FleetError::Incomplete { .. } | FleetError::NoReadyMember | FleetError::MalformedFleet { .. } => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        FleetError::Strict { .. } => {
            let status = Status::new(StatusCode::SERVICE_UNAVAILABLE, message);
            return status.with_cause(CauseType::Strict, "", "the request or its fleet is strict");
        }
        FleetError::NoSuchObject(object) => {
            let details = json!({"name": object.name, "group": object.group, "kind": object.resource});
            return Status::new(StatusCode::NOT_FOUND, message).with_details(details);
        }
        FleetError::UnknownCluster(_) | FleetError::NoSuchType(_) => StatusCode::NOT_FOUND,
        FleetError::AmbiguousName(_) => StatusCode::CONFLICT,
        FleetError::TooManyMembers(_) => StatusCode::BAD_REQUEST,
    };
    Status::new(code, message)
}

/// After any causes that a member's own `Status` has.
fn with_member_causes(status: Status, members: &[ClusterOutcome]) -> Status {
    let add = |status: Status, member: &ClusterOutcome| {
        status.with_cause(CauseType::Member(member.reason), &member.name, &member.message)
    };
    members.iter().fold(status, add)
}

fn member_status(error: &MemberError, message: &str) -> Status {
    if let Some(sent) = &error.response {
        let mut details = sent.details.clone();
        if let Some(delay) = error.retry_after {
            details.get_or_insert_with(|| Box::new(json!({})))["retryAfterSeconds"] = json!(delay.as_secs());
        }
        return Status { reason: sent.reason.clone(), details, ..Status::new(sent.code, message) };
    }

    let code = match error.kind {
        MemberErrorKind::BadRequest | MemberErrorKind::Rejected | MemberErrorKind::Incompatible => {
            StatusCode::BAD_REQUEST
        }
        MemberErrorKind::Forbidden => StatusCode::FORBIDDEN,
        MemberErrorKind::NotFound => StatusCode::NOT_FOUND,
        MemberErrorKind::NotAcceptable => StatusCode::NOT_ACCEPTABLE,
        MemberErrorKind::Expired => StatusCode::GONE,
        MemberErrorKind::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
        MemberErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        MemberErrorKind::BadResponse => StatusCode::BAD_GATEWAY,
        MemberErrorKind::Timeout => StatusCode::GATEWAY_TIMEOUT,
        MemberErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        MemberErrorKind::Query(QueryLimit::Work | QueryLimit::Groups) => StatusCode::BAD_REQUEST,
        MemberErrorKind::Query(QueryLimit::Memory(error)) => return memory_status(error, message),
    };
    Status::new(code, message)
}
