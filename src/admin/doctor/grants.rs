//! Checks grants: for an administrator that none is in the old format, and for a team that theirs work.

use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::Value;

use super::finding::{Finding, Report, count};
use crate::admin::client::{ApiClient, condition, elements};
use crate::admin::grants::{SELECTOR, migration};
use crate::api::grant::Grant;
use crate::api::names::{fleet_member_path, fleet_members_path};
use crate::workloads::fields::Fields;

const SUBJECT: &str = "grants";
const ASK_ADMINISTRATOR: &str = "ask an administrator of the hub to run `kubefan doctor`";
const MAX_CONCURRENT_MEMBERS: usize = 8;

pub async fn check_format(hub: &ApiClient, report: &mut Report) {
    let found = match migration::find(hub, SELECTOR).await {
        Ok(found) => found,
        // They are no concern of someone who may not read the hub's RBAC.
        Err(error) if error.is(StatusCode::FORBIDDEN) => return,
        Err(error) => return report.add(Finding::fault(SUBJECT, error, "check the hub's own health")),
    };

    for old in found {
        let remedy = match old.obstacle {
            None => "run `kubefan grant --migrate`".to_owned(),
            Some(obstacle) => format!("{obstacle}, so replace it with `kubefan grant`, or take it back with --revoke"),
        };
        let state =
            format!("{old} is in the old format, which opens the hub's own objects and adds up with other rights");
        report.add(Finding::fault(SUBJECT, state, remedy));
    }
}

/// Checks one of the caller's own grants on each member of its fleet.
pub async fn check_own(hub: &ApiClient, grant: &Grant, report: &mut Report) {
    report.add(Finding::ok("your rights", format!("you are granted {grant}")));
    let fleet = format!("fleet {}", grant.fleet);
    let list = match hub.get_path(&fleet_members_path(&grant.fleet)).await {
        Ok(list) => list,
        Err(error) => return report.add(Finding::fault(&fleet, error, ASK_ADMINISTRATOR)),
    };

    let clusters = elements(&list, "/items");
    if clusters.is_empty() {
        report.add(Finding::warning(&fleet, "it has no members", ASK_ADMINISTRATOR));
    }
    let checks = stream::iter(clusters).map(|cluster| check_member(hub, grant, cluster));
    let mut findings = checks.buffered(MAX_CONCURRENT_MEMBERS);
    while let Some(finding) = findings.next().await {
        report.add(finding);
    }
}

async fn check_member(hub: &ApiClient, grant: &Grant, cluster: &Value) -> Finding {
    let name = cluster.text("/metadata/name");
    let subject = format!("member {name}");
    let ready = condition(cluster, "Ready");
    if ready["status"] != "True" {
        let state = format!("not ready ({}: {})", ready.text("/reason"), ready.text("/message"));
        return Finding::fault(&subject, state, ASK_ADMINISTRATOR);
    }

    let api = hub.proxied(fleet_member_path(&grant.fleet, name), format!("the proxy to {name}"));
    let namespace = grant.namespace.as_deref().unwrap_or("default");
    let rules = match api.rules_in(namespace).await {
        Ok(rules) => rules,
        Err(error) => return Finding::fault(&subject, error, ASK_ADMINISTRATOR),
    };

    let types = rules.iter().filter(|rule| rule.verbs.iter().any(|verb| verb == "list" || verb == "*")).count();
    match (types, cluster.text("/spec/access")) {
        (1.., _) => Finding::ok(&subject, format!("ready, and you may list {} in {namespace}", count(types, "type"))),
        (0, "impersonate") => Finding::fault(
            &subject,
            format!("its own RBAC, which decides too, lets you list none of those types in {namespace}"),
            format!("ask an administrator of {name} to bind the role {} to you in {namespace}", grant.role),
        ),
        (0, _) => Finding::fault(
            &subject,
            format!("the hub's role {} gives none of its types", grant.role),
            ASK_ADMINISTRATOR,
        ),
    }
}
