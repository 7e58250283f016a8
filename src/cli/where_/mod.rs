//! `kubefan where`.

mod line_diff;
mod report;

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::flags::filter::FilterFlags;
use super::flags::fleet::FleetFlags;
use super::flags::values::Format;
use super::output::progress::Spinner;
use super::output::{exit_status, json, omissions, table};
use crate::inspect::distribution::{self, Located, LocatedTypes, Target};
use crate::inspect::{Omissions, Selection};
use crate::terminal;
use crate::workloads::distribution::ObjectCopy;
use crate::workloads::health::Health;

const EXAMPLES: &str = "\
Examples:
  kubefan where deployment/web -n shop --diff
  kubefan where all -A --unhealthy --fleet prod
  kubefan where deploy,sts -A --image 'nginx:1\\.2[0-4]'
  kubefan where deploy -A -l kubefan.io/cluster=west --last-known
  kubefan where pods -A -l app=web --local
  kubefan where deploy/web -n shop -l cluster.kubefan.io/env=prod --check";

/// Show where an application runs, how healthy it is, and how the clusters differ
///
/// It exits with 3 if the answer is incomplete, and otherwise with 1 if a named object is found nowhere.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Types as kubectl names them, or `all`: TYPE[,TYPE...] [NAME], or TYPE/NAME [TYPE/NAME...]
    #[arg(value_name = "TYPE[/NAME]", required = true)]
    targets: Vec<String>,

    /// The namespace to look in [default: the context's, or else the one that you are granted]
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// A label selector. kubefan.io/cluster and cluster.kubefan.io/KEY choose clusters
    #[arg(short = 'l', long)]
    selector: Option<String>,

    #[command(flatten)]
    filter: FilterFlags,

    /// Also show the fields in which the copies differ
    #[arg(long)]
    diff: bool,

    /// Fail unless every copy is healthy and every cluster answered: with 1, or with 3 if only answers are lacking
    #[arg(long, conflicts_with = "unhealthy")]
    check: bool,

    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    fleet: FleetFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let targets = targets(&args.targets)?;
    let filter = args.filter.with_text(None)?;
    let client = args.filter.configure(args.fleet.connect(args.namespace.as_deref()).await?)?;
    let namespace = match args.namespace.clone() {
        None if !args.all_namespaces => args.fleet.default_namespace(&client),
        given => given.unwrap_or_default(),
    };

    let labels = args.selector.clone().unwrap_or_default();
    let selection = Selection { namespace: &namespace, labels: &labels, ..Selection::default() };
    let spinner = Spinner::new("Listing");
    let on_progress = spinner.on_progress();
    let answer = spinner.during(distribution::locate_all(&client, &targets, &selection, &filter, &on_progress)).await?;

    match (args.output, &answer.types[..]) {
        (Some(Format::Json), [located]) if !answer.is_several => json::print(located)?,
        (Some(Format::Json), _) => json::print(&answer)?,
        (None, types) => {
            let shown = types.iter().filter(|located| !located.objects.is_empty());
            let blocks: Vec<_> = shown.map(|it| report::render(it, args.diff, table::wants_colour())).collect();
            terminal::print_document(blocks.join("\n").as_bytes())?;
        }
    }

    let all_omissions = omissions_of(&answer.types);
    all_omissions.warnings.iter().for_each(terminal::warn);
    omissions::warn_of_types(&answer.failed);
    omissions::warn_of_last_known(&all_omissions);

    let mut verdict = require_copies(&answer, &all_omissions, &targets, &namespace, &args);
    let mut is_incomplete = all_omissions.is_incomplete || !answer.failed.is_empty();
    if args.check {
        verdict = verdict.and_then(|()| check(&answer));
        // An unhealthy copy fails the check, whatever the missing clusters have.
        is_incomplete &= unhealthy_clusters(&answer).is_empty();
    }
    exit_status::of_answer(verdict, is_incomplete)
}

