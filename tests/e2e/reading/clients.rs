//! Third-party clients, unmodified, with the contexts that `kubefan kubeconfig` prints.

use std::path::PathBuf;

use xtask::programs::Tool;
use xtask::{Command, Process, scratch_file, scratch_folder, wait_for};

use super::setup::*;
use super::twins::twins;

fn with_contexts(program: PathBuf) -> Command {
    Command::new(program).env("KUBECONFIG", scratch_file("kubeconfig", twins().hub.kubefan("kubeconfig").ok()))
}

fn run(tool: Tool, words: &str) -> Command {
    with_contexts(tool.path().unwrap()).words(words)
}

#[test]
fn helm_lists_releases_on_a_member_that_was_joined_with_its_secrets() {
    let chart = scratch_file("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.2.3\n");
    let helm = twins().west.cluster.command(Tool::Helm.path().unwrap());
    helm.words("install store -n charts --create-namespace").arg(chart.parent().unwrap()).run().ok();
    for place in ["--kube-context fleet@west -n charts", "--kube-context fleet -n charts@west"] {
        assert_mentions(&run(Tool::Helm, &format!("list {place}")).run().clean(), &["store", "shop-1.2.3", "deployed"]);
    }
    assert_mentions(&run(Tool::Helm, "list --kube-context fleet@east -A").run().failed(), &["--with-secrets"]);
}

#[test]
#[ignore = "needs stern: run by `cargo xtask test-extra`"]
fn stern_follows_logs_across_members() {
    let twins = twins();
    let stern = run(Tool::Stern, "--context fleet -n shop --color never solo").spawn();
    for (name, twin) in [("east", &twins.east), ("west", &twins.west)] {
        stern.wait_for_output(&format!("solo@{name} app {name} says hello from solo"));
        twin.kubelet.say("to stern");
        stern.wait_for_output(&format!("solo@{name} app {name} says to stern from solo"));
    }
}

const PYTHON: &str = r#"
from kubernetes import client, config, watch

config.load_kube_config(context="fleet")
print("version", client.VersionApi().get_code().major)
core = client.CoreV1Api()
pods = core.list_namespaced_pod("python")
print("listed", *(pod.metadata.name for pod in pods.items), flush=True)
for event in watch.Watch().stream(core.list_namespaced_pod, "python", resource_version=pods.metadata.resource_version):
    print(event["type"], event["object"].metadata.name)
    break
"#;

#[test]
#[ignore = "needs Python: run by `cargo xtask test-extra`"]
fn the_python_client_lists_and_watches() {
    let twins = twins();
    [&twins.east, &twins.west].into_iter().for_each(|twin| create_pods(&twin.cluster, "python", ["a"]));
    let python = run(Tool::Python, "-c").arg(PYTHON).spawn();
    python.wait_for_output("listed");
    create_pods(&twins.west.cluster, "python", ["b"]);
    assert_eq!(python.wait().lines(), ["version 1", "listed a@east a@west", "ADDED b@west"]);
}

/// A tmux server of our own, kept in the foreground so that it ends with the test.
struct Terminal {
    socket: PathBuf,
    _server: Process,
}

impl Terminal {
    fn running(program: PathBuf, words: &str) -> Terminal {
        let socket = scratch_folder("tmux").join("socket");
        let server = run(Tool::Tmux, "-u -D -f /dev/null -S").arg(&socket).env("USER", "lab").spawn();
        server.wait_until("listen", || socket.exists());
        let terminal = Terminal { socket, _server: server };
        terminal.tmux(&format!("new-session -d -x 200 -y 40 '{}' {words}", program.display()));
        terminal
    }

    fn tmux(&self, words: &str) -> String {
        Command::new(Tool::Tmux.path().unwrap()).arg("-S").arg(&self.socket).words(words).run().ok()
    }

    #[track_caller]
    fn shows(&self, wanted: &[&str]) -> String {
        wait_for(&format!("{wanted:?} on the screen"), || {
            let screen = self.tmux("capture-pane -p");
            if wanted.iter().all(|text| screen.contains(text)) {
                Ok(screen)
            } else {
                Err(anyhow::anyhow!("\n{screen}"))
            }
        })
    }
}

#[test]
#[ignore = "needs k9s and tmux: run by `cargo xtask test-extra`"]
fn k9s_shows_every_members_workloads_live_and_opens_the_right_logs() {
    let twins = twins();
    let members = [&twins.east, &twins.west];
    for twin in members {
        twin.cluster.create_namespace("k9s");
        twin.cluster.kubectl("create deployment web -n k9s --image web").ok();
        xtask::eventually("its pod", || !twin.cluster.get(&pods("k9s")).names().is_empty());
        twin.kubelet.run_pods("k9s");
    }
    let name = twins.west.cluster.get(&pods("k9s")).names().remove(0);
    // k9s would otherwise ask GitHub for its latest release.
    let settings = scratch_file("config.yaml", "k9s:\n  skipLatestRevCheck: true\n");
    let words = format!(
        "'K9S_CONFIG_DIR={0}' 'K9S_LOGS_DIR={0}' '{1}' --context fleet -n k9s -c pods --splashless",
        settings.parent().unwrap().display(),
        Tool::K9s.path().unwrap().display(),
    );
    let k9s = Terminal::running("env".into(), &words);
    k9s.shows(&[&format!("{name}@west"), "@east", "[2]"]);
    create_pods(&twins.east.cluster, "k9s", ["newcomer"]);
    k9s.shows(&["newcomer@east", "[3]"]);

    k9s.tmux("send-keys : deployments Enter");
    k9s.shows(&["web@east", "web@west"]);
    k9s.tmux("send-keys Down Enter");
    assert_omits(&k9s.shows(&[&format!("{name}@west"), "[1]"]), &["@east"]);
    k9s.tmux("send-keys l");
    assert_omits(&k9s.shows(&[&format!("west says hello from {name}")]), &["east says"]);
}
