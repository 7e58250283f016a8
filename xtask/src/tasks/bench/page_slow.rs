//! Every view of `kubefan ui` on slow members with no cache, while one of them comes and goes.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::{Browser, Record, Relay, Scripted, Server, Type, eventually_eq, scratch_folder};

use super::page::{TYPES, deployment, recorded_deployment};
use super::report::{Report, Samples};
use super::setup::{Setup, create_all, member_name};

const DELAY: Duration = Duration::from_millis(300);
const FLAP_INTERVAL: Duration = Duration::from_secs(2);
const WORKLOADS: usize = 10;
const MORE_TYPES: [(&str, &str, &str); 2] = [("apps/v1", "replicasets", "ReplicaSet"), ("v1", "events", "Event")];
/// No other view reads it, so those get nothing from the cache.
const RECORDED: Type = Type::namespaced("v1", "serviceaccounts", "ServiceAccount");
const READ_TYPES: [&str; 10] = [
    "configmaps",
    "cronjobs",
    "daemonsets",
    "deployments",
    "events",
    "jobs",
    "nodes",
    "pods",
    "replicasets",
    "statefulsets",
];

/// A name, an address, and an element with the text that it has once the view is complete.
const VIEWS: [[&str; 4]; 7] = [
    ["Problems", "/problems", "[aria-label^=Nodes]", "No problem was found"],
    ["Applications", "/applications", "tbody th", "service-0009"],
    [
        "A workload's drawer",
        "/applications?open=deployments.apps/team-00/service-0000",
        "[aria-label=Versions]",
        "service-0000",
    ],
    ["Clusters", "/clusters", ".summary", "nodes in"],
    ["Resources", "/resources", ".tally", " rows"],
    ["Search", "/search?find=service-0003", "[aria-label=Results]", " objects"],
    ["Changes", "/changes", ".lanes", "member-0000"],
];

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let count = setup.size(200, 12);
    let template = recorded_deployment(&setup.hub);
    let members: Vec<_> = (0..count).map(|index| slow_member(&template, index)).collect();
    let store = scratch_folder("history").join("history.db");
    let history = format!("--history {} --history-store '{}'", RECORDED.plural, store.display());
    // That is the budget of an installation with default settings.
    let server = setup.hub.sandbox(&format!("{history} --memory-budget 512Mi"));
    let (flapping, steady) = members.split_last().context("no member")?;
    let network = Relay::to(flapping.port());
    let ports = steady.iter().map(|member| member.port()).chain([network.port()]);
    let record = |(index, (member, port)): (usize, (&Scripted, u16))| {
        Record::new(&member_name(index), &member.with_port(port)).label("env", ["prod", "dev"][index % 2]).into_secret()
    };
    let secrets = format!("/api/v1/namespaces/{}/secrets", server.namespace());
    create_all(&setup.hub, &secrets, members.iter().zip(ports).enumerate().map(record))?;
    let ready = || server.get("/apis/proxy.kubefan.io/v1alpha1/fleets/all").ok()["status"]["readyMembers"].take();
    eventually_eq(ready, count);

    let (stop, stopped) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let _stop = stop;
        scope.spawn(|| flap(&network, flapping.port(), stopped));
        measure(setup, &server, steady, report)
    })
}

fn slow_member(template: &Value, index: usize) -> Scripted {
    let member = Scripted::start();
    member.use_real_tokens();
    member.offer(RECORDED);
    member.offer(Type { namespaced: false, ..Type::namespaced("v1", "nodes", "Node") });
    for (version, plural, kind) in TYPES.into_iter().chain(MORE_TYPES) {
        member.offer(Type::namespaced(version, plural, kind));
    }

    let ready = json!([{"type": "Ready", "status": "True"}]);
    let allocatable = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
    member.put(
        "nodes",
        json!({"metadata": {"name": "node"}, "status": {"allocatable": allocatable, "conditions": ready}}),
    );
    for workload in 0..WORKLOADS {
        let owner = deployment(template, workload, index);
        let mut pod = owner["spec"]["template"].clone();
        pod["metadata"]["namespace"] = owner["metadata"]["namespace"].clone();
        pod["metadata"]["name"] = owner["metadata"]["name"].clone();
        pod["spec"]["nodeName"] = json!("node");
        pod["status"] = json!({"phase": "Running", "conditions": ready});
        member.put("deployments", owner);
        member.put("pods", pod);
    }

    let answer = member.default_answer();
    member.on(move |call| {
        let is_read = READ_TYPES.iter().any(|plural| call.path.ends_with(plural));
        is_read.then(|| answer(call).after(tokio::time::sleep(DELAY)))
    });
    member
}

/// Ends when the channel is closed.
fn flap(network: &Relay, port: u16, stopped: Receiver<()>) {
    for is_up in [false, true].into_iter().cycle() {
        match is_up {
            true => network.point_at(port),
            false => network.disconnect(),
        }
        if stopped.recv_timeout(FLAP_INTERVAL) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

fn measure(setup: &Setup, server: &Server, steady: &[Scripted], report: &mut Report) -> Result<()> {
    let mut list = || {
        let began = Instant::now();
        let listed = server.fleet().get("/apis/apps/v1/deployments?strict=false").names();
        ensure!(listed.len() >= steady.len() * WORKLOADS, "a steady member is missing");
        Ok(began.elapsed())
    };
    let [baseline] = Samples::interleaved(setup.size(5, 1), [&mut list])?;
    let lists = || {
        let calls = steady.iter().flat_map(|member| READ_TYPES.map(|plural| member.calls(&format!("/{plural}"))));
        calls.flatten().filter(|call| !call.is_watch()).count()
    };

    let ui = server.kubefan_command("ui --no-open").spawn();
    ui.wait_for_output("Ctrl-C");
    let printed = ui.stdout();
    let address = printed.lines().next().and_then(|line| line.strip_prefix("Dashboard: "));
    let (origin, token) = address.and_then(|address| address.split_once("/#")).context("no address")?;
    let browser = Browser::start();
    let open_time = Duration::from_secs(setup.size(40, 2) as u64);
    let flapping = format!("ready cluster=\"{}\"", member_name(steady.len()));
    let changes = || server.log().matches(&flapping).count();
    let changes_before = changes();
    for [name, path, selector, text] in VIEWS {
        // An open page would still have the answers that two views share.
        browser.open("about:blank");
        let began = Instant::now();
        browser.open(&format!("{origin}{path}#{token}"));
        browser.wait_for_text(selector, text);
        let what = format!("{name}: until complete, against one list of Deployments");
        report.ratio(&what, [&Samples::new([began.elapsed()]), &baseline], None);

        let before = lists();
        keep_open(&browser, open_time, steady.len())?;
        browser.wait_for_text(selector, text);
        ensure!(lists() == before, "{name} cost the steady members {} more lists", lists() - before);
    }
    let changes = changes() - changes_before;
    ensure!(changes >= setup.size(20, 0), "kubefan saw only {changes} changes of the last member");
    let what = format!("Lists on the steady members while each view stayed open for {} s", open_time.as_secs());
    report.figure(&what, format!("0, through {changes} changes of readiness"));
    Ok(())
}

/// Fails if the page ever lacks a steady member.
fn keep_open(browser: &Browser, time: Duration, steady: usize) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < time {
        let said = browser.texts(".connection, .banner").join(" ");
        let answering: usize = said.split(' ').next().and_then(|count| count.parse().ok()).context(said.clone())?;
        ensure!(
            answering >= steady && !said.contains("clusters missing") && !said.contains("left out"),
            "the page says: {said}"
        );
        sleep(Duration::from_millis(250));
    }
    Ok(())
}
