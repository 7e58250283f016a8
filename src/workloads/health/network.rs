//! Services and Ingresses, which are up once they have their address.

use serde_json::Value;

use super::Health::{Healthy, Progressing};
use super::Judged;
use crate::workloads::fields::Fields;

pub fn service(object: &Value) -> Judged {
    Ok(match (object.word("/spec/type")?, object.word("/spec/clusterIP")?) {
        ("LoadBalancer", _) => return ingress(object),
        ("ExternalName", _) => Healthy.because(format!("an alias of {}", object.word("/spec/externalName")?)),
        (_, "None") => Healthy.because("headless"),
        (_, "") => Progressing.because("waiting for an address"),
        (_, address) => Healthy.because(format!("at {address}")),
    })
}

pub fn ingress(object: &Value) -> Judged {
    let entries = object.list("/status/loadBalancer/ingress")?.iter();
    let addresses: Vec<_> = entries.filter_map(|entry| entry["hostname"].as_str().or(entry["ip"].as_str())).collect();
    Ok(match addresses.as_slice() {
        [] => Progressing.because("waiting for a load balancer"),
        addresses => Healthy.because(format!("at {}", addresses.join(", "))),
    })
}
