//! The widest fleet that one request may span, through a real hub.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use xtask::{Client, block_on};

use super::objects::{PODS, name};
use super::report::Report;
use super::setup::{Setup, Simulated};
use super::usage::{cpu_seconds, peak_mebibytes};

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = Simulated { members: setup.size(5000, 70), objects: setup.size(4, 20), delay_ms: 0 };
    setup.routed_server().process().kill();
    setup.register("kubefan-system", fleet)?;
    let began = Instant::now();
    let server = setup.hub.serve("");
    fleet.wait_until_ready(&server);
    let process = server.process().id();
    let what = format!("{} members: from start to all ready", fleet.members);
    report.figure(&what, format!("{:.1} s", began.elapsed().as_secs_f64()));

    // Long enough to include the full probe that each member gets once a minute.
    let span = setup.size(70, 1) as f64;
    let before = cpu_seconds(process)?;
    std::thread::sleep(Duration::from_secs_f64(span));
    report.figure("Idle: CPU", format!("{:.0} % of a core", (cpu_seconds(process)? - before) / span * 100.0));
    report.at_most("Idle: peak memory", peak_mebibytes(process)?, 500.0, "MiB");

    let reader = setup.reader(&setup.hub);
    let whole = block_on(fleet.merged(&reader, PODS)?.run())?.pages[0];
    let outcome = block_on(fleet.merged(&reader, PODS)?.paged(500).run())?;
    let paged: Duration = outcome.pages.iter().sum();
    let what = format!("{} pods in one list, and in pages of 500", fleet.members * fleet.objects);
    report.figure(&what, format!("{:.1} s and {:.1} s", whole.as_secs_f64(), paged.as_secs_f64()));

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
    drop(kubectl);
    block_on(async { tokio::time::timeout(Duration::from_secs(60), inform(&reader.fleet(), &all, changed)).await? })?;

    report.figure(
        "A list and a watch, by kubectl and by an informer",
        format!("Right. A version has {} characters, a token up to {}", outcome.version.len(), outcome.longest_token),
    );
    report.figure("Peak memory, with those", format!("{:.0} MiB", peak_mebibytes(process)?));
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
