//! What the page shows of one copy of an object.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::workloads::health::{Health, HealthStatus, Readiness};
use crate::workloads::images;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct State {
    health: Health,
    reason: String,
    readiness: Option<Readiness>,
    images: Vec<String>,
}

impl State {
    pub fn new(status: HealthStatus, images: Vec<String>) -> Self {
        Self { health: status.health, reason: status.reason, readiness: status.readiness, images }
    }

    /// Also returns when time alone may change it.
    pub fn of(object: &Value, status: HealthStatus) -> (Self, Option<Timestamp>) {
        let valid_until = status.valid_until;
        (Self::new(status, images::of(object)), valid_until)
    }
}
