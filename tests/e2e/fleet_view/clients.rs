//! Third-party clients, unmodified, with the contexts that `kubefan kubeconfig` prints.

use std::path::PathBuf;

use xtask::programs::Tool;
use xtask::{Command, Terminal, scratch_file};

use super::real_pair::real_pair;
use super::setup::*;

fn contexts() -> PathBuf {
    scratch_file("kubeconfig", real_pair().hub.kubefan("kubeconfig").ok())
}

fn run(tool: Tool, words: &str) -> Command {
    Command::new(tool.path().unwrap()).env("KUBECONFIG", contexts()).words(words)
}

#[test]
fn helm_lists_releases_on_a_member_that_was_joined_with_its_secrets() {
    let chart = scratch_file("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.2.3\n");
    let helm = real_pair().west.cluster.command(Tool::Helm.path().unwrap());
    helm.words("install store -n charts --create-namespace").arg(chart.parent().unwrap()).run().ok();
    for place in ["--kube-context fleet@west -n charts", "--kube-context fleet -n charts@west"] {
        assert_mentions(&run(Tool::Helm, &format!("list {place}")).run().clean(), &["store", "shop-1.2.3", "deployed"]);
    }
    assert_mentions(&run(Tool::Helm, "list --kube-context fleet@east -A").run().failed(), &["--with-secrets"]);
}

#[test]
#[ignore = "needs stern: run by `cargo xtask test-extra`"]
fn stern_follows_logs_across_members() {
    let pair = real_pair();
    let stern = run(Tool::Stern, "--context fleet -n shop --color never solo").spawn();
    for (name, member) in [("east", &pair.east), ("west", &pair.west)] {
        stern.wait_for_output(&format!("solo@{name} app {name} says hello from solo"));
        member.kubelet.say("to stern");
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
    let pair = real_pair();
    [&pair.east, &pair.west].into_iter().for_each(|member| create_pods(&member.cluster, "python", ["a"]));
    let python = run(Tool::Python, "-c").arg(PYTHON).spawn();
    python.wait_for_output("listed");
    create_pods(&pair.west.cluster, "python", ["b"]);
    assert_eq!(python.wait().lines(), ["version 1", "listed a@east a@west", "ADDED b@west"]);
}

#[test]
#[ignore = "needs k9s: run by `cargo xtask test-extra`"]
fn k9s_shows_every_members_workloads_live_and_opens_the_right_logs() {
    let pair = real_pair();
    let members = [&pair.east, &pair.west];
    for member in members {
        member.cluster.create_namespace("k9s");
        member.cluster.kubectl("create deployment web -n k9s --image web").ok();
        xtask::eventually("its pod", || !member.cluster.get(&pods("k9s")).names().is_empty());
        member.kubelet.run_pods("k9s");
    }
    let name = pair.west.cluster.get(&pods("k9s")).names().remove(0);
    // k9s would otherwise ask GitHub for its latest release.
    let settings = scratch_file("config.yaml", "k9s:\n  skipLatestRevCheck: true\n");
    let folder = settings.with_file_name("");
    let variables = [("KUBECONFIG", contexts()), ("K9S_CONFIG_DIR", folder.clone()), ("K9S_LOGS_DIR", folder)];
    let program = Tool::K9s.path().unwrap();
    let k9s =
        Terminal::running(&format!("'{}' --context fleet -n k9s -c pods --splashless", program.display()), &variables);
    k9s.shows(&[&format!("{name}@west"), "@east", "[2]"]);
    create_pods(&pair.east.cluster, "k9s", ["newcomer"]);
    k9s.shows(&["newcomer@east", "[3]"]);

    k9s.press(": deployments Enter");
    k9s.shows(&["web@east", "web@west"]);
    k9s.press("Down Enter");
    assert_omits(&k9s.shows(&[&format!("{name}@west"), "[1]"]), &["@east"]);
    k9s.press("l");
    assert_omits(&k9s.shows(&[&format!("west says hello from {name}")]), &["east says"]);
}
