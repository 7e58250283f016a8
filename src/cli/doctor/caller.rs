//! Whether the hub lets the caller through kubefan's doors.

use serde_json::json;

use super::finding::{Finding, Report};
use crate::api::names::{FLEET_OF_ALL, MIRROR_GROUP, PROXY_GROUP};
use crate::cli::api::Api;

const SUBJECT: &str = "your rights";
const REMEDY: &str = "have an administrator run `kubectl create clusterrolebinding NAME --clusterrole=kubefan-reader \
                      --user=YOU`";

/// Returns whether the caller may list the members.
pub async fn check(hub: &Api, report: &mut Report) -> anyhow::Result<bool> {
    if !hub.allows(json!({"verb": "list", "group": PROXY_GROUP, "resource": "clusters"})).await? {
        report.add(Finding::fault(SUBJECT, "you may not list clusters", REMEDY));
        return Ok(false);
    }
    let fleet = |verb| json!({"verb": verb, "group": PROXY_GROUP, "resource": "fleets", "subresource": "proxy", "name": FLEET_OF_ALL});
    let mut closed = Vec::new();
    for (action, attributes) in [
        ("read the fleet view", fleet("get")),
        ("send it self-reviews, as k9s must", fleet("create")),
        ("read the mirror", json!({"verb": "list", "group": MIRROR_GROUP, "resource": "pods"})),
    ] {
        if !hub.allows(attributes).await? {
            closed.push(action);
        }
    }
    report.add(if closed.is_empty() {
        Finding::fine(SUBJECT, "you may use the fleet view and the mirror")
    } else {
        Finding::warning(SUBJECT, format!("you may not {}", closed.join(", nor ")), REMEDY)
    });
    Ok(true)
}
