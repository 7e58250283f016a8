//! Networks in which the agent has only a way out.

use std::fs::File;
use std::os::fd::AsFd;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::json;
use xtask::{Agent, Cluster, Command, Hub, Relay, eventually, in_own_network, kubefan_binary, scratch_file};

use super::setup::{hub, server};
use crate::configuration::forward_proxy;
use crate::fleet_view::setup::{create_pods, pods};
use crate::writable::clusters;

#[test]
fn an_agent_dials_the_hub_through_https_proxy() {
    let mut agent = server().join_agent("proxied", &clusters().east, "--hub-server https://hub.invalid:6443");
    let cluster = &mut agent.kubeconfig["clusters"][0]["cluster"];
    assert_eq!(cluster["server"], "https://hub.invalid:6443");
    cluster["tls-server-name"] = json!("localhost");
    let command = agent.command(scratch_file("kubeconfig", agent.kubeconfig.to_string()));
    let process = command.env("HTTPS_PROXY", forward_proxy::start(hub().port())).spawn();
    server().wait_until_ready("proxied");
    assert!(!process.stderr().contains("p%40ss"));
}

#[test]
#[ignore = "needs user namespaces, iproute2 and bubblewrap: run by `cargo xtask test-extra`"]
fn a_member_that_the_hub_cannot_dial_is_read_through_its_pod() {
    in_own_network(read_a_member_in_another_network);
}

fn read_a_member_in_another_network() {
    let hub = Hub::install(Cluster::start("hub"));
    let server = hub.serve("");
    let manifests = hub.kubefan("join edge --agent --image kubefan --print").ok();

    let holder = Command::new("unshare").words("--net sh -c 'echo made; exec cat'").keep_stdin_open().spawn();
    holder.wait_for_output("made");
    let network = File::open(format!("/proc/{}/ns/net", holder.id())).unwrap();
    let in_members_network = || {
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        Command::new("ip").words("link set lo up").run().ok();
        // It listens here, and connects from the lab's threads, which are in the hub's network.
        let way_out = Relay::on(hub.port(), &[hub.port()]);
        let edge = Cluster::start("edge");
        create_pods(&edge, "shop", ["web"]);
        let pod = pod_of(&Agent::apply(&hub, &edge, &manifests)).spawn();
        (edge, way_out, pod)
    };
    let (edge, _way_out, _pod) = std::thread::scope(|scope| scope.spawn(in_members_network).join().unwrap());

    assert!(edge.try_get("/version").is_err());
    server.wait_until_ready("edge");
    assert_eq!(hub.fleet().kubectl("get pods -A -o name").clean(), "pod/web@edge\n");
    let mut watch = hub.fleet().stream(&format!("{}?watch=true", pods("shop")));
    assert_eq!(watch.change(), "ADDED web@edge");
    eventually("the mirror", || hub.kubectl("get pods.fleet -A -o name").stdout.contains("web@edge"));
}

/// The Deployment's own command, with its volume and its token where a kubelet puts them.
fn pod_of(agent: &Agent) -> Command {
    let container = agent.container();
    let account = "/run/secrets/kubernetes.io/serviceaccount";
    let volume = container["volumeMounts"][0]["mountPath"].as_str().unwrap().trim_start_matches("/var");
    let token = agent.member.kubeconfig_json("pod")["users"][0]["user"]["token"].as_str().unwrap().to_owned();
    let files = [
        (format!("{volume}/kubeconfig"), agent.kubeconfig.to_string()),
        (format!("{account}/token"), token),
        (format!("{account}/ca.crt"), agent.member.authority_pem().to_owned()),
    ];
    let sandbox = Command::new("bwrap").words("--die-with-parent --ro-bind / / --dev /dev --tmpfs /run");
    let sandbox = files.into_iter().fold(sandbox, |sandbox, (path, content)| {
        sandbox.arg("--ro-bind").arg(scratch_file("mounted", content)).arg(path)
    });
    let arguments = container["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
    let command = arguments.fold(sandbox.arg(kubefan_binary()), Command::arg);
    command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", agent.member.port().to_string())
}
