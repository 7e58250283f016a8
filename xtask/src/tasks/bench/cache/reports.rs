//! What a portal and an audit ask of cached pods: chosen fields, sorted pages and sums.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use xtask::{Client, Connection};

use crate::tasks::bench::fetch::time;
use crate::tasks::bench::objects::{PODS, name, restarts, team};
use crate::tasks::bench::real::{Members, time_cached_document};
use crate::tasks::bench::report::{Report, Samples};
use crate::tasks::bench::setup::gzip;

const SIX_FIELDS: &str = "select=name,select=metadata.namespace,select=CLUSTER,select=spec.nodeName,select=status.phase,\
                          select=spec.containers[*].image";
const SUM_BY_TEAM: &str = "countBy=metadata.labels.team,sum=requests.cpu";
const PAGE: usize = 50;

/// One request, and a part of its answer that is known.
struct Probe {
    what: String,
    path: String,
    read: fn(&Value) -> Value,
    expected: Value,
}

pub fn run(members: &Members, reader: &Client, rounds: usize, report: &mut Report) -> Result<()> {
    chosen_fields(members, reader, report)?;

    let connection = gzip(reader).fleet().connect()?;
    let mut by_restarts: Vec<_> = members.all_pods().collect();
    by_restarts.sort_by_key(|(_, index)| Reverse(restarts(*index)));
    // Against the order of the list, so that each pod in turn is among the first so far.
    let mut by_name = by_restarts.clone();
    by_name.sort_by_key(|(cluster, index)| (Reverse(*index), *cluster));

    let mut probes = vec![sum_by_team(members)];
    probes.extend(first_and_later_page(members, &connection, "sortBy=-restarts", &by_restarts)?);
    probes.extend(first_and_later_page(members, &connection, "sortBy=-name", &by_name)?);
    let direct = members.direct(gzip)?;
    let fastest = members.cached(gzip)?;
    for probe in probes {
        let mut ours = || probe.time(members, &connection);
        let [ours, direct, fastest] =
            Samples::interleaved(rounds, [&mut ours, &mut || time(&direct), &mut || time(&fastest)])?;
        report.ratio(
            &format!("{}: time against whole lists, `resourceVersion=0`", probe.what),
            [&ours, &fastest],
            None,
        );
        report.ratio(&format!("{}: time against whole consistent lists", probe.what), [&ours, &direct], Some(0.02));
    }
    Ok(())
}

impl Probe {
    fn time(&self, members: &Members, connection: &Connection) -> Result<Duration> {
        let (elapsed, answer) = time_cached_document(connection, &self.path, members.clusters.len())?;
        let found = (self.read)(&answer);
        ensure!(found == self.expected, "{} gave {:.300}", self.what, found.to_string());
        Ok(elapsed)
    }
}

fn path_of(selector: &str, more: &str) -> String {
    format!(
        "{PODS}?{more}&{}",
        form_urlencoded::Serializer::new(String::new()).append_pair("fieldSelector", selector).finish()
    )
}

fn chosen_fields(members: &Members, reader: &Client, report: &mut Report) -> Result<()> {
    let view = reader.fleet();
    let whole = view.try_get(PODS)?.text().len();
    for (form, client, more) in
        [("objects", view.clone(), ""), ("a Table of cells alone", view.tables(), "includeObject=None")]
    {
        let answer = client.try_get(&path_of(SIX_FIELDS, more))?.text();
        ensure!(answer.matches("\"node-").count() == members.all_pods().count(), "six fields gave {answer:.300}");
        report.at_most(
            &format!("Six fields as {form}: bytes against the list"),
            answer.len() as f64 / whole as f64,
            0.1,
            "×",
        );
    }
    Ok(())
}

fn sum_by_team(members: &Members) -> Probe {
    let mut cores = BTreeMap::<String, f64>::new();
    members.all_pods().for_each(|(_, index)| *cores.entry(team(index)).or_default() += 0.25);
    let read = |answer: &Value| {
        let entry = |group: &Value| {
            (
                group["values"]["metadata.labels.team"].as_str().unwrap_or_default().to_owned(),
                group["sums"]["requests.cpu"].as_f64(),
            )
        };
        answer["groups"].as_array().into_iter().flatten().map(entry).collect()
    };
    Probe { what: format!("`{SUM_BY_TEAM}`"), path: path_of(SUM_BY_TEAM, ""), read, expected: json!(cores) }
}

/// The later one is the hundredth, or the last of a short run.
fn first_and_later_page(
    members: &Members,
    connection: &Connection,
    selector: &str,
    sorted: &[(&str, usize)],
) -> Result<[Probe; 2]> {
    let page = |number: usize, token: &str| {
        let names =
            sorted[(number - 1) * PAGE..][..PAGE].iter().map(|(cluster, index)| format!("{}@{cluster}", name(*index)));
        Probe {
            what: format!("`{selector}`, page {number} of {PAGE} pods"),
            path: path_of(selector, &format!("limit={PAGE}&continue={token}")),
            read: |answer| {
                answer["items"].as_array().into_iter().flatten().map(|pod| pod["metadata"]["name"].clone()).collect()
            },
            expected: names.collect(),
        }
    };

    let later = (sorted.len() / PAGE).min(100);
    let mut token = String::new();
    for number in 1..later {
        let (_, answer) = time_cached_document(connection, &page(number, &token).path, members.clusters.len())?;
        token = answer["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
    }
    Ok([page(1, ""), page(later, &token)])
}
