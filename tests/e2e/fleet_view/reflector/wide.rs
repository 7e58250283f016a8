//! Reflectors on a fleet so wide that its events have short versions, while replicas come and go.

use serde_json::json;
use xtask::{Record, Relay, Scripted, Server, Signal, eventually_eq, wait_for};

use super::{Backend, FILTERS, Member, NAMES, Observer};
use crate::shared::hub;

const QUIET_MEMBERS: usize = 64;

struct WideFleet {
    members: Vec<Member>,
    _quiet: Scripted,
    server: Server,
    /// Between the observers and the server.
    relay: Relay,
    observers: Vec<Observer>,
}

impl WideFleet {
    /// The first of the members that are written to is real.
    fn start() -> WideFleet {
        let server = hub().sandbox("--shutdown-delay-duration 0s");
        let backends = [Backend::Real(Box::new(xtask::Cluster::start("east"))), Backend::Scripted(Scripted::start())];
        let members: Vec<_> =
            NAMES.into_iter().zip(backends).map(|(name, backend)| Member::new(name, backend)).collect();
        members.iter().for_each(|member| server.write(&Record::new(member.name, &member.address())));
        let quiet = Scripted::start();
        (0..QUIET_MEMBERS).for_each(|index| server.write(&Record::new(&format!("quiet-{index}"), &quiet)));
        wait_until_all_ready(&server);

        let relay = Relay::to(server.port());
        let view = server.fleet().with_port(relay.port());
        let observers = FILTERS.map(|filter| [false, true].map(|streaming| Observer::start(&view, streaming, filter)));
        let fleet =
            WideFleet { members, _quiet: quiet, server, relay, observers: observers.into_iter().flatten().collect() };
        fleet.assert_lists(1);
        fleet
    }

    fn write(&mut self) {
        for member in &mut self.members {
            ["c0", "c1", "c0"].into_iter().for_each(|name| member.create_or_update(name));
            member.delete("c1");
        }
    }

    /// Also checks that no observer has skipped or repeated a change.
    fn converge(&self) {
        for observer in &self.observers {
            let actual = self.members.iter().flat_map(Member::actual);
            let actual = actual.filter(|(_, revision)| (observer.holds)(revision)).collect();
            wait_for(&format!("{actual:?}"), || {
                let (store, faults) = observer.state();
                assert_eq!(faults, [""; 0]);
                if store == actual { Ok(()) } else { Err(store) }
            });
        }
    }

    fn assert_lists(&self, count: usize) {
        eventually_eq(|| self.observers.iter().map(Observer::lists).collect::<Vec<_>>(), vec![count; 4]);
    }

    /// New connections go to a new replica, and then the old one gets the signal.
    fn replace_server(&mut self, signal: Signal) {
        let successor = self.server.start_replica(hub());
        wait_until_all_ready(&successor);
        self.relay.balance(&[successor.port()]);
        self.write();
        self.converge();

        let former = std::mem::replace(&mut self.server, successor);
        former.process().signal(signal);
        self.write();
        let _ = former.process().wait();
        self.write();
        self.converge();
    }
}

fn wait_until_all_ready(server: &Server) {
    let ready = || server.get("/apis/proxy.kubefan.io/v1alpha1/fleets/all").ok()["status"]["readyMembers"].clone();
    eventually_eq(ready, json!(QUIET_MEMBERS + 2));
}

#[test]
fn reflectors_of_a_wide_fleet_list_again_only_after_their_replica_is_killed() {
    let mut fleet = WideFleet::start();
    fleet.write();
    fleet.converge();
    fleet.relay.point_at(fleet.server.port());
    fleet.write();
    fleet.converge();
    fleet.assert_lists(1);

    for _ in 0..2 {
        fleet.replace_server(Signal::TERM);
        fleet.assert_lists(1);
    }

    fleet.replace_server(Signal::KILL);
    fleet.assert_lists(2);
}
