//! One fault after another under steady load: no answer is wrong, and nothing leaks.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::json;
use xtask::{Answer, Cluster, ReceivedRequest, Scripted, Server, Signal, eventually_eq, wait_for};

use super::load::{CONFIG_MAPS, Load, MEMBERS, PODS, Seen};
use crate::exclusive::exclusive_hub;

struct Members<'a> {
    flaky: Scripted,
    real: &'a Cluster,
    steady: Scripted,
    round: Cell<usize>,
}

impl Members<'_> {
    /// Replaces each member's one ConfigMap, and waits until the load has seen that and a whole list.
    #[track_caller]
    fn settle(&self, load: &Load) {
        let old = self.round.get();
        let new = self.round.get() + 1;
        self.round.set(new);
        let object = |member| {
            let metadata = json!({"namespace": "shop", "name": format!("round-{new}")});
            json!({"metadata": metadata, "data": {"member": member, "round": new.to_string()}})
        };
        self.real.delete(CONFIG_MAPS);
        self.real.create(CONFIG_MAPS, &object("real"));
        for (name, member) in [("flaky", &self.flaky), ("steady", &self.steady)] {
            member.put("configmaps", object(name));
            if old > 0 {
                member.remove("configmaps", "shop", &format!("round-{old}"));
            }
        }
        let actual = BTreeMap::from(MEMBERS.map(|member| (format!("round-{new}@{member}"), new.to_string())));
        eventually_eq(|| load.seen().store, actual);
        await_more(load, "whole lists", |seen| seen.whole);
    }
}

#[track_caller]
fn await_more(load: &Load, what: &str, count: impl Fn(&Seen) -> usize) {
    let before = count(&load.seen());
    wait_for(what, || Some(load.seen()).filter(|seen| count(seen) > before + 1).ok_or_else(|| load.seen()));
}

fn without(member: &str) -> impl Fn(&Seen) -> usize {
    move |seen| seen.without.get(member).copied().unwrap_or_default()
}

fn pod_list() -> String {
    let items = PODS.map(|name| json!({"metadata": {"namespace": "shop", "name": name}}));
    json!({"kind": "PodList", "apiVersion": "v1", "metadata": {"resourceVersion": "103"}, "items": items}).to_string()
}

fn cut_in_mid_body(_: &ReceivedRequest) -> Answer {
    let list = pod_list();
    Answer::bytes(200, "application/json", list[..list.find(r#""c""#).unwrap()].to_owned()).then_cut()
}

fn drip(_: &ReceivedRequest) -> Answer {
    let drops = stream::iter(pod_list().into_bytes()).then(|byte| async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        char::from(byte).to_string()
    });
    Answer::bytes(200, "application/json", "").then(drops)
}

fn inject_scripted_faults(members: &Members, load: &Load) {
    type Fault = fn(&ReceivedRequest) -> Answer;
    let faults: [(&str, Fault); 4] = [
        ("a reset", cut_in_mid_body),
        ("a 429", |_| Answer::failure(429, "TooManyRequests", "slow down").header("retry-after", "1")),
        ("a 500", |_| Answer::failure(500, "InternalError", "etcd is sad")),
        ("HTML", |_| Answer::bytes(200, "text/html", "<html>Please log in</html>")),
    ];
    for (name, fault) in faults {
        members.flaky.on_pods(fault);
        await_more(load, name, |seen| seen.failed + without("flaky")(seen));
        members.flaky.clear_fault();
        members.settle(load);
    }
    members.flaky.on_pods(drip);
    await_more(load, "dripped lists", |seen| seen.whole);
    members.flaky.clear_fault();
}

/// Open files, and resident memory in KiB.
#[cfg(target_os = "linux")]
fn resource_usage(server: &Server) -> (usize, usize) {
    let folder = format!("/proc/{}", server.process().id());
    let status = std::fs::read_to_string(format!("{folder}/status")).unwrap();
    let resident = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
    (std::fs::read_dir(format!("{folder}/fd")).unwrap().count(), resident.parse().unwrap())
}

#[cfg(not(target_os = "linux"))]
fn resource_usage(server: &Server) -> (usize, usize) {
    let ask = |program, words| xtask::Command::new(program).words(words).arg(server.process().id().to_string()).run();
    (ask("lsof", "-p").lines().len(), ask("ps", "-o rss= -p").ok().trim().parse().unwrap())
}

#[test]
fn no_fault_under_load_makes_an_answer_wrong_or_leaves_a_leak() {
    let hub = exclusive_hub();
    let flags = "--member-timeout 2s";
    let server = hub.install_and_serve(flags);
    let replica = hub.replica(flags);
    let real = hub.real();
    let [flaky, steady] = [(); 2].map(|()| Scripted::with_pods(&PODS));
    real.create_namespace("shop");
    for name in PODS {
        let pod = json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
        real.create("/api/v1/namespaces/shop/pods", &pod);
    }
    server.add("flaky", &flaky);
    server.add("steady", &steady);
    server.join(real, "");
    let members = Members { flaky, real, steady, round: Cell::new(0) };
    let mut level = (0, 0);

    Load::during(vec![hub.fleet(), server.fleet()], |load| {
        members.settle(load);
        level = resource_usage(&server);
        inject_scripted_faults(&members, load);

        real.freeze();
        await_more(load, "lists without the frozen member", without("real"));
        real.thaw();
        members.settle(load);

        real.stop();
        await_more(load, "lists without the killed member", without("real"));
        hub.stop();
        server.with_token("alice").fleet().get("/api/v1/pods").refused(503);
        std::thread::scope(|scope| {
            scope.spawn(|| real.restart());
            hub.restart();
        });
        hub.wait_until_routed();
        members.settle(load);
    });

    MEMBERS.into_iter().for_each(|member| drop(replica.wait_until_ready(member)));
    Load::during(vec![replica.fleet(), hub.fleet()], |load| {
        members.settle(load);
        replica.process().signal(Signal::TERM);
        replica.process().wait().ok();
        members.settle(load);

        let renewals = server.log().matches("serving a new certificate").count();
        hub.patch("/api/v1/namespaces/kubefan-system/secrets/kubefan-tls", &json!({"data": {"tls.crt": null}}));
        eventually_eq(|| server.log().matches("serving a new certificate").count(), renewals + 1);
        members.settle(load);
        assert_eq!((load.seen().failed, load.seen().relists), (0, 1));
    });

    assert!(server.process().is_running() && !server.log().contains("panicked"));
    wait_for(&format!("open files and memory to return to {level:?}"), || match resource_usage(&server) {
        (files, resident) if files <= level.0 + 2 && resident <= level.1 + (24 << 10) => Ok(()),
        grown => Err(grown),
    });
}
