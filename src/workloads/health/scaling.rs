//! The health of HorizontalPodAutoscalers and PodDisruptionBudgets.

use serde_json::{Value, json};

use super::status::Health::{Degraded, Healthy, Progressing};
use super::status::{HealthResult, STALE_STATUS_REASON, describe_condition, has_stale_status};
use crate::workloads::fields::{FieldError, Fields};

/// `autoscaling/v1` has no field for them.
const CONDITIONS_ANNOTATION: &str = "autoscaling.alpha.kubernetes.io/conditions";

pub fn autoscaler(object: &Value) -> HealthResult {
    let Some(annotation) = object["metadata"]["annotations"][CONDITIONS_ANNOTATION].as_str() else {
        return by_conditions(object);
    };
    let conditions: Value = serde_json::from_str(annotation).map_err(|_| FieldError::new("its conditions", "JSON"))?;
    by_conditions(&json!({"status": {"conditions": conditions}}))
}

fn by_conditions(object: &Value) -> HealthResult {
    let able = object.condition("AbleToScale")?;
    let active = object.condition("ScalingActive")?;
    // Its target has been scaled to zero, which turns the autoscaler off on purpose.
    let is_disabled = active["reason"] == "ScalingDisabled";

    Ok(if able["status"] == "False" {
        Degraded.with_reason(describe_condition(able))
    } else if active["status"] == "False" && !is_disabled {
        Degraded.with_reason(describe_condition(active))
    } else if active["status"] == "True" || is_disabled {
        Healthy.with_reason(describe_condition(active))
    } else if able["status"] == "True" {
        Healthy.with_reason(describe_condition(able))
    } else {
        Progressing.with_reason("its controller has not reported yet")
    })
}

/// Ready and desired count the pods that are healthy, and those that must be.
pub fn disruption_budget(object: &Value) -> HealthResult {
    let healthy = object.count("/status/currentHealthy")?.unwrap_or(0);
    let desired = object.count("/status/desiredHealthy")?.unwrap_or(0);
    let allowed = object.count("/status/disruptionsAllowed")?.unwrap_or(0);
    let condition = object.condition("DisruptionAllowed")?;
    let is_unobserved = object["status"]["observedGeneration"].is_null() && !object["metadata"]["generation"].is_null();

    let status = if condition["reason"] == "SyncFailed" {
        Degraded.with_reason(describe_condition(condition))
    } else if has_stale_status(object) {
        Progressing.with_reason(STALE_STATUS_REASON)
    } else if healthy < desired {
        Degraded.with_reason(format!("healthy pods: {healthy}, and {desired} must be"))
    } else if is_unobserved {
        Progressing.with_reason(STALE_STATUS_REASON)
    } else {
        Healthy.with_reason(format!("disruptions allowed: {allowed}"))
    };
    Ok(status.with_readiness(healthy, desired))
}
