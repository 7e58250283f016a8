//! Why a type of one member is not cached, or no longer current.

use crate::members::error::{MemberError, MemberErrorKind};

#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error("it serves no such type that can be listed and watched")]
    NotServed,
    #[error("kubefan's own credential must be allowed to list and watch the type in all namespaces: {0}")]
    Forbidden(MemberError),
    #[error("it needs about {} KiB, for which --cache-memory has no room", bytes.div_ceil(1024))]
    DoesNotFit { bytes: usize, loaded: usize },
    #[error("{0}")]
    Unsupported(&'static str),
    /// The objects must be listed again.
    #[error("{0}")]
    Outdated(String),
    /// The watch may go on from the same version.
    #[error("{0}")]
    Interrupted(MemberError),
}

impl From<MemberError> for CacheError {
    fn from(error: MemberError) -> Self {
        match error.kind {
            MemberErrorKind::Forbidden => Self::Forbidden(error),
            MemberErrorKind::NotFound => Self::NotServed,
            MemberErrorKind::NotAcceptable => Self::Unsupported("it has no Tables of the type"),
            MemberErrorKind::Expired => Self::Outdated(error.message),
            _ => Self::Interrupted(error),
        }
    }
}

/// A cache must know which of two versions is the later.
pub fn parse_version(version: &str) -> Result<u64, CacheError> {
    let number = version.parse::<u64>().ok().filter(|number| *number > 0 && number.to_string() == version);
    number.ok_or(CacheError::Unsupported("its resource versions are not numbers"))
}
