//! Two million cached pods.

use anyhow::{Context, Result, ensure};

use super::simulated::{VariedFleet, time_list};
use super::status::cache_mebibytes;
use crate::tasks::bench::objects::RARE_IMAGE;
use crate::tasks::bench::report::{Report, Samples};
use crate::tasks::bench::setup::Setup;
use crate::tasks::bench::usage::{cpu_seconds, peak_mebibytes};
use crate::tasks::bench::varied::Member;

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = VariedFleet { members: setup.size(1000, 6), pods: setup.size(2000, 600), churns: false };
    let (server, loading) = fleet.cached(setup)?;
    let process = server.process().id();
    let pods = fleet.members * fleet.pods;
    let figure = format!("{:.1} s, and {:.1} s of CPU", loading.as_secs_f64(), cpu_seconds(process)?);
    report.figure(&format!("{pods} pods on {} members: from start to all cached", fleet.members), figure);

    let replica_set = Member::new(0, fleet.pods).into_pods(0).nth(fleet.pods / 2).context("no pods")?.replica_set();
    let questions: [(String, Vec<String>); 3] = [
        (format!("name=~^{replica_set}-"), fleet.names(0, |pod| pod.replica_set() == replica_set).collect()),
        (format!("image=~{RARE_IMAGE}"), fleet.names(0, |pod| pod.has_rare_image()).collect()),
        ("health=Degraded".to_owned(), fleet.names(0, |pod| pod.state.is_degraded()).collect()),
    ];
    ensure!(questions.iter().all(|(_, names)| !names.is_empty()), "a query has no pods to find");
    let connection = &setup.reader(&server).fleet().connect()?;
    let [mut name, mut image, mut health] = questions
        .each_ref()
        .map(|(selector, names)| move || Ok(time_list(connection, selector, fleet.members, names.iter().cloned())?.0));
    let answers = Samples::interleaved(setup.size(5, 1), [&mut name, &mut image, &mut health])?;
    report.at_most("Peak memory, with the queries", peak_mebibytes(process)?, 2560.0, "MiB");
    let size = cache_mebibytes(&server)?;
    let figure = format!("{size:.0} MiB: {:.0} bytes a pod", size * f64::from(1 << 20) / pods as f64);
    report.figure("The cache's own count of its size", figure);

    let (live, bytes) = time_list(connection, "live=true", 0, fleet.names(0, |_| true))?;
    let what = format!("The live list ({:.1} GB, {} bytes a pod)", bytes as f64 / 1e9, bytes / pods);
    report.figure(&what, format!("{:.1} s", live.as_secs_f64()));
    let live = Samples::new([live]);
    for ((selector, names), ours) in questions.iter().zip(&answers) {
        let what = format!("`{selector}` ({} pods): time against the live list", names.len());
        report.ratio(&what, [ours, &live], Some(0.03));
    }
    let (cached, _) = time_list(connection, "", fleet.members, fleet.names(0, |_| true))?;
    report.ratio("The whole list: time against the live list", [&Samples::new([cached]), &live], None);
    report.figure("Peak memory, with the whole lists too", format!("{:.0} MiB", peak_mebibytes(process)?));
    Ok(())
}
