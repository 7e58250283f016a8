//! Two million cached pods.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::Connection;

use super::simulated::{VariedFleet, qualified, time_list};
use super::status::cache_mebibytes;
use crate::tasks::bench::objects::RARE_IMAGE;
use crate::tasks::bench::real::time_cached_document;
use crate::tasks::bench::report::{Report, Samples};
use crate::tasks::bench::setup::Setup;
use crate::tasks::bench::usage::{cpu_seconds, peak_mebibytes};
use crate::tasks::bench::varied::{ALL_PODS, Member};

const COUNT: &str = "countBy=STATUS";
/// Against the live list, for an answer of about a hundred pods at most, and for one of thousands.
const SMALL_ANSWER_LIMIT: f64 = 0.002;
const LARGE_ANSWER_LIMIT: f64 = 0.03;

struct Question {
    selector: String,
    names: Vec<String>,
    limit: f64,
}

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = VariedFleet { members: setup.size(1000, 6), pods: setup.size(2000, 600), churns: false };
    let (server, loading) = fleet.cached(setup)?;
    let process = server.process().id();
    let pods = fleet.members * fleet.pods;
    let figure = format!("{:.1} s, and {:.1} s of CPU", loading.as_secs_f64(), cpu_seconds(process)?);
    report.figure(&format!("{pods} pods on {} members: from start to all cached", fleet.members), figure);

    let questions = questions(setup, fleet)?;
    let groups = groups(fleet);
    let connection = &setup.reader(&server).fleet().connect()?;
    let rounds = setup.size(9, 1);
    let [count] = Samples::interleaved(rounds, [&mut || time_count(connection, fleet, &groups)])?;
    let mut answers = Vec::new();
    for Question { selector, names, .. } in &questions {
        let mut ask = || Ok(time_list(connection, selector, fleet.members, names.iter().cloned())?.0);
        answers.extend(Samples::interleaved(rounds, [&mut ask])?);
    }
    let size = cache_mebibytes(&server)?;
    let figure = format!("{size:.0} MiB: {:.0} bytes a pod", size * f64::from(1 << 20) / pods as f64);
    report.figure("The cache's own count of its size", figure);

    let (cached, _) = time_list(connection, "", fleet.members, fleet.names(0, |_| true))?;
    let (live, bytes) = time_list(connection, "live=true", 0, fleet.names(0, |_| true))?;
    let what = format!("The live list ({:.1} GB, {} bytes a pod)", bytes as f64 / 1e9, bytes / pods);
    report.figure(&what, format!("{:.1} s", live.as_secs_f64()));
    let live = Samples::new([live]);
    report.ratio(&format!("`{COUNT}`: time against the live list"), [&count, &live], Some(SMALL_ANSWER_LIMIT));
    for (Question { selector, names, limit }, ours) in questions.iter().zip(&answers) {
        let what = format!("`{selector}` ({} pods): time against the live list", names.len());
        report.ratio(&what, [ours, &live], Some(*limit));
    }
    report.ratio("The whole list: time against the live list", [&Samples::new([cached]), &live], Some(0.4));
    report.at_most("Peak memory", peak_mebibytes(process)?, 2252.0, "MiB");
    Ok(())
}

fn questions(setup: &Setup, fleet: VariedFleet) -> Result<Vec<Question>> {
    let mut restarted: Vec<_> = fleet.all_pods(0).filter(|(_, pod)| pod.restarts > 0).collect();
    restarted.sort_by_key(|(_, pod)| Reverse(pod.restarts));
    let top_ten = restarted.iter().take(10).map(|(member, pod)| qualified(*member, pod)).collect();
    let restarts = restarted.get(setup.size(100, 10)).context("too few pods have restarted")?.1.restarts;

    let sample = Member::new(0, fleet.pods).into_pods(0).nth(fleet.pods / 2).context("no pods")?;
    let replica_set = sample.replica_set();
    let name = sample.name();
    let ending = &name[name.len() - 3..];

    let small = |selector, names| Question { selector, names, limit: SMALL_ANSWER_LIMIT };
    let large = |selector, names| Question { selector, names, limit: LARGE_ANSWER_LIMIT };
    let questions = vec![
        small("sortBy=-restarts,top=10".to_owned(), top_ten),
        small(format!("restarts>={restarts}"), fleet.names(0, |pod| pod.restarts >= restarts).collect()),
        small(format!("name=~{ending}$"), fleet.names(0, |pod| pod.name().ends_with(ending)).collect()),
        large(format!("name=~^{replica_set}-"), fleet.names(0, |pod| pod.replica_set() == replica_set).collect()),
        large(format!("image=~{RARE_IMAGE}"), fleet.names(0, |pod| pod.has_rare_image()).collect()),
        large("health=Degraded".to_owned(), fleet.names(0, |pod| pod.state.is_degraded()).collect()),
    ];
    ensure!(questions.iter().all(|question| !question.names.is_empty()), "a query has no pods to find");
    Ok(questions)
}

/// The answer to `COUNT`.
fn groups(fleet: VariedFleet) -> Value {
    let mut counts = BTreeMap::<&str, usize>::new();
    fleet.all_pods(0).for_each(|(_, pod)| *counts.entry(pod.status()).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter().map(|(status, count)| json!({"values": {"STATUS": status}, "count": count})).collect()
}

fn time_count(connection: &Connection, fleet: VariedFleet, groups: &Value) -> Result<Duration> {
    let (elapsed, answer) =
        time_cached_document(connection, &format!("{ALL_PODS}?fieldSelector={COUNT}"), fleet.members)?;
    ensure!(answer["groups"] == *groups, "{COUNT} gave {}", answer["groups"]);
    Ok(elapsed)
}
