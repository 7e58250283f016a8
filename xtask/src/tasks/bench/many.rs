//! Hundreds of simulated members.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use xtask::{Client, Connection, block_on};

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

pub fn through_the_hub(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = Simulated { members: setup.size(200, 30), objects: 20, delay_ms: 0 };
    setup.register("kubefan-system", fleet)?;
    let server = setup.hub.serve("");
    fleet.wait_until_ready(&server);
    let reader = setup.reader(&setup.hub);
    let outcome = block_on(fleet.merged(&reader, PODS)?.paged(500).run())?;

    let all: Vec<String> = fleet
        .names()
        .flat_map(|member| (0..fleet.objects).map(move |index| format!("{}@{member}", name(index))))
        .collect();
    let changed: BTreeSet<String> = fleet.names().map(|member| format!("{}@{member}", name(0))).collect();
    let kubectl = reader.fleet().kubectl_command("get pods --watch -o name").spawn();
    kubectl.wait_until("print every pod and every change", || {
        kubectl.stdout().matches('\n').count() >= all.len() + changed.len()
    });
    let printed: Vec<String> =
        kubectl.stdout().lines().map(|line| line.trim_start_matches("pod/").to_owned()).collect();
    let (listed, watched) = printed.split_at(all.len());
    ensure!(
        listed == all && watched.len() == changed.len() && BTreeSet::from_iter(watched.to_vec()) == changed,
        "kubectl printed other pods"
    );
    block_on(async { tokio::time::timeout(Duration::from_secs(60), inform(&reader.fleet(), &all, changed)).await? })?;

    let what = format!("{} members: list, pages and watch through the hub, by kubectl and an informer", fleet.members);
    report.figure(
        &what,
        format!("Right. A version has {} characters, a token up to {}", outcome.version.len(), outcome.longest_token),
    );
    Ok(())
}

async fn inform(view: &Client, all: &[String], mut changed: BTreeSet<String>) -> Result<()> {
    let kubeconfig: Kubeconfig = serde_json::from_value(view.kubeconfig_json("fleet"))?;
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    let mut events =
        watcher::watcher(Api::<Pod>::namespaced(config.try_into()?, "default"), watcher::Config::default()).boxed();
    let mut listed = Vec::new();
    while !changed.is_empty() {
        match events.try_next().await?.context("the informer ended")? {
            Event::InitApply(pod) => listed.push(pod.name_any()),
            Event::Apply(pod) => ensure!(changed.remove(&pod.name_any()), "{} changed twice", pod.name_any()),
            _ => {}
        }
    }
    ensure!(listed == all, "the informer listed other pods");
    Ok(())
}
