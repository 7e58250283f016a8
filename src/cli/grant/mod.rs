//! `kubefan grant`.

mod list;
mod summary;

use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use http::StatusCode;
use serde_json::Value;

use super::flags::hub::{HubFlags, dns_label};
use crate::admin::client::{ApiClient, Changes, display_name, elements, path_of, text};
use crate::admin::grants::{HeldGrant, Subject, Target, migration};
use crate::admin::install::delete_objects;
use crate::admin::rbac::list_rbac;
use crate::api::names::{PROXY_PATH, fleet_members_path};
use crate::terminal::{info, print_document, warn};

/// Let a user or a group read a named fleet, whichever clusters are in it
///
/// A grant is a ClusterRole and its binding on the hub. It gives nothing on the hub's own objects, and never adds up with
/// another grant.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("subject"))]
#[command(group = clap::ArgGroup::new("what").args(["group", "user", "list", "migrate"]).required(true).multiple(true))]
pub struct Args {
    /// The group, as the hub names it
    #[arg(long, value_name = "NAME", group = "subject", value_parser = subject_name)]
    group: Option<String>,

    /// The user, as the hub names them
    #[arg(long, value_name = "NAME", group = "subject", value_parser = subject_name)]
    user: Option<String>,

    /// The fleet; `all` is every member
    #[arg(long, value_name = "NAME", value_parser = dns_label, required_unless_present_any = ["list", "migrate"])]
    fleet: Option<String>,

    /// Only this namespace of the members [default: all of them, and nodes]
    #[arg(short, long, value_name = "NAME", value_parser = dns_label)]
    namespace: Option<String>,

    /// The hub's ClusterRole that says which types they may read
    #[arg(long, value_name = "NAME", default_value = "view", value_parser = role_name, conflicts_with = "revoke")]
    role: String,

    /// Print the objects as YAML, and change nothing
    #[arg(long, conflicts_with = "revoke")]
    print: bool,

    /// Take the grant back; without --namespace, all their grants on this fleet
    #[arg(long)]
    revoke: bool,

    /// Show who has what, or your own grants if you may not read the hub's RBAC; the other flags narrow the list
    #[arg(long, conflicts_with_all = ["role", "print", "revoke"])]
    list: bool,

    /// Convert the grants in the old format, which also open the hub's own objects; `install` does this by itself
    #[arg(long, conflicts_with_all = ["subject", "fleet", "namespace", "role", "print", "revoke", "list"])]
    migrate: bool,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan grant --group shop-team --fleet prod -n shop
  kubefan grant --user alice@example.com --fleet prod --print > grant.yaml
  kubefan grant --group shop-team --fleet prod --revoke
  kubefan grant --list";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let user = args.user.map(|name| Subject { kind: "User".to_owned(), name });
    let subject = user.or(args.group.map(|name| Subject { kind: "Group".to_owned(), name }));
    if args.list {
        let filter = list::Filter {
            subject: subject.as_ref(),
            fleet: args.fleet.as_deref(),
            namespace: args.namespace.as_deref(),
        };
        list::run(&args.hub.api()?, &filter).await?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.migrate {
        if migration::convert_all(&args.hub.api()?).await? == 0 {
            info("No grant is in the old format.");
        }
        return Ok(ExitCode::SUCCESS);
    }

    let subject = subject.context("name a --group or a --user")?;
    let target = Target { fleet: args.fleet.context("name a --fleet")?, namespace: args.namespace };
    if args.print {
        let objects = subject.objects_for(&target.with_role(&args.role));
        print_document(serde_saphyr::to_string_multiple(&objects)?.as_bytes())?;
    } else if args.revoke {
        revoke(&args.hub.api()?, &subject, &target).await?;
    } else {
        grant(&args.hub.api()?, &subject, &target, &args.role).await?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn grant(hub: &ApiClient, subject: &Subject, target: &Target, role: &str) -> anyhow::Result<()> {
    let clusters = members_of(hub, &target.fleet).await?;
    check_role(hub, role).await?;

    // Converted first, so that its holders keep their access while it is replaced.
    let mut old = migration::find(hub, &subject.selector()).await.context("cannot read the existing grants")?;
    old.retain(|old| old.target == *target && old.obstacle.is_none());
    migration::convert(hub, &old).await?;

    let grant = target.with_role(role);
    let objects = subject.objects_for(&grant);
    apply(hub, &objects).await?;
    let mut replaced = list_rbac(hub, &subject.selector()).await.context("cannot read the existing grants")?;
    replaced.retain(|old| Target::of(old) == *target && objects.iter().all(|new| path_of(new) != path_of(old)));
    delete_objects(hub, &replaced).await?;

    summary::print(&HeldGrant { subject: subject.clone(), grant, is_old: false }, clusters.as_deref());
    Ok(())
}

async fn apply(hub: &ApiClient, objects: &[Value]) -> anyhow::Result<()> {
    let mut changes = Changes::default();
    let mut lines = Vec::new();
    for object in objects {
        match changes.apply(hub, object).await {
            Ok((_, result)) => lines.push(format!("{} {result}", display_name(object))),
            Err(error) => return Err(changes.roll_back(error).await),
        }
    }
    lines.iter().for_each(info);
    Ok(())
}

async fn revoke(hub: &ApiClient, subject: &Subject, target: &Target) -> anyhow::Result<()> {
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
    match hub.get(&fleet_members_path(fleet)).await {
        Ok(list) => Ok(Some(elements(&list, "/items").to_vec())),
        Err(error) if error.is(StatusCode::NOT_FOUND) => {
            let fleets = hub.find(&format!("{PROXY_PATH}/fleets")).await?;
            let fleets = fleets.context("kubefan is not installed on this cluster")?;
            let names: Vec<_> = elements(&fleets, "/items").iter().map(|it| text(it, "/metadata/name")).collect();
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
    let found = hub.find(&format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}")).await?;
    if elements(&found.with_context(|| format!("the hub has no ClusterRole {role}"))?, "/rules").is_empty() {
        warn(format!("the hub's ClusterRole {role} has no rules, so they will read nothing until it has"));
    }
    Ok(())
}

fn subject_name(text: &str) -> anyhow::Result<String> {
    ensure!(!text.is_empty() && text.trim() == text, "a name is not empty, and has no space at an end");
    Ok(text.to_owned())
}

/// It becomes part of a URL.
fn role_name(text: &str) -> anyhow::Result<String> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.:".contains(character);
    ensure!(text.starts_with(char::is_alphanumeric) && text.chars().all(is_plain), "use letters, digits and - _ . :");
    Ok(text.to_owned())
}
