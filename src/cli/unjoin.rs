//! `kubefan unjoin`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::flags::hub::{HubFlags, InstalledNamespaceFlag, dns_label};
use crate::admin::client::{ApiClient, ApiError, DryRun};
use crate::admin::membership::account::{self, Account, DEFAULT_NAMESPACE};
use crate::admin::membership::kubeconfig::member_endpoint;
use crate::admin::membership::record::Record;
use crate::admin::membership::removal::{leave_member, revoke_agent_tokens};
use crate::terminal::{error_chain, info, warn};

/// Remove a member's record from the hub and revoke its token, and optionally remove its account from the member
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The member's name in the fleet
    #[arg(value_parser = dns_label)]
    name: String,

    /// A kubeconfig of the member's administrator, with which to remove the account and the agent
    #[arg(long, value_name = "FILE")]
    member_kubeconfig: Option<PathBuf>,

    /// The member's context in that kubeconfig, or else in the hub's [default: the current one of --member-kubeconfig]
    #[arg(long, value_name = "NAME")]
    member_context: Option<String>,

    #[command(flatten)]
    install_namespace: InstalledNamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan unjoin east --member-kubeconfig east.kubeconfig
  kubefan unjoin east    # revokes the token, and lists what is left";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let member = match (args.member_kubeconfig.as_deref(), args.member_context.as_deref()) {
        (None, None) => None,
        (file, context) => {
            Some(ApiClient::new("the member", &member_endpoint(file.or(args.hub.kubeconfig.as_deref()), context)?)?)
        }
    };
    let hub = args.hub.api()?;
    let name = &args.name;
    let namespace = &args.install_namespace.resolve(&hub).await;
    let mut records = Record::list(&hub, namespace).await?;
    records.retain(|record| record.member() == name);

    let account = match &member {
        Some(member) => match locate_account(name, namespace, &hub, member, &records).await {
            Ok(account) => Some((member, account)),
            Err(error) if !records.is_empty() && is_unavailable(&error) => {
                warn(error_chain(&error));
                None
            }
            Err(error) => return Err(error.context(format!("cannot unjoin {name}"))),
        },
        None => None,
    };

    for record in &records {
        let cannot_remove = || format!("cannot remove the record of {name}");
        // The record goes last, since it holds the means to revoke. A caller who may not delete it must revoke nothing.
        hub.delete(&record.reference(), DryRun::All).await.with_context(cannot_remove)?;
        revoke_agent_tokens(&hub, namespace, std::slice::from_ref(record)).await?;
        if account.is_none() || record.account_id().is_none() {
            leave_member(record).await;
        }
        hub.delete(&record.reference(), DryRun::No).await.with_context(cannot_remove)?;
        info(format!("Removed the record of {name}, Secret {namespace}/{}", record.secret_name()));
    }

    if records.is_empty() {
        info(format!("The namespace {namespace} has no record of {name}"));
    }
    if let Some((member, account)) = account {
        let removed = account.remove(member).await.context("the account remains on the member, so run unjoin again")?;
        let outcome = if removed { "Removed the" } else { "The member has no" };
        info(format!("{outcome} account {}/{}", account.namespace, account.name));
    }
    Ok(ExitCode::SUCCESS)
}

async fn locate_account(
    name: &str,
    namespace: &str,
    hub: &ApiClient,
    member: &ApiClient,
    records: &[Record],
) -> anyhow::Result<Account> {
    let uid = member.cluster_uid().await?;
    ensure!(
        records.iter().filter_map(Record::cluster_uid).all(|recorded| recorded == uid),
        "--member-kubeconfig leads to a different cluster than the one that was joined: correct it, or leave it out"
    );

    let id = match records.iter().find_map(Record::account_id) {
        Some(id) => id.to_owned(),
        None => account::derive_id(&hub.cluster_uid().await?, namespace, name),
    };
    let mut account = Account::new(name, id, DEFAULT_NAMESPACE);
    account.locate(member).await?;
    Ok(account)
}

/// A deleted cluster gives no response, or its load balancer returns an error. 401 and 403 show that it still exists.
fn is_unavailable(error: &anyhow::Error) -> bool {
    let auth_errors = [http::StatusCode::UNAUTHORIZED, http::StatusCode::FORBIDDEN];
    error.downcast_ref::<ApiError>().is_some_and(|error| !auth_errors.into_iter().any(|code| error.is(code)))
}
