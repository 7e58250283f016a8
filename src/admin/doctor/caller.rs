//! Checks that the hub authorizes the caller to use kubefan's APIs.

use super::finding::{Finding, Report};
use super::grants;
use crate::admin::client::ApiClient;
use crate::admin::client::rights::right;
use crate::admin::grants::own::OwnGrants;
use crate::api::names::{FLEET_OF_ALL, MIRROR_GROUP, PROXY_GROUP};
use crate::api::shell::advice_on_grant;

const SUBJECT: &str = "your rights";

/// Returns whether the caller may list the members. If she may not, her grants are checked instead.
pub async fn check(hub: &ApiClient, report: &mut Report) -> anyhow::Result<bool> {
    if !hub.can_i(right("list", PROXY_GROUP, "clusters", "")).await? {
        let own = OwnGrants::read(hub).await?;
        if own.iter().next().is_none() {
            report.add(Finding::fault(SUBJECT, "you may not list clusters, and have no grant", remedy(hub).await));
        }
        for grant in own.iter() {
            grants::check_own(hub, grant, report).await;
        }
        return Ok(false);
    }

    let fleet = |verb| right(verb, PROXY_GROUP, "fleets/proxy", FLEET_OF_ALL);
    let mut denied = Vec::new();
    for (action, attributes) in [
        ("read the fleet view", fleet("get")),
        ("send it self-reviews, as k9s must", fleet("create")),
        ("read the mirror", right("list", MIRROR_GROUP, "pods", "")),
    ] {
        if !hub.can_i(attributes).await? {
            denied.push(action);
        }
    }

    report.add(if denied.is_empty() {
        Finding::ok(SUBJECT, "you may use the fleet view and the mirror")
    } else {
        Finding::warning(SUBJECT, format!("you may not {}", denied.join(", nor ")), remedy(hub).await)
    });
    Ok(true)
}

async fn remedy(hub: &ApiClient) -> String {
    advice_on_grant(hub.user_name().await.as_deref(), None)
}
