//! kubectl on real members that are far from the hub, against kubectl on one nearby cluster with as many pods.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::{Client, ClusterConfig, Relay};

use super::objects::name;
use super::real::{Members, create_pods};
use super::report::{Report, Samples};
use super::setup::Setup;

const ROUND_TRIP: Duration = Duration::from_millis(50);

pub fn run(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let total = members.clusters.len() * members.pods;
    let nearby = ClusterConfig::new("nearby").untuned().start();
    create_pods(&nearby, total)?;

    let server = setup.routed_server();
    let relays = members.clusters.each_ref().map(|cluster| Relay::to_distant(cluster.port(), ROUND_TRIP));
    for (cluster, relay) in members.clusters.iter().zip(&relays) {
        server.add(cluster.name(), &cluster.with_port(relay.port()));
    }

    let of_fleet: Vec<String> =
        members.all_pods().map(|(cluster, index)| format!("{}@{cluster}", name(index))).collect();
    let of_nearby: Vec<String> = (0..total).map(name).collect();
    let times = Samples::interleaved(
        setup.size(11, 1),
        [&mut || get(&setup.hub, "pods.fleet", &of_fleet), &mut || get(&nearby, "pods", &of_nearby)],
    )?;
    let what = format!("`kubectl get pods.fleet -A` on members {ROUND_TRIP:?} away, against one nearby cluster");
    report.ratio(&what, times.each_ref(), Some(1.1));
    Ok(())
}

fn get(cluster: &Client, resource: &str, names: &[String]) -> Result<Duration> {
    let command = cluster.kubectl_command(&format!("get {resource} -A --no-headers"));
    let began = Instant::now();
    let output = command.run();
    let elapsed = began.elapsed();

    let printed = output.clean();
    let printed_names = printed.lines().filter_map(|line| line.split_whitespace().nth(1));
    ensure!(printed_names.eq(names), "kubectl printed other pods: {printed:.300}");
    Ok(elapsed)
}
