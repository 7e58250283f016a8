//! `kubefan where`.

mod report;

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::fleet_flags::FleetFlags;
use super::table::{self, Format};
use super::terminal;
use crate::dashboard::questions::spread::{self, Answer, Question};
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
    let question = Question { resource, name, namespace: &namespace, selector: &args.selector.unwrap_or_default() };
    let answer = spread::ask(&args.fleet.connect().await?, &question).await?;

    match args.output {
        Some(Format::Json) => table::print_json(&answer)?,
        None => terminal::emit(report::render(&answer, args.diff, table::wants_colour()).as_bytes())?,
    }
    answer.gaps.warnings.iter().for_each(terminal::warn);
    if answer.objects.iter().all(|spread| spread.present().next().is_none()) {
        let nothing = nothing_found(&answer, &question);
        ensure!(name.is_empty() && !args.check, nothing);
        terminal::warn(nothing);
    }
    if args.check {
        check(&answer)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn nothing_found(answer: &Answer, question: &Question) -> String {
    let what = if question.name.is_empty() { answer.resource.name() } else { answer.resource.title_of(question.name) };
    let mut sentence = format!("found no {what}");
    if answer.resource.namespaced && !question.namespace.is_empty() {
        sentence += &format!(" in namespace {}", question.namespace);
    }
    for (cluster, cause) in &answer.gaps.missing {
        sentence += &format!("; {cluster} could not be asked: {cause}");
    }
    sentence
}

fn check(answer: &Answer) -> anyhow::Result<()> {
    let copies = answer.objects.iter().flat_map(|spread| spread.present());
    let unhealthy: BTreeSet<_> =
        copies.filter(|copy| copy.verdict.health != Health::Healthy).map(|copy| copy.cluster.as_str()).collect();
    let silent = answer.gaps.missing.keys().map(String::as_str).collect();
    let faults = [("not healthy in", Vec::from_iter(unhealthy)), ("no answer from", silent)];
    let faults = faults.iter().filter(|(_, clusters)| !clusters.is_empty());
    let faults: Vec<_> = faults.map(|(fault, clusters)| format!("{fault} {}", clusters.join(", "))).collect();
    ensure!(faults.is_empty(), "the check failed: {}", faults.join("; "));
    Ok(())
}
