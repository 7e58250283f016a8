//! What each tool asks of the fleet, and its lines.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};

use super::answer::Answer;
use super::arguments::{self, MAX_LOG_LINES};
use crate::cli::output::table::{self, cell};
use crate::cli::output::{omissions, rows};
use crate::cli::{changes, find, where_};
use crate::inspect::distribution::{self, Target};
use crate::inspect::filter::Filter;
use crate::inspect::history::{self, ChangesRequest};
use crate::inspect::logs::{self, LogRequest};
use crate::inspect::search::{self, SearchRequest};
use crate::inspect::tables::{self, Rest, TableRequest};
use crate::inspect::{Client, FailedTypes, Narrowing, Omissions, Selection, cluster_list, manifest};
use crate::terminal::escape_controls;

/// More would seldom fit.
const MAX_ROWS: usize = 2000;
const MAX_CHANGES: usize = 300;

pub async fn clusters(client: &Client, arguments: &arguments::Clusters) -> anyhow::Result<Answer> {
    let client = client.clone().narrowed(&Narrowing { fleet: "", cluster: "", cluster_labels: &arguments.labels })?;
    let described = cluster_list::describe(&client, &cluster_list::read(&client).await?).await?;

    let mut omissions = Omissions::default();
    let mut lines = vec![["NAME", "READY", "VERSION", "LABELS"].join("\t")];
    for cluster in described {
        if cluster.ready == Some(false) {
            omissions.missing.insert(cluster.name.clone(), cluster.cause);
        }
        let labels: Vec<_> = cluster.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let ready = cluster.ready.map_or("unknown".to_owned(), |ready| ready.to_string());
        lines.push(table::tab_separated(&[&cluster.name, &ready, &cluster.version, &labels.join(",")].map(cell)));
    }
    Ok(Answer { notes: notes(&omissions, &FailedTypes::new()), ..Answer::new(lines, "Choose clusters with `labels`.") })
}

pub async fn find(client: &Client, arguments: &arguments::Find) -> anyhow::Result<Answer> {
    let arguments::Find { text, unhealthy, image, uses, types, namespace, labels } = arguments;
    let is_narrowed = *unhealthy || [text, image, uses, types, labels].iter().any(|it| !it.is_empty());
    ensure!(is_narrowed, "give at least one of text, unhealthy, image, uses, types and labels");
    let filter = Filter::new(if_given(text), if_given(image), *unhealthy)?.with_uses(if_given(uses))?;
    let namespaces = if namespace.is_empty() { &client.own_namespaces } else { std::slice::from_ref(namespace) };
    let request = SearchRequest { types: &split(types), namespaces, labels, fields: "", filter: &filter };
    let found = search::search(client, &request, &|_| {}).await?;

    let mut notes = notes(&found.omissions, &found.failed);
    notes.extend(namespace_note(namespace, namespaces));
    let lines = match &found.objects[..] {
        [] => vec![format!("Found nothing among {}.", found.types.join(", "))],
        objects => find::rows(objects).iter().map(|row| table::tab_separated(row)).collect(),
    };
    Ok(Answer { notes, ..Answer::new(lines, "Add a namespace, types or labels, or count with the tool `query`.") })
}

pub async fn query(client: &Client, arguments: &arguments::Query) -> anyhow::Result<Answer> {
    let namespace = namespace_to_read(client, &arguments.namespace)?;
    let request = TableRequest {
        types: &split(&arguments.types),
        selection: Selection { namespace, labels: &arguments.labels, name: "" },
        fields: &arguments.query,
        max_rows: Some(MAX_ROWS),
    };
    ensure!(!request.types.is_empty(), "name a type, such as pods");
    let answer = tables::read(client, &request, &|_| {}).await?;

    let to_line = |cells: Vec<String>| table::tab_separated(&Vec::from_iter(cells.iter().map(cell)));
    let mut lines: Vec<String> = rows::blocks(&answer.tables).into_iter().flatten().map(to_line).collect();
    if lines.is_empty() {
        lines.push("Found nothing.".to_owned());
    }
    let unread =
        answer.tables.iter().map(|table| if let Rest::Known(rows) = table.rest { Some(rows) } else { None }).sum();
    let mut notes = notes(&answer.omissions, &answer.failed);
    notes.extend(namespace_note(&arguments.namespace, &client.own_namespaces));
    let advice =
        "Add terms or a namespace, choose columns with select=KEY, take sortBy=KEY,top=N, or count with countBy=KEY.";
    Ok(Answer { notes, unread, ..Answer::new(lines, advice) })
}

pub async fn locate(client: &Client, arguments: &arguments::Where) -> anyhow::Result<Answer> {
    let (types, name) = arguments.target.split_once('/').unwrap_or((&arguments.target, ""));
    let namespace = namespace_to_read(client, &arguments.namespace)?;
    let selection = Selection { namespace, labels: &arguments.labels, name: "" };
    let filter = Filter::new(None, None, arguments.unhealthy)?;
    let located = distribution::locate_all(client, &[Target { types, name }], &selection, &filter, &|_| {}).await?;

    let mut lines: Vec<String> = where_::render(&located, arguments.diff, false).lines().map(str::to_owned).collect();
    if lines.is_empty() {
        lines.push("Found nothing.".to_owned());
    }
    let mut notes = notes(&located.omissions(), &located.failed);
    notes.extend(namespace_note(&arguments.namespace, &client.own_namespaces));
    Ok(Answer { notes, ..Answer::new(lines, "Name one object, add a namespace or labels, or set `unhealthy`.") })
}

