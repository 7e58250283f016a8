//! `kubefan where`.

mod check;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::time::{Instant, timeout_at};

use super::flags::duration::positive_duration;
use super::flags::filter::FilterFlags;
use super::flags::fleet::FleetFlags;
use super::flags::values::Format;
use super::output::progress::Spinner;
use super::output::{exit_status, json, omissions, table};
use crate::inspect::changes::Changes;
use crate::inspect::distribution::{self, Located, LocatedTypes, Target};
use crate::inspect::filter::Filter;
use crate::inspect::gate::Gate;
use crate::inspect::{Client, Progress, ReadError, Selection};
use crate::terminal;
use crate::workloads::distribution::ObjectCopy;

const EXAMPLES: &str = "\
Examples:
  kubefan where deployment/web -n shop --diff
  kubefan where all -A --unhealthy --fleet prod
  kubefan where deploy,sts -A --image 'nginx:1\\.2[0-4]'
  kubefan where deploy -A -l kubefan.io/cluster=west --last-known
  kubefan where pods -A -l app=web --local
  kubefan where deploy/web -n shop -l cluster.kubefan.io/env=prod --check
  kubefan where deploy/web -n shop --image ':1\\.2$' --everywhere --wait 5m";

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

    /// Fail unless every copy is healthy, and has the --image if one is given, and every cluster answered: with 1, or with
    /// 3 if only answers are lacking
    #[arg(long, conflicts_with = "unhealthy")]
    check: bool,

    /// As --check, and every cluster must have a copy
    #[arg(long, conflicts_with = "unhealthy")]
    everywhere: bool,

    /// As --check, but follow the objects for up to this long until it passes
    #[arg(long, value_name = "DURATION", value_parser = positive_duration, conflicts_with = "unhealthy")]
    wait: Option<Duration>,

    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    fleet: FleetFlags,
}

impl Args {
    fn is_check(&self) -> bool {
        self.check || self.everywhere || self.wait.is_some()
    }
}

/// What is asked for, and of whom.
struct Search<'a> {
    args: &'a Args,
    client: Client,
    targets: Vec<Target<'a>>,
    namespace: String,
    filter: Filter,
    /// `None` if nothing is checked.
    gate: Option<Gate>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let search = Search::prepare(&args).await?;
    let answer = match args.wait {
        Some(wait) => search.wait(wait).await?,
        None => {
            let spinner = Spinner::new("Listing");
            spinner.during(search.locate(&spinner.on_progress())).await?
        }
    };

    match (args.output, &answer.types[..]) {
        (Some(Format::Json), [located]) if !answer.is_several => json::print(located)?,
        (Some(Format::Json), _) => json::print(&answer)?,
        (None, _) => terminal::print_document(render(&answer, args.diff, table::wants_colour()).as_bytes())?,
    }

    let all_omissions = answer.omissions();
    all_omissions.warnings.iter().for_each(terminal::warn);
    omissions::of_types(&answer.failed).chain(omissions::of_last_known(&all_omissions)).for_each(terminal::warn);

    if has_copy_of_any(&answer) && answer.types.iter().any(|it| !has_copy(it) && !it.omissions.missing.is_empty()) {
        // A type with no table has no row that would name its missing clusters.
        omissions::of_left_out(&all_omissions).for_each(terminal::warn);
    }

    let mut verdict = search.verdict(&answer);
    let mut is_incomplete = all_omissions.is_incomplete || !answer.failed.is_empty();
    if let Some(gate) = &search.gate {
        let holdups = gate.holdups(&answer);
        is_incomplete &= !check::has_failed(&holdups);
        if let Some(wait) = args.wait {
            for holdup in &holdups {
                terminal::warn(format!("held up by {}: {}", holdup.cluster, holdup.cause));
            }
            verdict = verdict.with_context(|| format!("gave up after {} s", wait.as_secs()));
        }
    }
    exit_status::of_answer(verdict, is_incomplete)
}