/// Fails if an object that is named, or is to be checked, has no current copy.
fn require_copies(
    answer: &LocatedTypes,
    all_omissions: &Omissions,
    targets: &[Target<'_>],
    namespace: &str,
    args: &Args,
) -> anyhow::Result<()> {
    let conclusion = |what: &str, types: &[&Located]| {
        let is_in_namespace = !namespace.is_empty() && types.iter().any(|located| located.resource.namespaced);
        let place = if is_in_namespace { format!(" in namespace {namespace}") } else { String::new() };
        format!("found {what}{place}{}", args.filter.describe())
    };

    let unfound: Vec<_> = answer.types.iter().filter(|located| !has_copy(located)).collect();
    if unfound.len() == answer.types.len() {
        let what = match answer.is_several {
            true => format!("nothing{} for \"{}\"", current_if_any_is_old(&unfound), args.targets.join(" ")),
            false => none_of(&unfound),
        };

        let mut nothing = conclusion(&what, &unfound);
        if !answer.failed.is_empty() {
            nothing += "; not every type could be listed";
        }
        for (cluster, cause) in &all_omissions.missing {
            nothing += &format!("; {cluster} could not be asked: {cause}");
        }
        ensure!(targets.iter().all(|target| target.name.is_empty()) && !args.check, nothing);
        terminal::warn(nothing);
    } else {
        // A type with no table has no row that would name its missing clusters.
        if unfound.iter().any(|located| !located.omissions.missing.is_empty()) {
            omissions::warn_of_clusters(all_omissions);
        }
        // Each `TYPE/NAME` must exist, while one name with several types need only be among them.
        let is_answered = |target| answer.types.iter().any(|located| located.target == target && has_copy(located));
        let required: Vec<_> = unfound.into_iter().filter(|located| !is_answered(located.target)).collect();
        ensure!(required.is_empty(), conclusion(&none_of(&required), &required));
    }
    Ok(())
}

fn targets(words: &[String]) -> anyhow::Result<Vec<Target<'_>>> {
    let pairs: Option<Vec<_>> = words.iter().map(|word| word.split_once('/')).collect();
    let pairs = match (words, pairs) {
        (_, Some(pairs)) => pairs,
        ([types], None) => return Ok(vec![Target { types, name: "" }]),
        ([types, name], None) if !types.contains('/') => vec![(types.as_str(), name.as_str())],
        _ => bail!("name one object, as TYPE/NAME or as TYPE NAME, or several, each as TYPE/NAME"),
    };
    ensure!(pairs.iter().all(|(_, name)| !name.is_empty()), "the object's name is empty");
    Ok(pairs.into_iter().map(|(types, name)| Target { types, name }).collect())
}

/// Last known copies do not count: the cluster may no longer have them.
fn current_copies(located: &Located) -> impl Iterator<Item = &ObjectCopy> {
    let copies = located.objects.iter().flat_map(|distribution| distribution.present());
    copies.filter(|copy| !located.omissions.last_known.contains_key(&copy.cluster))
}

fn has_copy(located: &Located) -> bool {
    current_copies(located).next().is_some()
}

fn current_if_any_is_old(types: &[&Located]) -> &'static str {
    if types.iter().all(|located| located.omissions.last_known.is_empty()) { "" } else { " current" }
}

fn omissions_of(types: &[Located]) -> Omissions {
    Omissions::of_types(types.iter().map(|located| (located.resource.name(), &located.omissions)))
}

/// As in `no pods` or `no deployment.apps/web`.
fn none_of(types: &[&Located]) -> String {
    let what = |it: &&Located| if it.name.is_empty() { it.resource.name() } else { it.resource.object_name(&it.name) };
    format!("no{} {}", current_if_any_is_old(types), types.iter().map(what).collect::<Vec<_>>().join(", "))
}

fn unhealthy_clusters(answer: &LocatedTypes) -> BTreeSet<&str> {
    let copies = answer.types.iter().flat_map(current_copies);
    copies.filter(|copy| copy.status.health != Health::Healthy).map(|copy| copy.cluster.as_str()).collect()
}

fn check(answer: &LocatedTypes) -> anyhow::Result<()> {
    let unhealthy = unhealthy_clusters(answer);
    let missing = answer.types.iter().flat_map(|it| it.omissions.missing.keys()).map(String::as_str).collect();
    let failed = answer.failed.keys().map(String::as_str).collect();
    let problems = [("not healthy in", unhealthy), ("no answer from", missing), ("could not list", failed)];
    let problems = problems.map(|(problem, names)| (problem, Vec::from_iter(names)));
    let problems = problems.iter().filter(|(_, clusters)| !clusters.is_empty());
    let problems: Vec<_> = problems.map(|(problem, clusters)| format!("{problem} {}", clusters.join(", "))).collect();
    ensure!(problems.is_empty(), "the check failed: {}", problems.join("; "));
    Ok(())
}
