//! Why kubefan itself refuses a request.

use super::status::CauseType;

/// The request itself is at fault.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RequestError {
    /// It cannot be parsed.
    #[error("{0}")]
    Malformed(String),
    /// A term of its field selector is wrong, or does not fit the type.
    #[error("{message}")]
    InvalidTerm { message: String, cause: CauseType },
    /// It can be parsed, but its parts contradict each other.
    #[error("{0}")]
    Invalid(&'static str),
    /// Its resource version or continue token can no longer be used, so the client must list again.
    #[error("{0}")]
    Expired(String),
    #[error("the server could not find the requested resource")]
    NoSuchPath,
    #[error("{0}")]
    Conflict(&'static str),
    #[error("{0}")]
    MethodNotAllowed(String),
    #[error("the Accept header allows nothing that is served here: accept application/json")]
    NotAcceptable,
    #[error("{0}")]
    UnsupportedMediaType(String),
}

impl RequestError {
    pub fn malformed(message: impl Into<String>) -> Self {
        Self::Malformed(message.into())
    }

    pub fn expired(message: impl Into<String>) -> Self {
        Self::Expired(message.into())
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AuthorizationError {
    #[error("{0}")]
    Forbidden(String),
    #[error("the hub cannot say just now who may do what, so the request is refused: try again")]
    ReviewFailed,
}

/// There is no memory for the request.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum OverBudget {
    #[error("your requests hold your share of the server's --memory-budget: read or close some, or try again later")]
    User,
    #[error("the server's --memory-budget is spent: try again later")]
    Server,
    /// It would not fit even if nothing else were open, so a retry cannot help.
    #[error(
        "the request needs more than the {share_mebibytes} MiB that the server's --memory-budget allows one user: ask \
         for fewer or smaller objects, or raise the budget"
    )]
    NeverFits { share_mebibytes: u32 },
}
