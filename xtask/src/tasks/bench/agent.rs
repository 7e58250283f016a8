//! One real member, joined twice: dialed, and through an agent and the hub's kube-apiserver.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xtask::{Client, ClusterConfig, Process, Relay, Server, block_on, eventually_eq};

use super::fetch::{ListRequest, time};
use super::objects::{self, PODS};
use super::report::{Report, Samples};
use super::setup::{CLUSTERS, Setup, create_all, direct, gzip};
use super::usage::{open_descriptors, peak_mebibytes, resident_mebibytes};

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let member = ClusterConfig::new("dialed").untuned().start();
    let pods = setup.size(3000, 200);
    create_all(&member, PODS, (0..pods).map(objects::pod))?;
    let server = setup.routed_server();
    let network = Relay::to(setup.hub.port());
    server.join(&member, "");
    let agent = server.join_agent("edge", &member, "");
    let process = agent.spawn();
    server.wait_until_ready("edge");

    let reader = gzip(&setup.reader(&server));
    let rounds = setup.size(21, 1);
    let list = |reader: &Client, name: &str| -> Result<[ListRequest; 1]> {
        let path = format!("{PODS}?labelSelector=kubefan.io/cluster={name}");
        Ok([ListRequest { expected: vec![(format!("@{name}"), pods)], ..direct(&reader.fleet(), &path, pods)? }])
    };
    let tunneled = list(&reader, "edge")?;
    let dialed = list(&reader, "dialed")?;
    let [ours, baseline] = Samples::interleaved(rounds, [&mut || time(&tunneled), &mut || time(&dialed)])?;
    report.ratio(&format!("A list of {pods} pods, against the same member dialed"), [&ours, &baseline], Some(1.5));

    // Without gzip the list is larger than all the windows on its way, so the tunnel's own stream stalls.
    let stalling = setup.reader(&server).member("edge").connect()?;
    let mut beside_stalled = || {
        let stalled = block_on(stalling.get(PODS))?;
        ensure!(stalled.status().is_success(), "the stalled list got {}", stalled.status());
        sleep(Duration::from_millis(setup.size(500, 0) as u64));
        time(&tunneled)
    };
    let mut alone = || {
        sleep(Duration::from_millis(setup.size(500, 0) as u64));
        time(&tunneled)
    };
    let [ours, baseline] = Samples::interleaved(rounds, [&mut beside_stalled, &mut alone])?;
    report.ratio("The same beside a stalled reader, against its usual time", [&ours, &baseline], Some(1.2));
    report.at_most("The agent's peak memory", peak_mebibytes(process.id())?, 20.0, "MiB");

    drop((process, tunneled, dialed, stalling));
    let process = agent.spawn_dialing(&setup.hub.with_port(network.port()));
    reconnections(setup, &server, &process, &network, report)
}

fn reconnections(setup: &Setup, server: &Server, agent: &Process, network: &Relay, report: &mut Report) -> Result<()> {
    let opened = || agent.stderr().matches("opened a tunnel").count();
    let reconnect = |times: usize| {
        for _ in 0..times {
            let before = opened();
            network.point_at(setup.hub.port());
            eventually_eq(|| opened() > before, true);
        }
        server.wait_until_ready("edge");
        eventually_eq(|| server.get(&format!("{CLUSTERS}/edge")).ok()["status"]["agent"]["connected"].take(), 1);
        // The server returns freed memory every 10 s.
        sleep(Duration::from_secs(setup.size(12, 1) as u64));
        [agent.id(), server.process().id()].map(|id| anyhow::Ok((open_descriptors(id)?, resident_mebibytes(id)?)))
    };
    eventually_eq(|| opened() > 0, true);
    let before = reconnect(setup.size(30, 1));
    let times = setup.size(1000, 10);
    let began = Instant::now();
    let after = reconnect(times);
    eprintln!("{times} reconnections took {:.0?}", began.elapsed());
    for ((who, before), after) in ["the agent", "the server"].into_iter().zip(before).zip(after) {
        let (descriptors_before, memory_before) = before?;
        let (descriptors, memory) = after?;
        ensure!(
            descriptors <= descriptors_before + 1,
            "{who} has {descriptors} descriptors, and had {descriptors_before}"
        );
        let figure = format!("{descriptors_before} → {descriptors} descriptors, {memory_before:.1} → {memory:.1} MiB");
        report.figure(&format!("{times} reconnections: {who}"), figure);
    }
    Ok(())
}
