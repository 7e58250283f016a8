//! `kubefan where`.

mod report;

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::flags::fleet::FleetFlags;
use super::flags::output::Format;
use super::output::table;
use super::output::{json, terminal};
use crate::dashboard::questions::distribution::{self, Located, Selection};
use crate::workloads::health::Health;

const EXAMPLES: &str = "\
Examples:
  kubefan where deployment/web -n shop --diff
  kubefan where pods -A -l app=web --local
  kubefan where deploy/web -n shop -l cluster.kubefan.io/env=prod --check";

/// Show where an application runs, how healthy it is, and how the clusters differ
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A type as kubectl names it, alone or with an object's name
    #[arg(value_name = "TYPE[/NAME]")]
    target: String,

    /// The object's name, if it does not follow a slash
    name: Option<String>,

    /// The namespace to look in [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// A label selector. kubefan.io/cluster and cluster.kubefan.io/KEY choose clusters
    #[arg(short = 'l', long)]
    selector: Option<String>,

    /// Also show the fields in which the copies differ
    #[arg(long)]
    diff: bool,

    /// Fail unless every copy is healthy and every cluster answered
    #[arg(long)]
    check: bool,

    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    fleet: FleetFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (resource, name) = match (args.target.split_once('/'), args.name.as_deref()) {
        (Some(_), Some(_)) => bail!("name one object, as TYPE/NAME or as TYPE NAME"),
        (Some((_, "")), _) | (_, Some("")) => bail!("the object's name is empty"),
        (Some(both), None) => both,
        (None, name) => (args.target.as_str(), name.unwrap_or_default()),
    };
    let namespace = match args.namespace {
        None if !args.all_namespaces => args.fleet.default_namespace(),
        given => given.unwrap_or_default(),
    };
    let selection = Selection { resource, name, namespace: &namespace, selector: &args.selector.unwrap_or_default() };
    let located = distribution::locate(&args.fleet.connect().await?, &selection).await?;

    match args.output {
        Some(Format::Json) => json::print(&located)?,
        None => terminal::print_document(report::render(&located, args.diff, table::wants_colour()).as_bytes())?,
    }
    located.omissions.warnings.iter().for_each(terminal::warn);
    if located.objects.iter().all(|distribution| distribution.present().next().is_none()) {
        let nothing = nothing_found(&located, &selection);
        ensure!(name.is_empty() && !args.check, nothing);
        terminal::warn(nothing);
    }
    if args.check {
        check(&located)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn nothing_found(located: &Located, selection: &Selection) -> String {
    let what =
        if selection.name.is_empty() { located.resource.name() } else { located.resource.object_name(selection.name) };
    let mut message = format!("found no {what}");
    if located.resource.namespaced && !selection.namespace.is_empty() {
        message += &format!(" in namespace {}", selection.namespace);
    }
    for (cluster, cause) in &located.omissions.missing {
        message += &format!("; {cluster} could not be asked: {cause}");
    }
    message
}

fn check(located: &Located) -> anyhow::Result<()> {
    let copies = located.objects.iter().flat_map(|distribution| distribution.present());
    let unhealthy: BTreeSet<_> =
        copies.filter(|copy| copy.status.health != Health::Healthy).map(|copy| copy.cluster.as_str()).collect();
    let missing = located.omissions.missing.keys().map(String::as_str).collect();
    let problems = [("not healthy in", Vec::from_iter(unhealthy)), ("no answer from", missing)];
    let problems = problems.iter().filter(|(_, clusters)| !clusters.is_empty());
    let problems: Vec<_> = problems.map(|(problem, clusters)| format!("{problem} {}", clusters.join(", "))).collect();
    ensure!(problems.is_empty(), "the check failed: {}", problems.join("; "));
    Ok(())
}
