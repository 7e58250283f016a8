//! What each member contributed to an answer, in the form in which programs read it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The parameter that asks for the outcome, and the field of a list that holds it.
pub const OUTCOME: &str = "outcome";
/// The parameter of a client that keeps each cluster's objects apart, and so can replace those of one.
pub const BY_CLUSTER: &str = "byCluster";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Each member that the request selected, in order of name.
    pub clusters: Vec<ClusterOutcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOutcome {
    pub name: String,
    pub reason: Reason,
    /// The cause, for a person to read.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// When a last known state was current.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Timestamp>,
}

/// These names are public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Answered,
    /// It lacks the type, which is no fault.
    NotServed,
    /// It is down, and the answer has its cached objects.
    LastKnown,
    /// It refuses the caller.
    Forbidden,
    /// It serves the type in another version, scope or form.
    Incompatible,
    /// It refuses the request as a bad one.
    Rejected,
    Unavailable,
    Timeout,
    TooManyRequests,
    BadResponse,
    /// It no longer has the resource version or continue token.
    Expired,
}

impl Reason {
    /// Whether the answer lacks present objects that the caller may see.
    pub fn is_missing(self) -> bool {
        !matches!(self, Self::Answered | Self::NotServed | Self::Forbidden)
    }
}

impl ClusterOutcome {
    pub fn new(name: &str, reason: Reason, message: &str) -> Self {
        Self { name: name.to_owned(), reason, message: message.to_owned(), last_seen: None }
    }
}

impl FromIterator<ClusterOutcome> for Outcome {
    fn from_iter<T: IntoIterator<Item = ClusterOutcome>>(clusters: T) -> Self {
        let mut clusters = Vec::from_iter(clusters);
        clusters.sort_by(|a, b| a.name.cmp(&b.name));
        Self { clusters }
    }
}
