//! Says what a new grant gives on each present member of its fleet.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::admin::grants::HeldGrant;
use crate::terminal::{info, warn};
use crate::workloads::fields::Fields;

const MAX_NAMES: usize = 10;

/// `clusters` is `None` if the fleet's members are unknown.
pub fn print(held: &HeldGrant, clusters: Option<&[Value]>) {
    let HeldGrant { subject, grant, .. } = held;
    info(format!("{subject} is granted {grant}, and nothing on the hub."));
    let mut viewers = Vec::new();
    let mut impersonated: BTreeMap<Option<&str>, Vec<&str>> = BTreeMap::new();
    for cluster in clusters.unwrap_or_default() {
        let member = cluster.text("/metadata/name");
        if cluster["spec"]["access"] == "impersonate" {
            impersonated.entry(cluster["spec"]["identityPrefix"].as_str()).or_default().push(member);
        } else {
            viewers.push(member);
        }
    }

    if !viewers.is_empty() {
        info(format!("They may read that on {}.", some_of(&viewers)));
    }
    for (prefix, members) in impersonated {
        warn(format!(
            "on {}, whose access mode is impersonate, they read only what the member's own RBAC also allows them. To allow it, \
             run there: `{}`",
            some_of(&members),
            held.binding_command(prefix)
        ));
    }

    if clusters.is_some_and(<[Value]>::is_empty) {
        warn(format!("the fleet {} has no members yet", grant.fleet));
    }
    info("Their next step: kubefan kubeconfig --merge");
}

fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(MAX_NAMES) {
        Some((first, others)) if !others.is_empty() => format!("{} and {} more", first.join(", "), others.len()),
        _ => names.join(", "),
    }
}
