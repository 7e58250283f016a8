//! A seeded model test: after any faults, a reflector's store converges on the members' objects that match its filter.

mod member;
mod observer;
mod wide;

use std::collections::BTreeMap;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use xtask::{ClusterConfig, Record, Relay, Scripted, Server, wait_for};

pub use self::member::{Backend, Member};
pub use self::observer::Observer;
use self::observer::{Filter, Revisions};
use crate::shared::hub;

const NAMES: [&str; 3] = ["east", "north", "west"];
/// Under the second, an object begins and stops to match as it is written.
pub const FILTERS: [Filter; 2] =
    [("", |_| true), ("data.writes!~[2578]$", |it| ![2, 5, 7, 8].contains(&(it.writes % 10)))];

struct Model {
    random: TestRng,
    members: Vec<Member>,
    server: Server,
    /// Between the observers and the server.
    relay: Relay,
    steps: Vec<String>,
}

impl Model {
    fn inject_fault(&mut self, kind: usize) {
        let member = &mut self.members[self.random.random_range(0..NAMES.len())];
        let step = match kind {
            0 => {
                member.cut_off();
                "outage"
            }
            1 => {
                member.restart();
                "restart"
            }
            2 => {
                member.compact();
                "compaction"
            }
            3 if member.joined => {
                self.server.unjoin(member.name);
                member.joined = false;
                "unjoin"
            }
            3 | 4 => {
                let member = match self.members.iter().position(|member| !member.joined) {
                    Some(absent) => &mut self.members[absent],
                    None => return,
                };
                self.server.write(&Record::new(member.name, &member.address()));
                member.joined = true;
                return self.steps.push(format!("join {}", member.name));
            }
            5 => {
                self.relay.point_at(self.server.port());
                "client reconnect"
            }
            _ => {
                let successor = self.server.start_replica(hub());
                self.relay.point_at(successor.port());
                self.server = successor;
                "new replica"
            }
        };
        self.steps.push(format!("{step} ({})", member.name));
    }

    fn write(&mut self) {
        for _ in 0..self.random.random_range(2..8) {
            let member = &mut self.members[self.random.random_range(0..NAMES.len())];
            // Few names, so that members share them and objects are deleted and created again.
            let name = format!("c{}", self.random.random_range(0..4));
            if self.random.random_bool(0.3) { member.delete(&name) } else { member.create_or_update(&name) }
        }
    }

    fn actual(&self) -> Revisions {
        self.members.iter().filter(|member| member.joined).flat_map(Member::actual).collect::<BTreeMap<_, _>>()
    }
}

/// Each round injects every kind of fault once, in random order among random writes, and waits for convergence.
fn run(seed: u8, rounds: usize, backends: [Backend; 3]) {
    let seed = std::env::var("KUBEFAN_SEED").map_or(seed, |seed| seed.parse().expect("a seed from 0 to 255"));
    let server = hub().sandbox("");
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let members: Vec<_> = NAMES.into_iter().zip(backends).map(|(name, backend)| Member::new(name, backend)).collect();
    members.iter().for_each(|member| server.add(member.name, &member.address()));
    let relay = Relay::to(server.port());
    let view = server.fleet().with_port(relay.port());
    let observers = FILTERS.map(|filter| [false, true].map(|streaming| Observer::start(&view, streaming, filter)));
    let mut model = Model { random, members, server, relay, steps: Vec::new() };

    for _ in 0..rounds {
        let mut kinds: Vec<_> = (0..7).collect();
        while !kinds.is_empty() {
            // One or two at a time: more faults in a row nearly always force a fresh list, which would hide a missed change.
            for _ in 0..model.random.random_range(1..=2).min(kinds.len()) {
                model.write();
                let kind = kinds.swap_remove(model.random.random_range(0..kinds.len()));
                model.inject_fault(kind);
                model.write();
            }
            model.members.iter_mut().for_each(Member::reconnect);
            for observer in observers.as_flattened() {
                let mut actual = model.actual();
                let story = format!("seed {seed}, after {:?}", model.steps);
                actual.retain(|_, revision| (observer.holds)(revision));
                wait_for(&format!("{actual:?} ({story})"), || {
                    let (store, faults) = observer.state();
                    assert_eq!(faults, [""; 0], "{story}");
                    if store == actual { Ok(()) } else { Err(store) }
                });
            }
        }
    }
}

#[test]
fn a_reflector_converges_on_scripted_members() {
    run(1, 2, NAMES.map(|_| Backend::Scripted(Scripted::start())));
}

#[test]
#[ignore = "restarts control planes for minutes: run by `cargo xtask test-extra`"]
fn a_reflector_converges_on_real_members() {
    let plans = [
        ClusterConfig::new("east").flags("--watch-cache=false"),
        ClusterConfig::new("north"),
        ClusterConfig::new("west"),
    ];
    run(2, 4, xtask::Cluster::start_all(plans).map(|cluster| Backend::Real(Box::new(cluster))));
}
