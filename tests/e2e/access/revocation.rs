//! A check that cannot be made denies, and an identity that is not honoured is refused.

use serde_json::json;
use xtask::{Cluster, Kubelet, Scripted, eventually, kubefan, scratch_file};

use crate::writable::{clusters, server};

#[test]
#[ignore = "takes 20 s: run by `cargo xtask test-extra`"]
fn a_tunnel_closes_when_the_members_token_is_revoked() {
    let server = clusters().hub.sandbox("--allow-writes --shorten-intervals 4");
    let west = Cluster::start("west");
    server.join(&west, "--access impersonate");
    let pod = json!({"metadata": {"name": "open"}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
    west.create("/api/v1/namespaces/default/pods", &pod);
    let kubelet = Kubelet::start(&west, "node");
    kubelet.run_pods("default");
    let exec = server.member("west").kubectl_command("exec -i open -- sh").keep_stdin_open().spawn();
    exec.wait_for_output("west ran");

    west.kubectl("delete secrets --all -n kube-system").ok();
    eventually("the exec to end", || !exec.is_running());
}

#[test]
fn impersonation_is_honoured_by_the_hub_and_refused_where_kubefan_is_called_directly() {
    let hub = &clusters().hub;
    let question = "auth can-i list secrets --as bob";
    assert!(server().fleet().kubectl(question).failed().contains("does not impersonate"));
    let through_hub = hub.fleet().kubectl(question);
    assert!(!through_hub.status.success() && !through_hub.stdout.contains("yes"), "{through_hub:?}");

    let member = Scripted::with_pods(&["web"]);
    let kubectl = xtask::programs::kubernetes(xtask::programs::Version::Current).unwrap().kubectl;
    for words in [question, "get pods -A --as bob", "--context fleet@east get pods -A --as bob --as-group dev"] {
        let config = scratch_file("config", member.kubeconfig_json("east").to_string());
        let complaint = kubefan("local --").arg(&kubectl).words(words).env("KUBECONFIG", config).run().failed();
        assert!(complaint.contains("does not impersonate"), "{words}: {complaint}");
    }
    assert!(member.calls("/pods").is_empty());
}
