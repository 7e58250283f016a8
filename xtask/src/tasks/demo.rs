//! `cargo xtask demo`.

use std::io::{IsTerminal, stdin, stdout};
use std::path::Path;
use std::{env, thread};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use xtask::programs::{self, Version};
use xtask::{
    Client, Cluster, ClusterConfig, Hub, Output, Sample, kubefan_binary, scratch_file, scratch_folder, wait_for,
};

use super::build_kubefan;

const RECORDED: &str = "pods,events,configmaps,namespaces,nodes,services,deploy,rs,sts,ds,cronjobs,jobs";

const TOUR: [&str; 6] = [
    "kubectl get clusters.proxy.kubefan.io",
    "kubectl get pods.fleet -A",
    "kubefan where deployments -n shop",
    "kubefan where deployment/web -n shop --diff",
    "kubefan changes configmaps -n shop --diff",
    "kubectl --context fleet get configmaps -n shop --field-selector at=BEFORE,select=data.checkout",
];

pub fn run(once: bool) -> Result<()> {
    if env::var_os("KUBEFAN_BINARY").is_none() {
        build_kubefan()?;
    }
    let kubectl = programs::kubernetes(Version::Current)?.kubectl;

    eprintln!("Starting a hub and three members");
    let [hub, east, north, west] = Cluster::start_all(["hub", "east", "north", "west"].map(ClusterConfig::new));
    let _sample = Sample::deploy([&east, &north, &west]);
    eprintln!("Installing kubefan on the hub and joining the members");
    let hub = Hub::install(hub);
    let server = hub.serve(&format!(
        "--history {RECORDED} --history-store {}",
        quoted(&scratch_folder("history").join("history.db"))
    ));
    server.join(&east, "--label env=prod --label region=us-east");
    server.join(&north, "--label env=staging --label region=eu-north");
    server.join(&west, "--label env=prod --label region=us-west");
    let kubeconfig = scratch_file("kubeconfig", format!("{:#}", hub.kubeconfig_json("hub")));
    hub.kubefan_command("kubeconfig --merge").env("KUBECONFIG", &kubeconfig).run().ok();

    let before = make_a_change(&server, &west);

    for line in TOUR.map(|line| line.replace("BEFORE", &before)) {
        let output = run_as_user(&hub, &kubeconfig, &line);
        println!("\n$ {line}");
        print!("{}{}", output.stderr, output.stdout);
        ensure!(output.status.success(), "`{line}` failed");
    }
    let page = hub.kubefan_command("ui --no-open").spawn();
    page.wait_until("print its address", || page.stdout().contains('\n'));
    println!("\n$ kubefan ui\n{}", page.stdout().lines().next().unwrap_or_default());
    if once || !stdout().is_terminal() {
        println!("\nThe demo ends here, and the page with it. On a terminal, and without --once, it stays up.");
        return Ok(());
    }

    println!("\nThe fleet is up. In another terminal:\n");
    println!("  export KUBECONFIG={}", quoted(&kubeconfig));
    println!("  export PATH={}:{}:\"$PATH\"", quoted(folder_of(&kubectl)), quoted(folder_of(&kubefan_binary())));
    println!("  export BEFORE={before}");
    println!("\nThen follow docs/tutorial.md. Enter stops the member west, and starts it again.");
    println!("Ctrl-C stops everything and removes its files.");
    for (_, is_running) in stdin().lines().map_while(Result::ok).zip([true, false].into_iter().cycle()) {
        if is_running {
            west.stop();
            server.wait_until_down("west");
            println!("west is down.");
        } else {
            west.restart();
            server.wait_until_ready("west");
            println!("west is back.");
        }
    }
    loop {
        thread::park();
    }
}

/// Returns a moment before it.
fn make_a_change(server: &Client, member: &Client) -> String {
    let wait_for_record = |words: &str, value: &str| {
        wait_for("the record", || {
            let now = format!("{:.3}", Timestamp::now());
            let recorded = server.fleet().kubectl(&format!("get {words} -A --field-selector at={now},strict=true"));
            if recorded.status.success() && recorded.stdout.contains(value) { Ok(now) } else { Err(recorded) }
        })
    };
    wait_for_record(RECORDED, "web@west");
    member.kubectl("create configmap features -n shop --from-literal checkout=classic").ok();
    let before = wait_for_record("configmaps -o yaml", "classic");
    member
        .kubectl(r#"patch configmap features -n shop --field-manager alice -p '{"data":{"checkout":"one-click"}}'"#)
        .ok();
    wait_for_record("configmaps -o yaml", "one-click");
    before
}

fn run_as_user(hub: &Client, kubeconfig: &Path, line: &str) -> Output {
    let command = match line.strip_prefix("kubectl") {
        Some(words) => hub.kubectl_command(words),
        None => hub.kubefan_command(line.trim_start_matches("kubefan")),
    };
    command.env("KUBECONFIG", kubeconfig).run()
}

fn folder_of(program: &Path) -> &Path {
    program.parent().unwrap_or(program)
}

/// As one word of a shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', r"'\''"))
}
