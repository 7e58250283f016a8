//! A real member changes at random, while its etcd is compacted and restored and the servers are killed. Afterwards the
//! list at each moment must be what the member had then, or name the member as missing.

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use xtask::programs::{self, Version};
use xtask::{Cluster, ClusterConfig, Etcd, Postgres, Relay, Server, wait_for};

use super::setup::{config_map, config_maps, fleet_at, identities, moment, new_file, recording};
use crate::cache::setup::CACHED;
use crate::fleet_view::setup::{assert_mentions, pages};
use crate::shared::hub;

const NAMES: usize = 6;

#[derive(Clone, Copy)]
enum Fault {
    Kill,
    KillAll,
    Outage,
    Compaction,
    Restore,
}

struct Moment {
    time: Timestamp,
    objects: Vec<[String; 3]>,
    is_on_record: bool,
}

struct Model {
    random: fastrand::Rng,
    etcd: Etcd,
    member: Cluster,
    relay: Relay,
    /// A killed one stays until it is replaced.
    servers: Vec<Server>,
    moments: Vec<Moment>,
    path: String,
}

impl Model {
    fn new(seed: u64, store: &str, replicas: usize) -> Model {
        let etcd = Etcd::start(&programs::kubernetes(Version::Current).unwrap().etcd);
        let flags = format!("--watch-cache=false --etcd-servers-overrides=/configmaps#{}", etcd.url());
        let member = ClusterConfig::new("west").flags(&flags).start();
        member.create_namespace("shop");
        let relay = Relay::to(member.port());
        let mut servers = vec![recording("configmaps", store)];
        servers[0].add("west", &member.with_port(relay.port()));
        while servers.len() < replicas {
            servers.push(servers[0].start_replica(hub()));
        }
        let random = fastrand::Rng::with_seed(seed);
        Model { random, etcd, member, relay, servers, moments: Vec::new(), path: config_maps("shop") }
    }

    fn change(&mut self) {
        let name = format!("map-{}", self.random.usize(..NAMES));
        let object = format!("{}/{name}", self.path);
        let value = self.random.u32(..).to_string();
        match (self.member.get(&object).status, self.random.usize(..3)) {
            (404, _) => _ = self.member.create(&self.path, &config_map(&name, &value)),
            (_, 0) => self.member.delete(&object),
            _ => _ = self.member.patch(&object, &json!({"data": {"key": value}})),
        }
    }

    /// A change counts from when kubefan receives it, so this waits for that first.
    fn changes(&mut self, most: usize, is_connected: bool) {
        for _ in 0..self.random.usize(1..=most) {
            self.change();
            let objects = identities(&self.member.get(&self.path).ok());
            for server in self.servers.iter().filter(|server| is_connected && server.process().is_running()) {
                wait_for("the event's arrival", || {
                    let reply = server.fleet().get(&self.path);
                    let is_behind = reply.header(CACHED) == "1" && identities(&reply.json()) != objects;
                    if is_behind { Err(reply.text()) } else { Ok(()) }
                });
            }
            sleep(Duration::from_millis(2));
            self.moments.push(Moment { time: Timestamp::now(), objects, is_on_record: false });
            sleep(Duration::from_millis(2));
        }
    }

    fn settle(&mut self) {
        for index in 0..self.servers.len() {
            if !self.servers[index].process().is_running() {
                self.servers[index] = self.servers[index].start_replica(hub());
            }
        }
        for server in &self.servers {
            let time = moment(server, &self.path);
            self.moments.push(Moment {
                time,
                objects: identities(&self.member.get(&self.path).ok()),
                is_on_record: true,
            });
        }
    }

    fn inflict(&mut self, fault: Fault) {
        match fault {
            Fault::Kill => self.servers[self.random.usize(..self.servers.len())].process().kill(),
            Fault::KillAll => self.servers.iter().for_each(|server| server.process().kill()),
            Fault::Outage | Fault::Compaction => {
                self.relay.disconnect();
                self.changes(5, false);
                if matches!(fault, Fault::Compaction) {
                    self.etcd.compact();
                }
                self.relay.point_at(self.member.port());
            }
            Fault::Restore => {
                let snapshot = self.etcd.snapshot();
                self.changes(4, true);
                self.relay.disconnect();
                self.member.stop();
                self.etcd.restore(&snapshot);
                self.member.restart();
                self.changes(10, false);
                self.relay.point_at(self.member.port());
            }
        }
    }

    fn run(mut self, rounds: usize) {
        use Fault::*;
        for _ in 0..rounds {
            let mut faults = [Kill, Kill, KillAll, Outage, Compaction, Restore];
            self.random.shuffle(&mut faults);
            for fault in faults {
                self.settle();
                self.changes(8, true);
                // The fault may meet a recorder in the midst of a transaction.
                (0..20).for_each(|_| self.change());
                sleep(Duration::from_millis(self.random.u64(..500)));
                self.inflict(fault);
                self.changes(4, true);
            }
        }
        self.settle();

        let mut missing = 0;
        for (index, Moment { time, objects, is_on_record }) in self.moments.iter().enumerate() {
            let past = fleet_at(&self.servers[index % self.servers.len()], *time);
            let reply = past.get(&self.path);
            if reply.status == 200 || *is_on_record {
                let listed = pages(&past, &format!("{}?limit=2", self.path));
                assert_eq!(Vec::from_iter(listed.iter().flat_map(|page| identities(&page.ok()))), *objects, "{time}");
            } else {
                assert_mentions(&reply.refused(503), &["cluster west: its record has a gap"]);
                missing += 1;
            }
        }
        assert!(missing > 0 && missing < self.moments.len() - 6 * rounds, "{missing} of {}", self.moments.len());
    }
}

fn seed(usual: u64) -> u64 {
    std::env::var("KUBEFAN_TEST_SEED").map_or(usual, |seed| seed.parse().unwrap())
}

#[test]
#[ignore = "slow: run by `cargo xtask test-extra`"]
fn on_sqlite_a_list_at_any_moment_is_right_or_names_the_member() {
    Model::new(seed(1), &new_file(), 1).run(2);
}

#[test]
#[ignore = "slow: run by `cargo xtask test-extra`"]
fn with_two_replicas_on_postgresql_a_list_at_any_moment_is_right_or_names_the_member() {
    let postgres = Postgres::start();
    Model::new(seed(2), &postgres.create_database(), 2).run(2);
}