pub fn render(answer: &LocatedTypes, diff: bool, colour: bool) -> String {
    let shown = answer.types.iter().filter(|located| !located.objects.is_empty());
    shown.map(|located| report::render(located, diff, colour)).collect::<Vec<_>>().join("\n")
}

impl<'a> Search<'a> {
    async fn prepare(args: &'a Args) -> anyhow::Result<Self> {
        let targets = targets(&args.targets)?;
        let gate = args.is_check().then(|| Gate::new(args.filter.image.as_deref(), args.everywhere)).transpose()?;
        // A check demands the image of every object. As a filter it would hide one that no cluster has updated.
        let filter = if gate.is_some() { Filter::default() } else { args.filter.with_text(None)? };

        let client = args.filter.configure(args.fleet.connect(args.namespace.as_deref()).await?)?;
        let namespace = match args.namespace.clone() {
            None if !args.all_namespaces => args.fleet.default_namespace(&client),
            given => given.unwrap_or_default(),
        };
        Ok(Self { args, client, targets, namespace, filter, gate })
    }

    fn selection(&self) -> Selection<'_> {
        Selection { namespace: &self.namespace, labels: self.args.selector.as_deref().unwrap_or_default(), name: "" }
    }

    async fn locate(&self, on_progress: &(dyn Fn(Progress) + Sync)) -> Result<LocatedTypes, ReadError> {
        distribution::locate_all(&self.client, &self.targets, &self.selection(), &self.filter, on_progress).await
    }

    fn verdict(&self, answer: &LocatedTypes) -> anyhow::Result<()> {
        require_copies(answer, &self.targets, &self.namespace, self.args)?;
        self.gate.as_ref().map_or(Ok(()), |gate| check::verdict(gate, answer))
    }

    /// Returns the first answer that passes, or else the last one in that time.
    async fn wait(&self, wait: Duration) -> Result<LocatedTypes, ReadError> {
        let deadline = Instant::now() + wait;
        let spinner = Spinner::new("Waiting");
        let follow = async {
            let mut latest = self.locate(&|_| {}).await;
            // An error at the start is the user's, unless it is an outage.
            if latest.as_ref().is_err_and(|error| !error.is_of_missing_cluster()) {
                return latest;
            }

            let mut changes = Changes::default();
            loop {
                match latest.as_ref().map(|answer| self.verdict(answer)) {
                    Ok(Ok(())) => return latest,
                    Ok(Err(failure)) => spinner.say(failure.to_string().trim_start_matches(check::FAILED)),
                    Err(error) => spinner.say(&error.to_string()),
                }
                let again = async {
                    changes.next(&self.client, &self.selection(), latest.as_ref().ok()).await;
                    self.locate(&|_| {}).await
                };
                let Ok(next) = timeout_at(deadline, again).await else { return latest };
                latest = next;
            }
        };
        spinner.during(follow).await
    }
}

/// Fails if an object that is named, or is to be checked, has no current copy.
fn require_copies(answer: &LocatedTypes, targets: &[Target<'_>], namespace: &str, args: &Args) -> anyhow::Result<()> {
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
        for (cluster, cause) in &answer.omissions().missing {
            nothing += &format!("; {cluster} could not be asked: {cause}");
        }
        ensure!(targets.iter().all(|target| target.name.is_empty()) && !args.is_check(), nothing);
        terminal::warn(nothing);
    } else {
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

fn has_copy_of_any(answer: &LocatedTypes) -> bool {
    answer.types.iter().any(has_copy)
}

fn current_if_any_is_old(types: &[&Located]) -> &'static str {
    if types.iter().all(|located| located.omissions.last_known.is_empty()) { "" } else { " current" }
}

/// As in `no pods` or `no deployment.apps/web`.
fn none_of(types: &[&Located]) -> String {
    let what = |it: &&Located| if it.name.is_empty() { it.resource.name() } else { it.resource.object_name(&it.name) };
    format!("no{} {}", current_if_any_is_old(types), types.iter().map(what).collect::<Vec<_>>().join(", "))
}
