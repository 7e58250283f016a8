//! Gives a grant, and takes it back.

use anyhow::{Context, bail, ensure};
use http::StatusCode;
use k8s_openapi::api::rbac::v1::ClusterRole;
use serde_json::Value;

use super::migration;
use super::objects::{Subject, Target};
use crate::admin::client::{ApiClient, Changes, display_name, elements, is_same_object};
use crate::admin::install::delete_objects;
use crate::admin::rbac::list_rbac;
use crate::api::names::{PROXY_PATH, fleet_members_path};
use crate::terminal::{info, warn};
use crate::workloads::fields::Fields;

/// Returns the fleet's `Cluster`s, or `None` if kubefan does not say.
pub async fn grant(
    hub: &ApiClient,
    subject: &Subject,
    target: &Target,
    role: &str,
) -> anyhow::Result<Option<Vec<Value>>> {
    let clusters = members_of(hub, &target.fleet).await?;
    check_role(hub, role).await?;

    // Converted first, so that its holders keep their access while it is replaced.
    let mut old = migration::find(hub, &subject.selector()).await.context("cannot read the existing grants")?;
    old.retain(|old| old.target == *target && old.obstacle.is_none());
    migration::convert(hub, &old).await?;

    let objects = subject.objects_for(&target.with_role(role));
    apply(hub, &objects).await?;

    let mut replaced = list_rbac(hub, &subject.selector()).await.context("cannot read the existing grants")?;
    replaced.retain(|old| Target::of(old) == *target && !objects.iter().any(|new| is_same_object(new, old)));
    delete_objects(hub, &replaced).await?;
    Ok(clusters)
}

async fn apply(hub: &ApiClient, objects: &[Value]) -> anyhow::Result<()> {
    let mut changes = Changes::default();
    let mut lines = Vec::new();
    for object in objects {
        match changes.apply(hub, object).await {
            Ok(applied) => lines.push(format!("{} {}", display_name(object), applied.result)),
            Err(error) => return Err(changes.roll_back(error).await),
        }
    }
    lines.iter().for_each(info);
    Ok(())
}

pub async fn revoke(hub: &ApiClient, subject: &Subject, target: &Target) -> anyhow::Result<()> {
    let existing = list_rbac(hub, &subject.selector()).await.context("cannot read the existing grants")?;
    let is_meant = |object: &Value| {
        let other = Target::of(object);
        other == *target || (other.fleet == target.fleet && target.namespace.is_none())
    };

    let (meant, others): (Vec<_>, Vec<_>) = existing.into_iter().partition(is_meant);
    delete_objects(hub, &meant).await?;
    match meant.is_empty() {
        true => warn(format!("{subject} has no grant of {target}, so nothing was revoked")),
        false => info(format!("Revoked the grant of {target} to {subject}")),
    }
    let roles = others.iter().filter(|object| object["kind"] == "ClusterRole");
    roles.for_each(|role| info(format!("They still have {}", Target::of(role))));
    Ok(())
}

/// The fleet's `Cluster`s, or `None` if kubefan does not say. Fails if a grant on the fleet could not work.
async fn members_of(hub: &ApiClient, fleet: &str) -> anyhow::Result<Option<Vec<Value>>> {
    match hub.get_path(&fleet_members_path(fleet)).await {
        Ok(list) => Ok(Some(elements(&list, "/items").to_vec())),
        Err(error) if error.is(StatusCode::NOT_FOUND) => {
            let fleets = hub.find_path(&format!("{PROXY_PATH}/fleets")).await?;
            let fleets = fleets.context("kubefan is not installed on this cluster")?;
            let names: Vec<_> = elements(&fleets, "/items").iter().map(|it| it.text("/metadata/name")).collect();
            ensure!(names.contains(&fleet), "there is no fleet {fleet}; the hub has {}", names.join(", "));
            bail!("the server is older than this command, and would ignore the grant: upgrade it first")
        }
        Err(error) => {
            warn(format!("cannot check the fleet {fleet} and its members: {error}"));
            Ok(None)
        }
    }
}

async fn check_role(hub: &ApiClient, role: &str) -> anyhow::Result<()> {
    let found = hub.find::<ClusterRole>(role).await?.with_context(|| format!("the hub has no ClusterRole {role}"))?;
    if found.rules.unwrap_or_default().is_empty() {
        warn(format!("the hub's ClusterRole {role} has no rules, so they will read nothing until it has"));
    }
    Ok(())
}
