//! `kubefan grant`.

mod list;
mod summary;

use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::flags::hub::{HubFlags, dns_label};
use crate::admin::grants::{HeldGrant, Subject, Target, manage, migration};
use crate::terminal::{info, print_document};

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
        manage::revoke(&args.hub.api()?, &subject, &target).await?;
    } else {
        let clusters = manage::grant(&args.hub.api()?, &subject, &target, &args.role).await?;
        summary::print(&HeldGrant { subject, grant: target.with_role(&args.role), is_old: false }, clusters.as_deref());
    }
    Ok(ExitCode::SUCCESS)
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
