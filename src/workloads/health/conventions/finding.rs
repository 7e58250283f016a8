//! What one part of a status says.

use crate::workloads::health::status::Health;

/// The weightiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// This outweighs `Stale`, since many controllers record a generation only once it has succeeded.
    Failed,
    Suspended,
    Stale,
    Progressing,
    /// Something is not ready, and nothing says that it is on its way.
    Unmet,
    TooFewReplicas,
    Undecided,
    Met,
}

pub struct Finding {
    pub weight: Weight,
    pub reason: String,
}

impl Weight {
    pub fn because(self, reason: impl Into<String>) -> Finding {
        Finding { weight: self, reason: reason.into() }
    }

    pub fn health(self) -> Health {
        match self {
            Self::Failed | Self::Unmet => Health::Degraded,
            Self::Suspended => Health::Suspended,
            Self::Stale | Self::Progressing | Self::TooFewReplicas => Health::Progressing,
            Self::Undecided => Health::Unknown,
            Self::Met => Health::Healthy,
        }
    }
}
