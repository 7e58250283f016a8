//! Cached lists and queries of real control planes.

use std::time::Instant;

use anyhow::Result;
use xtask::Client;

use super::status::{cache_mebibytes, wait_until_current};
use super::{reports, watches};
use crate::tasks::bench::fetch::{ListRequest, time};
use crate::tasks::bench::objects::{hex_digits, restarts};
use crate::tasks::bench::queries::Question;
use crate::tasks::bench::real::{KUBECTL_PAGE, Members};
use crate::tasks::bench::report::{Report, Samples};
use crate::tasks::bench::setup::{Setup, gzip};
use crate::tasks::bench::usage::peak_mebibytes;

pub fn run(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let own_watches = watches::of_apiservers(members)?;
    let began = Instant::now();
    let server = setup.hub.serve("--cache pods");
    wait_until_current(&server, members.clusters.len(), members.pods)?;
    report.figure("From start to all cached", format!("{:.1} s", began.elapsed().as_secs_f64()));

    let reader = setup.reader(&server);
    let rounds = setup.size(7, 1);
    lists(members, &reader, rounds, report)?;
    queries(members, &reader, rounds, report)?;
    reports::run(members, &reader, rounds, report)?;
    report.at_most("Peak memory", peak_mebibytes(server.process().id())?, 64.0, "MiB");
    report.figure("The cache's own count of its size", format!("{:.1} MiB", cache_mebibytes(&server)?));
    watches::run(setup, members, &server, &own_watches, report)
}

fn lists(members: &Members, reader: &Client, rounds: usize, report: &mut Report) -> Result<()> {
    type Asking = fn(&Client) -> Client;
    let forms: [(&str, Asking, Option<usize>, f64); 5] = [
        ("JSON", gzip, None, 0.25),
        ("JSON without gzip", Client::clone, None, 0.25),
        ("Table", |client| gzip(&client.tables()), None, 0.15),
        ("Table without gzip", Client::tables, None, 0.15),
        ("Pages of 500", gzip, Some(KUBECTL_PAGE), 0.6),
    ];
    for (form, asking, limit, target) in forms {
        let cached_members = members.clusters.len();
        let ours = [ListRequest { limit, cached_members, ..members.merged(&asking(reader))? }];
        let consistent: Vec<_> = members.direct(asking)?.into_iter().map(|it| ListRequest { limit, ..it }).collect();
        let fastest = members.cached(asking)?;
        let [ours, consistent, fastest] =
            Samples::interleaved(rounds, [&mut || time(&ours), &mut || time(&consistent), &mut || time(&fastest)])?;
        report.ratio(&format!("{form}: time against `resourceVersion=0`"), [&ours, &fastest], None);
        report.ratio(&format!("{form}: time against consistent lists"), [&ours, &consistent], Some(target));
    }
    Ok(())
}

fn queries(members: &Members, reader: &Client, rounds: usize, report: &mut Report) -> Result<()> {
    // The member itself answers `name=`.
    let name = Question::filter("name=~23$", members, |index| index % 100 == 23);
    let health = Question::filter("health=Degraded", members, |index| restarts(index) > 0);
    let by_annotation = "metadata.annotations['checksum/config']=~^0[0-2]";
    let annotation = Question::filter(by_annotation, members, |index| hex_digits(index).as_str() < "03");
    let questions = [
        (name, 0.02),
        (Question::image(members), 0.02),
        (health, 0.02),
        (Question::top_ten(members), 0.02),
        (Question::count(members), 0.02),
        (annotation, 0.08),
    ];
    let [name, image, health, top_ten, count, annotation] =
        questions.each_ref().map(|(question, _)| question.answered_from(members.clusters.len(), reader));
    let consistent = members.direct(gzip)?;
    let fastest = members.cached(gzip)?;
    let [consistent, fastest, answers @ ..] = Samples::interleaved(
        rounds,
        [
            &mut || time(&consistent),
            &mut || time(&fastest),
            &mut name?,
            &mut image?,
            &mut health?,
            &mut top_ten?,
            &mut count?,
            &mut annotation?,
        ],
    )?;
    for ((Question { selector, .. }, target), ours) in questions.iter().zip(&answers) {
        report.ratio(&format!("`{selector}`: time against whole lists, `resourceVersion=0`"), [ours, &fastest], None);
        report.ratio(&format!("`{selector}`: time against whole consistent lists"), [ours, &consistent], Some(*target));
    }
    Ok(())
}
