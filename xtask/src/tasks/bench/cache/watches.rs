//! Many watches with differing selectors, all served from the cache.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hyper::body::Incoming;
use serde_json::json;
use xtask::{Client, Cluster, Server, block_on};

use super::status::metric;
use crate::tasks::bench::objects::{PODS, name};
use crate::tasks::bench::real::Members;
use crate::tasks::bench::report::{Report, Samples};
use crate::tasks::bench::setup::Setup;
use crate::tasks::bench::usage::peak_mebibytes;
use crate::tasks::bench::watches::{change, current_version, open_many, write};

const TIMEOUT: Duration = Duration::from_secs(30);

/// How many pod watches each kube-apiserver keeps on itself. No kubefan may be running.
pub fn of_apiservers(members: &Members) -> Result<Vec<usize>> {
    // The benchmark's own watches are of a namespace, and those of an earlier case may not have ended yet.
    members.clusters.iter().map(|cluster| pod_watches(cluster, &[r#"scope="cluster""#])).collect()
}

pub fn run(setup: &Setup, members: &Members, server: &Server, own: &[usize], report: &mut Report) -> Result<()> {
    let count = setup.size(1000, 20);
    let rounds = setup.size(7, 1);
    let east = &members.clusters[0];
    let writer = east.with_header("content-type", "application/merge-patch+json").connect()?;
    // All of them select the pod that is written, so that each write has an event for every watch.
    let open = |client: &Client, cached_members| {
        let version = current_version(client)?;
        let query = |index| format!("resourceVersion={version}&labelSelector=app%3Dweb,viewer!%3Dv{index}");
        open_many(client, count, cached_members, query)
    };
    let mut round = 0;
    let mut measure = |watches: &mut Vec<Incoming>| {
        let mut delays = Vec::new();
        for is_warm in (0..=rounds).map(|earlier| earlier > 0) {
            round += 1;
            delays
                .extend(block_on(change(&writer, watches, &format!("cache-{round}")))?.into_iter().filter(|_| is_warm));
        }
        anyhow::Ok(Samples::new(delays))
    };

    let mut watches = open(&setup.reader(server).fleet(), members.clusters.len())?;
    let ours = measure(&mut watches)?;
    let held = members.clusters.iter().zip(own).map(|(cluster, own)| wait_for_watches(cluster, *own, 1));
    let held: Vec<usize> = held.collect::<Result<_>>()?;
    report
        .figure(&format!("{count} watches with differing selectors: pod watches on each member"), format!("{held:?}"));

    let label = |value| json!({"metadata": {"labels": {"viewer": value}}});
    for (index, (_, event)) in block_on(write(&writer, &mut watches, &label(json!("v1"))))?.iter().enumerate() {
        let expected = if index == 1 { "DELETED" } else { "MODIFIED" };
        ensure!(event["type"] == expected, "watch {index} got {} when a label changed", event["type"]);
    }
    let peak = peak_mebibytes(server.process().id())?;
    report.figure(&format!("Peak memory with {count} watches"), format!("{peak:.0} MiB"));
    drop(watches);
    east.patch(&format!("{PODS}/{}", name(0)), &label(json!(null)));

    let mut watches = open(&members.readers[0], 0)?;
    // This also shows that the metric counts what it is taken for.
    wait_for_watches(east, own[0], 1 + count)?;
    let direct = measure(&mut watches)?;
    report.ratio(&format!("From a write to its event, with {count} watches"), [&ours, &direct], Some(1.0));
    Ok(())
}

/// Waits until the member has this many pod watches besides its own. Returns the number seen.
fn wait_for_watches(member: &Cluster, own: usize, expected: usize) -> Result<usize> {
    let began = Instant::now();
    loop {
        let seen = pod_watches(member, &[])?.saturating_sub(own);
        if seen == expected {
            return Ok(seen);
        }
        ensure!(began.elapsed() < TIMEOUT, "{} has {seen} pod watches, not {expected}", member.name());
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn pod_watches(member: &Cluster, labels: &[&str]) -> Result<usize> {
    let labels = [&[r#",resource="pods""#, r#"verb="WATCH""#], labels].concat();
    Ok(metric(member, "apiserver_longrunning_requests", &labels)? as usize)
}
