//! Why a kubeconfig cannot be used.

use std::path::Path;

/// Its text names the file, the line and the cause, and never quotes a credential.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum KubeconfigError {
    #[error("no kubeconfig with a context was found in {0}; name one with --kubeconfig or KUBECONFIG")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
}

impl KubeconfigError {
    pub(super) fn at(origin: &str, line: u64, cause: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{origin}, line {line}: {cause}"))
    }

    pub(super) fn unreadable(path: &Path, error: &std::io::Error) -> Self {
        Self::Invalid(format!("cannot read {}: {error}", path.display()))
    }
}
