//! The health of Services and Ingresses, which are healthy once they have an address.

use serde_json::Value;

use super::status::Health::{Healthy, Progressing};
use super::status::HealthResult;
use crate::workloads::fields::Fields;

pub fn service(object: &Value) -> HealthResult {
    Ok(match (object.string("/spec/type")?, object.string("/spec/clusterIP")?) {
        ("LoadBalancer", _) => return ingress(object),
        ("ExternalName", _) => Healthy.with_reason(format!("an alias of {}", object.string("/spec/externalName")?)),
        (_, "None") => Healthy.with_reason("headless"),
        (_, "") => Progressing.with_reason("waiting for an address"),
        (_, address) => Healthy.with_reason(format!("at {address}")),
    })
}

pub fn ingress(object: &Value) -> HealthResult {
    let entries = object.list("/status/loadBalancer/ingress")?.iter();
    let addresses: Vec<_> = entries.filter_map(|entry| entry["hostname"].as_str().or(entry["ip"].as_str())).collect();
    Ok(match addresses.as_slice() {
        [] => Progressing.with_reason("waiting for a load balancer"),
        addresses => Healthy.with_reason(format!("at {}", addresses.join(", "))),
    })
}
