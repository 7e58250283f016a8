//! `kubefan unjoin`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::api::{Api, ApiError};
use super::hub::{HubFlags, NamespaceFlag, dns_label};
use super::membership::account::{self, Account};
use super::membership::member_endpoint;
use super::membership::record::Record;
use super::terminal::{say, sentence, warn};

/// Remove a member's record from the hub, and optionally its account from the member
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The member's name in the fleet
    #[arg(value_parser = dns_label)]
    name: String,

    /// A kubeconfig of the member's administrator, with which to remove the account and revoke its token
    #[arg(long, value_name = "FILE")]
    member_kubeconfig: Option<PathBuf>,

    /// The member's context in that kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME", requires = "member_kubeconfig")]
    member_context: Option<String>,

    #[command(flatten)]
    own: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan unjoin east --member-kubeconfig east.kubeconfig
  kubefan unjoin east    # the cluster is gone";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (name, namespace) = (&args.name, &args.own.namespace);
    let member = match &args.member_kubeconfig {
        Some(file) => Some(Api::new("the member", &member_endpoint(file, args.member_context.as_deref())?)?),
        None => None,
    };
    let hub = args.hub.api()?;
    let mut records = Record::list(&hub, namespace).await?;
    records.retain(|record| record.member() == name);

    let account = match &member {
        Some(member) => match locate_account(&args, &hub, member, &records).await {
            Ok(account) => Some((member, account)),
            Err(error) if !records.is_empty() && is_outage(&error) => {
                warn(sentence(&error));
                None
            }
            Err(error) => return Err(error.context(format!("cannot unjoin {name}"))),
        },
        None => None,
    };

    // The record goes first, so that the server never holds a revoked token.
    for record in &records {
        hub.delete(&record.path()).await.with_context(|| format!("cannot remove the record of {name}"))?;
        say(format!("Removed the record of {name}, Secret {namespace}/{}", record.secret_name()));
    }
    if records.is_empty() {
        say(format!("The namespace {namespace} has no record of {name}"));
    }
    if let Some((member, account)) = account {
        let removed = account.remove(member).await.context("the account remains on the member, so run unjoin again")?;
        let outcome = if removed { "Removed the" } else { "The member has no" };
        say(format!("{outcome} account {}/{}", account.namespace, account.name));
    } else if records.iter().any(|record| record.account_id().is_some()) {
        warn(format!(
            "the account stays on the member, and its token stays valid: if the cluster still exists, run `kubefan \
             unjoin {name} --member-kubeconfig FILE`"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

async fn locate_account(args: &Args, hub: &Api, member: &Api, records: &[Record]) -> anyhow::Result<Account> {
    let uid = member.cluster_uid().await?;
    ensure!(
        records.iter().filter_map(Record::cluster_uid).all(|recorded| recorded == uid),
        "--member-kubeconfig leads to a different cluster than the one that was joined: correct it, or leave it out"
    );
    let id = match records.iter().find_map(Record::account_id) {
        Some(id) => id.to_owned(),
        None => account::derive_id(&hub.cluster_uid().await?, &args.own.namespace, &args.name),
    };
    Account::locate(member, &args.name, id, None).await
}

/// A cluster that is gone is silent, or has a load balancer that answers for it.
fn is_outage(error: &anyhow::Error) -> bool {
    let refusals = [http::StatusCode::UNAUTHORIZED, http::StatusCode::FORBIDDEN];
    error.downcast_ref::<ApiError>().is_some_and(|error| !refusals.into_iter().any(|code| error.is(code)))
}
