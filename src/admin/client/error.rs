//! Why a request of a command failed.

use http::StatusCode;

/// `kube::Error` without its debugging text. The message names the cluster.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// `None` if no usable response came. The request may then have taken effect or not.
    pub code: Option<StatusCode>,
    message: String,
}

impl ApiError {
    pub fn is(&self, code: StatusCode) -> bool {
        self.code == Some(code)
    }

    /// Whether the cluster refused the request, which then had no effect.
    pub fn is_refusal(&self) -> bool {
        self.code.is_some_and(|code| code.is_client_error())
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { code: StatusCode::from_u16(status.code).ok(), message: status.message },
            kube::Error::Service(cause) => Self { code: None, message: cause.to_string() },
            other => Self { code: None, message: other.to_string() },
        }
    }
}
