//! Real agents, each with an account of its own on the hub, in front of simulated members.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use xtask::{Process, Signal, block_on, kubefan};

use super::objects::PODS;
use super::report::Report;
use super::setup::{Setup, Simulated, create_all};
use super::usage::{cpu_seconds, peak_mebibytes};

const NAMESPACE: &str = "/api/v1/namespaces/kubefan-system";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
/// For this long a new record that holds no token admits no agent.
const NEW_RECORD_WAIT: Duration = Duration::from_secs(25);

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = Simulated { members: setup.size(1000, 20), objects: 10, delay_ms: 0 };
    let server = setup.routed_server();
    register(setup, fleet)?;
    let registered = Instant::now();
    server.wait_until_down(&fleet.names().last().unwrap_or_default());
    let agents: Vec<Process> = fleet.names().map(|name| stopped_agent(setup, fleet, &name)).collect();
    allow(setup, fleet)?;
    std::thread::sleep(NEW_RECORD_WAIT.saturating_sub(registered.elapsed()));

    let began = Instant::now();
    let process = server.process().id();
    agents.iter().for_each(|agent| agent.signal(Signal::CONT));
    fleet.wait_until_ready(&server);
    report.at_most(
        &format!("{} agents dial at once: until all are ready", fleet.members),
        began.elapsed().as_secs_f64(),
        30.0,
        "s",
    );

    let closed = || server.log().matches("a tunnel closed").count();
    let span = setup.size(70, 1) as f64;
    let closed_before = closed();
    let cpu = || anyhow::Ok([cpu_seconds(process)?, cpu_seconds(setup.hub.apiserver().id())?]);
    let before = cpu()?;
    std::thread::sleep(Duration::from_secs_f64(span));
    for ((who, before), after) in ["the server", "the hub's kube-apiserver"].into_iter().zip(before).zip(cpu()?) {
        report.figure(&format!("Idle: CPU of {who}"), format!("{:.0} % of a core", (after - before) / span * 100.0));
    }
    report.at_most("Idle: the server's peak memory", peak_mebibytes(process)?, 250.0, "MiB");
    ensure!(closed() == closed_before, "{} quiet tunnels closed", closed() - closed_before);
    block_on(fleet.merged(&setup.reader(&server), PODS)?.run()).map(drop)
}

/// With `allow`, the objects that `join --agent` makes on the hub.
fn register(setup: &Setup, fleet: Simulated) -> Result<()> {
    let account = |name| json!({"metadata": {"name": name}});
    create_all(&setup.hub, &format!("{NAMESPACE}/serviceaccounts"), fleet.names().map(account))?;
    let role = |name| {
        let groups = ["proxy.kubefan.io"];
        let verbs = ["get", "watch"];
        let rule =
            json!({"apiGroups": groups, "resources": ["clusters/tunnel"], "resourceNames": [name], "verbs": verbs});
        json!({"metadata": {"name": name}, "rules": [rule]})
    };
    create_all(&setup.hub, &format!("{RBAC}/clusterroles"), fleet.names().map(role))?;
    let record = |name| {
        let annotations = json!({"kubefan.io/agent": "true"});
        json!({"metadata": {"name": name, "labels": {"kubefan.io/member": name}, "annotations": annotations}})
    };
    create_all(&setup.hub, &format!("{NAMESPACE}/secrets"), fleet.names().map(record))
}

fn allow(setup: &Setup, fleet: Simulated) -> Result<()> {
    let binding = |name| {
        let account = json!({"kind": "ServiceAccount", "namespace": "kubefan-system", "name": name});
        json!({"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [account]})
    };
    create_all(&setup.hub, &format!("{RBAC}/clusterrolebindings"), fleet.names().map(binding))
}

/// It has started, and been refused once. Its delay runs out while it is stopped, so it dials as soon as it gets SIGCONT.
fn stopped_agent(setup: &Setup, fleet: Simulated, name: &str) -> Process {
    let agent = kubefan(&format!("agent --name {name} --kubeconfig"));
    let agent = agent.arg(setup.hub.service_account("kubefan-system", name).kubeconfig());
    let agent = agent.arg("--member-kubeconfig").arg(fleet.member(setup, name).kubeconfig());
    let agent = agent.env("TOKIO_WORKER_THREADS", "1").spawn();
    agent.wait_for_output("403 Forbidden");
    agent.signal(Signal::STOP);
    agent
}
