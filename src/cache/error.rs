//! Why a type of one member is not cached, or no longer current.

use crate::members::{MemberError, MemberErrorKind};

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
    /// The watch cannot go on from its version, so the objects must be listed again.
    #[error("{0}")]
    Expired(String),
    /// The type must be described and listed again.
    #[error("{0}")]
    TypeChanged(&'static str),
    #[error("its objects differ from the cached ones, and its watch has not said so")]
    Differs,
    /// The member uses its versions again for other changes, so no watch of it can be trusted.
    #[error("it seems to have been restored from a backup: {0}")]
    Restored(&'static str),
    /// The watch may go on from the same version.
    #[error("{0}")]
    Interrupted(MemberError),
}

impl CacheError {
    pub fn not_listed() -> Self {
        Self::Expired("it has not been listed".to_owned())
    }
}

impl From<MemberError> for CacheError {
    fn from(error: MemberError) -> Self {
        match error.kind {
            MemberErrorKind::Forbidden => Self::Forbidden(error),
            MemberErrorKind::NotFound => Self::NotServed,
            MemberErrorKind::NotAcceptable => Self::Unsupported("it has no Tables of the type"),
            MemberErrorKind::Expired => Self::Expired(error.message),
            _ => Self::Interrupted(error),
        }
    }
}

/// A cache must know which of two versions is the later.
pub fn parse_version(version: &str) -> Result<u64, CacheError> {
    let number = version.parse::<u64>().ok().filter(|number| *number > 0 && number.to_string() == version);
    number.ok_or(CacheError::Unsupported("its resource versions are not numbers"))
}
