//! A later command of `kubefan local --keep`, against plain kubectl.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use xtask::programs::{self, Version};
use xtask::{Client, Cluster, ClusterConfig, eventually_eq, kubefan_binary, scratch_folder};

use super::report::{Report, Samples};
use super::setup::Setup;

const CONTEXTS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
struct Outcome {
    rows: usize,
    warnings: Vec<String>,
}

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let clusters = Cluster::start_all(["east", "north", "west"].map(ClusterConfig::new));
    // It accepts connections and never answers.
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Contexts with different users are different members.
    let admin = |index: usize| {
        let cluster = &clusters[index % clusters.len()];
        cluster.with_certificate(cluster.authority().client(&format!("admin-{index}"), Some("system:masters")))
    };
    let mut contexts: Vec<Client> = (0..CONTEXTS).map(admin).collect();
    contexts[1] = contexts[1].with_port(silent.local_addr()?.port());
    contexts[2] = contexts[2].anonymous();
    clusters[2].kubectl("create clusterrolebinding alice --clusterrole cluster-admin --user alice").ok();
    let home = scratch_folder("home");
    write_kubeconfig(&home, &contexts, setup.size(12, 1))?;

    let kubectl = programs::kubernetes(Version::Current)?.kubectl;
    // The lab's own commands poll for their end, which would round the times.
    let run = |command: &mut Command| -> Result<(Duration, Outcome)> {
        command
            .args(["get", "ns", "--no-headers"])
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", &home).env("XDG_RUNTIME_DIR", &home).env("KUBECONFIG", home.join("config"));
        let start = Instant::now();
        let output = command.output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let elapsed = start.elapsed();
        let rows = String::from_utf8_lossy(&output.stdout).lines().count();
        let warnings = String::from_utf8_lossy(&output.stderr).into_owned();
        let left_out = warnings.lines().filter_map(|line| line.strip_prefix("Warning: ")?.split(':').next());
        Ok((elapsed, Outcome { rows, warnings: left_out.map(str::to_owned).collect() }))
    };
    let plain = || run(&mut Command::new(&kubectl));
    let kept = || run(Command::new(kubefan_binary()).args(["local", "--keep", "10m", "--"]).arg(&kubectl));
    let first = kept()?.0;
    // The fleet shows each namespace once.
    let whole = Outcome { warnings: vec!["cluster c1 is left out".to_owned()], ..plain()?.1 };
    eventually_eq(|| kept().map(|(_, outcome)| outcome).map_err(|error| error.to_string()), Ok(whole.clone()));

    let mut later = || {
        let (time, outcome) = kept()?;
        ensure!(outcome == whole, "got {outcome:?}, not {whole:?}");
        Ok(time)
    };
    let [ours, baseline] = Samples::interleaved(setup.size(41, 2), [&mut later, &mut || Ok(plain()?.0)])?;
    let runs = fs::read_to_string(home.join("runs"))?.lines().count();
    xtask::kubefan("local --stop").env("XDG_RUNTIME_DIR", &home).run().ok();
    ensure!(runs == 1, "the plugin ran {runs} times");
    report.ratio("A later `get ns` on 20 contexts, against kubectl on one", [&ours, &baseline], Some(1.5));
    report.figure("The first command, which starts the server", format!("{:.1} s", first.as_secs_f64()));
    Ok(())
}

/// The first context is current, and the third logs in by a slow plugin.
fn write_kubeconfig(home: &Path, contexts: &[Client], plugin_seconds: usize) -> Result<()> {
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "alice"}});
    let plugin = home.join("login");
    let script = format!("echo >> \"$HOME/runs\"; sleep {plugin_seconds}; echo '{credential}'");
    fs::write(&plugin, format!("#!/bin/sh\n{script}\n"))?;
    fs::set_permissions(&plugin, fs::Permissions::from_mode(0o700))?;

    let parts: Vec<_> =
        contexts.iter().enumerate().map(|(index, it)| it.kubeconfig_json(&format!("c{index}"))).collect();
    let mut config = parts[0].clone();
    for list in ["clusters", "users", "contexts"] {
        config[list] = parts.iter().map(|part| part[list][0].clone()).collect::<Value>();
    }
    config["users"][2]["user"] =
        json!({"exec": {"apiVersion": version, "command": plugin, "interactiveMode": "Never"}});
    Ok(fs::write(home.join("config"), config.to_string())?)
}