pub async fn changes(client: &Client, arguments: &arguments::Changes) -> anyhow::Result<Answer> {
    let (types, name) = changes::split_target(&arguments.target)?;
    let namespace = namespace_to_read(client, &arguments.namespace)?;
    let request = ChangesRequest {
        types: &types,
        selection: Selection { namespace, labels: &arguments.labels, name },
        since: if_given(&arguments.since).unwrap_or(changes::DEFAULT_SINCE),
        until: &arguments.until,
        with_status: arguments.status,
        with_objects: arguments.diff,
        limit: MAX_CHANGES,
    };
    let timeline = history::timeline(client, &request, &|_| {}).await?;

    let mut lines: Vec<String> =
        changes::report::render(&timeline, &request, false)?.lines().map(str::to_owned).collect();
    lines.extend(timeline.changes.is_empty().then(|| "Found no changes.".to_owned()));
    let mut notes = notes(&timeline.omissions, &timeline.failed);
    let with_gaps = BTreeSet::from_iter(timeline.gaps.iter().map(|it| it.gap.cluster.as_str()));
    let with_gaps = Vec::from_iter(with_gaps).join(", ");
    notes.extend(
        if_given(&with_gaps).map(|names| format!("INCOMPLETE. A part of the period is not on record for: {names}")),
    );
    notes.extend(namespace_note(&arguments.namespace, &client.own_namespaces));
    let unread = Some(0).filter(|_| !timeline.is_cut);
    Ok(Answer {
        notes,
        unread,
        keeps_end: true,
        ..Answer::new(lines, "Name a target or a namespace, or give `until`.")
    })
}

pub async fn get(client: &Client, arguments: &arguments::Get) -> anyhow::Result<Answer> {
    ensure!(!arguments.name.is_empty(), "name the object, as NAME@CLUSTER");
    // An old copy must not pass for the present one.
    let client = client.clone().without_last_known();
    let manifest = manifest::read(&client, &arguments.r#type, &arguments.namespace, &arguments.name).await?;

    let cluster = if_given(&manifest.cluster).map(|cluster| format!("# In cluster {cluster}"));
    let health = format!("# {}: {}", manifest.status.health.name(), manifest.status.reason);
    let comments = cluster.as_deref().into_iter().chain([health.trim_end_matches([':', ' '])]);
    let lines = comments.chain(manifest.yaml.lines()).map(escape_controls);
    Ok(Answer::new(lines.collect(), "Read single fields with the tool `query`, as in name=NAME,select=PATH."))
}

pub async fn logs(client: &Client, arguments: &arguments::Logs) -> anyhow::Result<Answer> {
    let arguments::Logs { pod, namespace, container, previous, lines } = arguments;
    ensure!((1..=MAX_LOG_LINES).contains(lines), "lines takes a number from 1 to {MAX_LOG_LINES}");
    // One more tells whether there are earlier ones.
    let request = LogRequest { namespace, pod, container, previous: *previous, lines: lines + 1 };
    let log = logs::read(client, &request).await?;

    let mut read: Vec<String> = log.lines().map(escape_controls).collect();
    let earlier = read.drain(..read.len().saturating_sub(*lines)).len();
    if read.is_empty() {
        read.push("The log is empty.".to_owned());
    }
    let unread = Some(0).filter(|_| earlier == 0);
    Ok(Answer { unread, keeps_end: true, ..Answer::new(read, "`lines` says how many to read.") })
}

/// The missing clusters are named together first, so that all are known even if not every cause fits.
fn notes(omissions: &Omissions, failed: &FailedTypes) -> Vec<String> {
    let clusters: Vec<&str> = omissions.missing.keys().map(String::as_str).collect();
    let types: Vec<&str> = failed.keys().map(String::as_str).collect();
    let lacking = [("clusters", clusters), ("types", types)].into_iter().filter(|(_, names)| !names.is_empty());
    let lacking =
        lacking.map(|(what, names)| format!("INCOMPLETE. Missing {what} ({}): {}", names.len(), names.join(", ")));
    lacking.chain(omissions::describe(omissions, failed)).collect()
}

/// Empty for all. A user who is granted only some namespaces may not ask for all.
fn namespace_to_read<'a>(client: &'a Client, given: &'a str) -> anyhow::Result<&'a str> {
    match &client.own_namespaces[..] {
        [only] if given.is_empty() => Ok(only),
        several @ [_, _, ..] if given.is_empty() => bail!("give a namespace: the user may read {}", several.join(", ")),
        _ => Ok(given),
    }
}

fn namespace_note(given: &str, read: &[String]) -> Option<String> {
    (given.is_empty() && !read.is_empty()).then(|| format!("only in {}, which the user is granted", read.join(", ")))
}

fn if_given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn split(types: &str) -> Vec<String> {
    types.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
