//! A seeded model test on real members: through writes and faults, a replica with the cache answers as one without it does,
//! and a client may go from one to the other at any page or event.

use std::collections::BTreeMap;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use xtask::{Client, Cluster, ClusterConfig, Record, Relay, Server, wait_for};

use super::memory::ballast;
use super::setup::{CACHED, contents, wait_for_state};
use crate::fleet_view::reflector::{Backend, FILTERS, Member, Observer};
use crate::fleet_view::setup::{escaped, metadata_only, token_of, version_of};
use crate::shared::hub;

const PATHS: [&str; 2] = ["/api/v1/configmaps", "/api/v1/namespaces/model/configmaps"];
const SELECTORS: [&str; 4] =
    ["labelSelector=", "labelSelector=odd=true", "fieldSelector=name!=c1", "fieldSelector=data.writes>1"];
const BALLAST: &str = "/api/v1/namespaces/default/configmaps";

struct Model {
    random: TestRng,
    members: Vec<Member>,
    /// With no cache, and with one.
    replicas: [Server; 2],
    /// Between the observers and either replica.
    relay: Relay,
    steps: Vec<String>,
}

impl Model {
    fn write(&mut self) {
        for _ in 0..self.random.random_range(1..6) {
            let member = self.random.random_range(0..2);
            let name = format!("c{}", self.random.random_range(0..6));
            let member = &mut self.members[member];
            if self.random.random_bool(0.3) { member.delete(&name) } else { member.create_or_update(&name) }
        }
    }

    fn inject_fault(&mut self, kind: &str) {
        let member = &mut self.members[self.random.random_range(0..2)];
        self.steps.push(format!("{kind} ({})", member.name));
        match kind {
            "outage" => {
                member.cut_off();
                member.create_or_update("c1");
                self.replicas[1].wait_until_down(member.name);
                member.reconnect();
            }
            "compaction" => member.compact(),
            "join" => {
                self.replicas[1].unjoin(member.name);
                member.create_or_update("c2");
                self.replicas[1].write(&Record::new(member.name, &member.address()));
            }
            "eviction" => {
                member.client().create(BALLAST, &ballast("ballast", 900));
                wait_for_state(&self.replicas[1], member.name, "DoesNotFit");
                member.create_or_update("c3");
                member.client().delete(&format!("{BALLAST}/ballast"));
            }
            _ => {}
        }
        self.relay.point_at(self.replicas[self.random.random_range(0..2)].port());
    }

    fn random_form(&mut self) -> impl Fn(&Server) -> Client + use<> {
        let form = self.random.random_range(0..3);
        move |replica| match form {
            0 => replica.fleet(),
            1 => replica.fleet().tables(),
            _ => metadata_only(&replica.fleet(), "PartialObjectMetadataList"),
        }
    }

    /// Pages from random replicas, with writes between them, are together what the members had at the first page's version.
    fn check_a_paged_list(&mut self) {
        let form = self.random_form();
        let path = PATHS[self.random.random_range(0..PATHS.len())];
        let (key, selector) = SELECTORS[self.random.random_range(0..SELECTORS.len())].split_once('=').unwrap();
        let path = format!("{path}?{key}={}", escaped(selector));
        let paged = format!("{path}&limit={}", self.random.random_range(1..5));
        let first = self.random.random_range(0..2);
        let mut pages = vec![form(&self.replicas[first]).get(&paged)];
        assert_eq!(pages[0].header(CACHED), ["", "2"][first], "{paged} after {:?}", self.steps);
        while let Some(token) = pages.last().and_then(token_of) {
            self.write();
            pages.push(form(&self.replicas[self.random.random_range(0..2)]).get(&format!("{paged}&continue={token}")));
        }
        let exact = format!("{path}&resourceVersionMatch=Exact&resourceVersion={}", version_of(&pages[0].ok()));
        for replica in &self.replicas {
            let whole = [form(replica).get(&exact)];
            assert_eq!(
                without_ages(contents(&pages)),
                without_ages(contents(&whole)),
                "{paged} after {:?}",
                self.steps
            );
        }
    }
}

/// `equality` compares those.
fn without_ages(mut contents: serde_json::Value) -> serde_json::Value {
    contents[3]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|row| _ = row.pointer_mut("/cells/2").map(|age| age.take()));
    contents
}

#[test]
fn a_cached_replica_answers_as_an_uncached_one() {
    let seed = std::env::var("KUBEFAN_SEED").map_or(3, |seed| seed.parse().expect("a seed from 0 to 255"));
    let plans = [ClusterConfig::new("east").flags("--watch-cache=false"), ClusterConfig::new("west")];
    let backends = Cluster::start_all(plans).map(|cluster| Backend::Real(Box::new(cluster)));
    let members: Vec<_> = ["east", "west"].into_iter().zip(backends).map(|(name, it)| Member::new(name, it)).collect();
    let uncached = hub().sandbox("");
    members.iter().for_each(|member| uncached.add(member.name, &member.address()));
    let cached = uncached.start_replica_with(hub(), "--cache configmaps --cache-memory 512Ki");
    let relay = Relay::to(cached.port());
    let view = cached.fleet().with_port(relay.port());
    let observers = FILTERS.map(|filter| [false, true].map(|streaming| Observer::start(&view, streaming, filter)));
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut model = Model { random, members, replicas: [uncached, cached], relay, steps: vec![format!("seed {seed}")] };

    let mut kinds = vec!["outage", "compaction", "join", "eviction", "other replica", "other replica"];
    while !kinds.is_empty() {
        model.write();
        let kind = kinds.swap_remove(model.random.random_range(0..kinds.len()));
        model.inject_fault(kind);
        model.write();
        wait_for(&format!("the cache to catch up after {:?}", model.steps), || {
            let lists = model.replicas.each_ref().map(|replica| [replica.fleet().get(PATHS[0])]);
            let is_whole = lists.iter().all(|[list]| list.status == 200 && list.header("warning").is_empty());
            let is_same = is_whole && lists[1][0].header(CACHED) == "2" && contents(&lists[0]) == contents(&lists[1]);
            is_same.then_some(()).ok_or(format!("{lists:?}"))
        });
        (0..4).for_each(|_| model.check_a_paged_list());
        for observer in observers.as_flattened() {
            let mut actual: BTreeMap<_, _> = model.members.iter().flat_map(Member::actual).collect();
            actual.retain(|_, revision| (observer.holds)(revision));
            wait_for(&format!("{actual:?} after {:?}", model.steps), || {
                let (store, faults) = observer.state();
                assert_eq!(faults, [""; 0], "{:?}", model.steps);
                if store == actual { Ok(()) } else { Err(store) }
            });
        }
    }
}
