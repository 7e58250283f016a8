//! The health of PersistentVolumes and PersistentVolumeClaims.

use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Suspended, Unknown};
use super::status::{HealthResult, reason_and_message};
use crate::workloads::fields::Fields;

pub fn volume(object: &Value) -> HealthResult {
    let claim = format!("{}/{}", object.text("/spec/claimRef/namespace"), object.text("/spec/claimRef/name"));
    Ok(match object.string("/status/phase")? {
        "Bound" => Healthy.with_reason(format!("bound to {claim}")),
        "Available" => Healthy.with_reason("free to be claimed"),
        "Released" => Suspended.with_reason(format!("released by {claim}, and not reclaimed")),
        "Failed" => Degraded.with_reason(reason_and_message(&object["status"], "it could not be reclaimed")),
        "Pending" | "" => Progressing.with_reason("pending"),
        other => Unknown.with_reason(format!("in phase {other}")),
    })
}

pub fn claim(object: &Value) -> HealthResult {
    Ok(match object.string("/status/phase")? {
        "Bound" => Healthy.with_reason(format!("bound to {}", object.text("/spec/volumeName"))),
        "Lost" => Degraded.with_reason("its volume is gone"),
        "Pending" | "" => Progressing.with_reason("waiting for a volume"),
        other => Unknown.with_reason(format!("in phase {other}")),
    })
}
