//! Who the caller is, and what they may see.

mod authenticate;
mod pass;
mod reviews;
pub mod self_review;
mod trust;
mod viewer;

use std::time::Duration;

pub use self::authenticate::Authenticator;
pub use self::pass::{Action, Gate, Pass};
pub use self::reviews::Reviews;
pub use self::trust::{Peer, Trust};

/// How often an open stream's rights are checked again.
pub const RECHECK_INTERVAL: Duration = Duration::from_secs(20);
