//! Replicas, agents, networks and members fail, and an informer misses nothing.

use std::time::{Duration, Instant};

use xtask::{Client, Cluster, Hub, Relay, Server, Signal, eventually, eventually_eq, wait_for};

use super::setup::{agent_status, connected, hub, server};
use crate::fleet_view::reflector::{Backend, FILTERS, Member, Observer};
use crate::writable::clusters;

/// Two replicas behind one address of a hub, and an informer through the hub.
struct Scene {
    replicas: [Server; 2],
    balancer: Relay,
    member: Member,
    observer: Observer,
    hub: Hub,
}

impl Scene {
    fn new() -> (Scene, xtask::Agent) {
        let [hub, edge] = Cluster::start_all(["hub", "edge"].map(xtask::ClusterConfig::new));
        let hub = Hub::install(hub);
        let replicas = [(); 2].map(|()| hub.replica(""));
        let balancer = Relay::on(hub.registered_port(), &replicas.each_ref().map(|it| it.port()));
        hub.wait_until_routed();
        let agent = replicas[0].join_agent("edge", &edge, "");
        let member = Member::new("edge", Backend::Real(Box::new(edge)));
        let observer = Observer::start(&hub.fleet(), false, FILTERS[0]);
        (Scene { replicas, balancer, member, observer, hub }, agent)
    }

    fn write(&mut self) {
        ["a", "a", "b"].iter().for_each(|name| self.member.create_or_update(name));
    }

    /// Waits until each replica answers for the member, and the informer has every change.
    #[track_caller]
    fn recover(&mut self, fault: &str) {
        let began = Instant::now();
        for replica in &self.replicas {
            eventually_eq(|| replica.member("edge").get("/api/v1/namespaces").status, 200);
        }
        eprintln!("{fault}: back after {:.1?}", began.elapsed());
        self.write();
        wait_for(fault, || {
            let (store, faults) = self.observer.state();
            assert_eq!(faults, [""; 0], "{fault}");
            if store == self.member.actual().collect() { Ok(()) } else { Err(store) }
        });
    }

    fn wait_until_down(&mut self) {
        self.replicas.iter().for_each(|replica| drop(replica.wait_until_down("edge")));
        self.write();
    }
}

fn survives(outage: Duration) {
    let (mut scene, agent) = Scene::new();
    let network = Relay::to(scene.hub.port());
    let address: Client = scene.hub.with_port(network.port());
    let process = agent.spawn_dialing(&address);
    scene.recover("the start");

    for (index, signal) in [(0, Signal::TERM), (1, Signal::KILL)] {
        scene.replicas[index].process().signal(signal);
        scene.write();
        _ = scene.replicas[index].process().wait();
        scene.replicas[index] = scene.hub.replica("");
        scene.balancer.balance(&scene.replicas.each_ref().map(|it| it.port()));
        scene.recover("a replica's restart");
    }

    let began = Instant::now();
    let closed = || process.stderr().matches("a tunnel closed").count();
    let closed_before = closed();
    network.drop_packets();
    scene.wait_until_down();
    eventually_eq(closed, closed_before + 2);
    scene.replicas.iter().for_each(|replica| eventually_eq(|| agent_status(replica, "edge")["connected"].take(), 0));
    eprintln!("a silent network: noticed after {:.1?}", began.elapsed());
    std::thread::sleep(outage.saturating_sub(began.elapsed()));
    network.point_at(scene.hub.port());
    scene.recover("a silent network");

    process.kill();
    scene.wait_until_down();
    let _process = agent.spawn_dialing(&address);
    scene.recover("a killed agent");
    let leases = || scene.hub.get("/apis/coordination.k8s.io/v1/namespaces/kubefan-system/leases").names().len();
    eventually_eq(leases, 2);
}

#[test]
fn both_replicas_answer_and_no_event_is_lost_in_restarts_a_silent_network_or_a_killed_agent() {
    survives(Duration::ZERO);
}

#[test]
#[ignore = "takes two minutes: run by `cargo xtask test-extra`"]
fn no_event_is_lost_in_a_minute_without_a_network() {
    survives(Duration::from_secs(60));
}

#[test]
fn a_second_agent_takes_over_from_one_that_cannot_reach_the_api_server() {
    let east = &clusters().east;
    let mut agent = server().join_agent("twice", east, "");
    let way = Relay::to(east.port());
    agent.member = agent.member.with_port(way.port());
    let _first = agent.spawn();
    server().wait_until_ready("twice");
    way.disconnect();
    eventually("the agent's own cause", || {
        server().wait_until_down("twice")["message"].as_str().unwrap().contains("it cannot reach its API server")
    });

    let (_, second) = connected("twice", east, "");
    assert_eq!(agent_status(server(), "twice")["connected"], 2);
    hub().member("twice").get("/api/v1/namespaces").ok();
    way.point_at(east.port());
    second.kill();
    eventually_eq(|| agent_status(server(), "twice")["connected"].take(), 1);
    eventually_eq(|| hub().member("twice").get("/api/v1/namespaces").status, 200);
}

#[test]
fn the_standby_answers_every_read_and_write_while_an_agent_is_frozen() {
    let (agent, first) = connected("frozen", &clusters().west, "--access impersonate");
    let second = agent.spawn();
    eventually_eq(|| agent_status(server(), "frozen")["connected"].take(), 2);
    let member = hub().member("frozen");
    let read = || drop(member.get("/api/v1/namespaces").ok());
    let write = || {
        let map = serde_json::json!({"metadata": {"generateName": "frozen-", "labels": {"sent-to": "frozen"}}});
        member.create("/api/v1/namespaces/default/configmaps", &map);
    };

    // The first agent has the connections at the start, and each round moves them to the other.
    let rounds: [(_, [&dyn Fn(); 2]); 2] = [(&first, [&read, &write]), (&second, [&write, &read])];
    for (process, requests) in rounds {
        process.signal(Signal::STOP);
        requests.iter().for_each(|request| request());
        process.signal(Signal::CONT);
        eventually_eq(|| agent_status(server(), "frozen")["connected"].take(), 2);
    }
    assert_eq!(member.get("/api/v1/configmaps?labelSelector=sent-to%3Dfrozen").names().len(), 2);
}
