//! Says what a new grant gives on each present member of its fleet.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::grant::Grant;
use crate::api::shell::command_line;
use crate::cli::api::text;
use crate::cli::installation::grants::Subject;
use crate::cli::output::terminal::{info, warn};
use crate::members::name_on_member;

const MAX_NAMES: usize = 10;

/// `name` is that of the grant's objects. `clusters` is `None` if the fleet's members are unknown.
pub fn print(subject: &Subject, grant: &Grant, name: &str, clusters: Option<&[Value]>) {
    info(format!("{subject} is granted {grant}, and nothing on the hub."));
    let mut viewers = Vec::new();
    let mut impersonated: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for cluster in clusters.unwrap_or_default() {
        let member = text(cluster, "/metadata/name");
        if cluster["spec"]["access"] == "impersonate" {
            let there = name_on_member(&subject.name, cluster["spec"]["identityPrefix"].as_str());
            impersonated.entry(there).or_default().push(member);
        } else {
            viewers.push(member);
        }
    }

    if !viewers.is_empty() {
        info(format!("They may read that on {}.", some_of(&viewers)));
    }
    for (there, members) in impersonated {
        warn(format!(
            "on {}, whose access mode is impersonate, they read only what the member's own RBAC also allows them. To allow it, \
             run there: `{}`",
            some_of(&members),
            binding_command(&Subject { name: there, ..subject.clone() }, grant, name)
        ));
    }
    if clusters.is_some_and(<[Value]>::is_empty) {
        warn(format!("the fleet {} has no members yet", grant.fleet));
    }
    info("Their next step: kubefan kubeconfig --merge");
}

fn binding_command(subject: &Subject, grant: &Grant, name: &str) -> String {
    let role = format!("--clusterrole={}", grant.role);
    let subject = format!("--{}={}", subject.kind.to_lowercase(), subject.name);
    match &grant.namespace {
        Some(namespace) => command_line(["kubectl", "create", "rolebinding", name, "-n", namespace, &role, &subject]),
        None => command_line(["kubectl", "create", "clusterrolebinding", name, &role, &subject]),
    }
}

fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(MAX_NAMES) {
        Some((first, others)) if !others.is_empty() => format!("{} and {} more", first.join(", "), others.len()),
        _ => names.join(", "),
    }
}
