//! `kubefan install`.

mod args;
mod deployment;
mod history;
mod memory;
mod plan;
mod serve_flags;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

pub use self::args::Args;
use self::plan::Plan;
use self::serve_flags::ServeParser;
use super::stop_signal::StopSignal;
use crate::admin::client::{ApiClient, Changes, display_name};
use crate::admin::grants;
use crate::admin::grants::migration::{self, OldGrant};
use crate::admin::install::existing::Existing;
use crate::admin::install::rollout::{self, Pods};
use crate::admin::install::{availability, delete_objects};
use crate::terminal::{error_chain, info, warn};

/// `command_line` is kubefan's own parser, which validates the flags that the pods will get.
pub async fn run(args: Args, command_line: clap::Command) -> anyhow::Result<ExitCode> {
    let parser = ServeParser::new(command_line);
    deployment::check_named_flags(&args, &parser)?;
    let hub = args.hub.api()?;
    let existing = Existing::read(&hub, args.namespace.as_deref()).await?;
    let plan = Plan::new(&hub, &args, &existing, &parser).await;
    let plan = plan.map_err(|error| anyhow!("{}; nothing was changed", error_chain(&error)))?;
    plan.warnings.iter().for_each(warn);
    if args.dry_run {
        print_dry_run(&plan, &old_grants(&hub).await?);
        return Ok(ExitCode::SUCCESS);
    }

    let mut changes = Changes::default();
    for step in &plan.steps {
        if let Err(error) = step.execute(&hub, &mut changes).await {
            return Err(changes.roll_back(error).await);
        }
    }

    let Some(pods) = &plan.awaited_pods else {
        delete_objects(&hub, &plan.obsolete).await?;
        info("`kubefan serve` registers the API once the hub reaches it. Check that with: kubefan doctor");
        convert_grants_if_served(&hub).await?;
        return Ok(ExitCode::SUCCESS);
    };
    if let Err(error) = wait_until_serving(&hub, pods, args.timeout()).await {
        // An upgrade goes back to the pods that the hub used before. A first installation's stay, to be looked at.
        return Err(if existing.is_registered() { changes.roll_back(error).await } else { error });
    }

    // The new pods serve and the old ones are gone, so what only those needed can go.
    delete_objects(&hub, &plan.obsolete).await?;
    migration::convert_all(&hub).await.context("kubefan is running, but not every grant was converted")?;
    info("kubefan is running. Add a member with: kubefan join NAME --member-kubeconfig FILE");
    Ok(ExitCode::SUCCESS)
}

async fn old_grants(hub: &ApiClient) -> anyhow::Result<Vec<OldGrant>> {
    migration::find(hub, grants::SELECTOR).await.context("cannot read the grants")
}

/// For a run that does not wait for the server, which may still be the old one.
async fn convert_grants_if_served(hub: &ApiClient) -> anyhow::Result<()> {
    if old_grants(hub).await?.is_empty() {
        return Ok(());
    }
    match migration::check_server(hub).await {
        Ok(()) => drop(migration::convert_all(hub).await?),
        Err(error) => warn(error),
    }
    Ok(())
}

fn print_dry_run(plan: &Plan, old_grants: &[OldGrant]) {
    for step in &plan.steps {
        step.print(" (dry run)");
    }
    for object in &plan.obsolete {
        info(format!("{} deleted (dry run)", display_name(object)));
    }
    for grant in old_grants.iter().filter(|grant| grant.obstacle.is_none()) {
        info(format!("Converted {grant} (dry run)"));
    }
}

async fn wait_until_serving(hub: &ApiClient, pods: &Pods, timeout: Duration) -> anyhow::Result<()> {
    let mut stop_signal = StopSignal::catch()?;
    let serving = async {
        rollout::wait_for_pods(hub, pods, timeout).await?;
        info("Waiting for kubefan's API");
        rollout::wait_for_old_pods(hub, &pods.namespace).await;
        availability::wait(hub, &pods.network, timeout).await
    };
    tokio::select! {
        outcome = serving => outcome,
        () = stop_signal.next() => bail!("interrupted before the new pods served"),
    }
}
