//! Volumes and the claims on them.

use serde_json::Value;

use super::Health::{Degraded, Healthy, Progressing, Suspended, Unknown};
use super::{Judged, explain};
use crate::workloads::fields::Fields;

pub fn volume(object: &Value) -> Judged {
    let claim = format!("{}/{}", object.text("/spec/claimRef/namespace"), object.text("/spec/claimRef/name"));
    Ok(match object.word("/status/phase")? {
        "Bound" => Healthy.because(format!("bound to {claim}")),
        "Available" => Healthy.because("free to be claimed"),
        "Released" => Suspended.because(format!("released by {claim}, and not reclaimed")),
        "Failed" => Degraded.because(explain(&object["status"], "it could not be reclaimed")),
        "Pending" | "" => Progressing.because("pending"),
        other => Unknown.because(format!("in phase {other}")),
    })
}

pub fn claim(object: &Value) -> Judged {
    Ok(match object.word("/status/phase")? {
        "Bound" => Healthy.because(format!("bound to {}", object.text("/spec/volumeName"))),
        "Lost" => Degraded.because("its volume is gone"),
        "Pending" | "" => Progressing.because("waiting for a volume"),
        other => Unknown.because(format!("in phase {other}")),
    })
}
