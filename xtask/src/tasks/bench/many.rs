//! A thousand simulated members, idle and listed.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::{Connection, block_on};

use super::case::Case;
use super::objects::{PODS, name};
use super::queries::Question;
use super::real::time_document;
use super::report::{Report, Samples};
use super::setup::{CLUSTERS, Setup, Simulated};
use super::usage::{cpu_seconds, peak_mebibytes};

pub fn thousand(setup: &Setup, report: &mut Report, idle: bool, listed: bool) -> Result<()> {
    let many = Simulated { members: setup.size(1000, 20), objects: setup.size(2000, 100), delay_ms: 0 };
    let first = setup.registered(many)?;
    first.process().kill();
    let began = Instant::now();
    let server = first.start_replica(&setup.hub);
    many.wait_until_ready(&server);
    let process = server.process().id();
    let reader = setup.reader(&server);
    if idle {
        report.case(Case::IdleFleet);
        report.at_most(
            &format!("{} members: from start to all ready", many.members),
            began.elapsed().as_secs_f64(),
            30.0,
            "s",
        );
        // Long enough to include the full probe that each member gets once a minute.
        let span = setup.size(70, 1) as f64;
        let before = cpu_seconds(process)?;
        std::thread::sleep(Duration::from_secs_f64(span));
        report.at_most("Idle: CPU", (cpu_seconds(process)? - before) / span * 100.0, 5.0, "% of a core");
        report.at_most("Idle: peak memory", peak_mebibytes(process)?, 150.0, "MiB");
        ensure!(reader.get(CLUSTERS).names().len() == many.members, "some clusters are not listed");

        let few = setup.server(Simulated { members: 3, ..many })?;
        let connections = [reader.connect()?, setup.reader(&few).connect()?];
        for (what, path) in [
            ("kubefan's own discovery", "/apis/fleet.kubefan.io/v1alpha1"),
            ("The fleet view's discovery", "/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy/api/v1"),
        ] {
            let [many, few] = Samples::interleaved(
                setup.size(500, 2),
                [&mut || discover(&connections[0], path), &mut || discover(&connections[1], path)],
            )?;
            report.ratio(&format!("{what}, against three members"), [&many, &few], None);
        }
    }
    if listed {
        report.case(Case::FleetList);
        let began = Instant::now();
        let bytes = block_on(many.merged(&reader, PODS)?.run())?.bytes;
        let objects = many.members * many.objects;
        let seconds = began.elapsed().as_secs_f64();
        let figure = format!("{seconds:.1} s: {:.0} objects a second", objects as f64 / seconds);
        report.figure(&format!("{objects} pods ({:.1} GB) in one list", bytes as f64 / 1e9), figure);
        let of_list = peak_mebibytes(process)?;
        report.at_most("Peak memory", of_list, 512.0, "MiB");

        server.process().kill();
        let server = server.start_replica(&setup.hub);
        many.wait_until_ready(&server);
        let expected = many.names().take(10).map(|member| format!("{}@{member}", name(many.objects - 1))).collect();
        let top_ten = Question { selector: "sortBy=-restarts,sortBy=-name,top=10".to_owned(), expected };
        let seconds = top_ten.asked_by(&setup.reader(&server))?()?.as_secs_f64();
        report.figure("A top ten of them", format!("{seconds:.1} s"));
        report.at_most(
            "A top ten of them: peak memory",
            peak_mebibytes(server.process().id())?,
            of_list.round(),
            "MiB",
        );
    }
    Ok(())
}

fn discover(connection: &Connection, path: &str) -> Result<Duration> {
    let (elapsed, document) = time_document(connection, path)?;
    ensure!(
        document["resources"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == "pods")),
        "{path} has no pods"
    );
    Ok(elapsed)
}
