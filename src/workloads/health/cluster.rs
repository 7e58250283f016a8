//! The health of what a cluster is made of: Nodes, Namespaces, APIServices and CRDs.

use serde_json::Value;

use super::status::Health::{Degraded, Healthy, Progressing, Suspended, Unknown};
use super::status::{HealthResult, describe_condition, first_true};
use crate::workloads::fields::Fields;

/// The last two are set by node-problem-detector.
const NODE_FAULTS: [&str; 6] =
    ["DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable", "KernelDeadlock", "ReadonlyFilesystem"];
const DELETION_FAULTS: [&str; 3] = [
    "NamespaceDeletionDiscoveryFailure",
    "NamespaceDeletionGroupVersionParsingFailure",
    "NamespaceDeletionContentFailure",
];

pub fn node(object: &Value) -> HealthResult {
    let ready = object.condition("Ready")?;
    Ok(if !ready.is_null() && ready["status"] != "True" {
        Degraded.with_reason(describe_condition(ready))
    } else if let Some(fault) = first_true(object, &NODE_FAULTS)? {
        Degraded.with_reason(describe_condition(fault))
    } else if ready.is_null() {
        Unknown.with_reason("its kubelet has reported nothing")
    } else if object.boolean("/spec/unschedulable")? {
        Suspended.with_reason("it is cordoned")
    } else {
        Healthy.with_reason(describe_condition(ready))
    })
}

pub fn namespace(object: &Value) -> HealthResult {
    Ok(match (first_true(object, &DELETION_FAULTS)?, object.string("/status/phase")?) {
        (Some(fault), _) => Degraded.with_reason(describe_condition(fault)),
        (None, "Active") => Healthy.with_reason("active"),
        (None, "Terminating") => Progressing.with_reason("being deleted"),
        (None, other) => Unknown.with_reason(format!("in phase {other:?}")),
    })
}

pub fn api_service(object: &Value) -> HealthResult {
    let available = object.condition("Available")?;
    Ok(match available.string("/status")? {
        "True" => Healthy.with_reason(describe_condition(available)),
        "False" => Degraded.with_reason(describe_condition(available)),
        _ => Progressing.with_reason("it has not been probed yet"),
    })
}

pub fn custom_resource_definition(object: &Value) -> HealthResult {
    let names = object.condition("NamesAccepted")?;
    let established = object.condition("Established")?;
    Ok(if names["status"] == "False" {
        Degraded.with_reason(describe_condition(names))
    } else if let Some(fault) = first_true(object, &["NonStructuralSchema"])? {
        Degraded.with_reason(describe_condition(fault))
    } else if established["status"] == "True" {
        Healthy.with_reason("established")
    } else if established.is_null() || established["reason"] == "Installing" {
        Progressing.with_reason("it is not served yet")
    } else {
        Degraded.with_reason(describe_condition(established))
    })
}
