//! Only the token of a member's present record opens its tunnel.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use xtask::{Agent, Client, Server, eventually_eq};

use super::setup::{PROXY, agent_status, connected, handshaking, hub, server};
use crate::writable::{clusters, grant, rule};

const SECRETS: &str = "/api/v1/namespaces/kubefan-system/secrets";

/// The hub and the replica then have the token in their caches, and go on accepting it after it is revoked.
fn fill_caches(agent: &Client, name: &str) {
    for client in [agent.clone(), server().with_user_of(agent)] {
        client.get(&format!("{PROXY}/clusters/{name}/tunnel")).refused(400);
    }
}

/// Through the hub, and directly.
#[track_caller]
fn assert_opens_no_tunnel(agent: &Client, name: &str) {
    for client in [agent.clone(), server().with_user_of(agent)] {
        let status =
            handshaking(&client, "v1.tunnel.kubefan.io").stream(&format!("{PROXY}/clusters/{name}/tunnel")).status;
        assert!([401, 403, 429].contains(&status), "{status}");
    }
}

fn served_cluster(server: &Server, name: &str) -> serde_json::Value {
    server.member(name).get("/api/v1/namespaces/kube-system").json()["metadata"]["uid"].take()
}

fn uid_of(cluster: &Client) -> serde_json::Value {
    cluster.get("/api/v1/namespaces/kube-system").ok()["metadata"]["uid"].take()
}

#[test]
fn the_agent_of_an_earlier_record_cannot_take_a_name_that_is_joined_again_at_once() {
    let (old, _old_process) = connected("reused", &clusters().east, "");
    fill_caches(&old.hub, "reused");
    server().unjoin("reused");
    let manifests = hub().kubefan("join reused --agent --image kubefan --print").ok();
    server().wait_until_down("reused");
    assert_opens_no_tunnel(&old.hub, "reused");
    assert_eq!(agent_status(server(), "reused"), json!({"connected": 0, "hasConnected": false}));

    let _new_process = Agent::apply(hub(), &clusters().west, &manifests).spawn();
    eventually_eq(|| served_cluster(server(), "reused"), uid_of(&clusters().west));
}

#[test]
fn a_token_that_outlives_its_record_opens_no_tunnel_of_the_next_which_revokes_it() {
    let old = server().join_agent("outlived", &clusters().east, "");
    hub().delete(&format!("{SECRETS}/kubefan-member-outlived"));
    eventually_eq(|| server().get(&format!("{PROXY}/clusters/outlived")).status, 404);
    let joined = hub().kubefan("join outlived --agent --image kubefan --print");
    assert!(joined.stderr.contains("Revoked the token of the account"), "{}", joined.stderr);
    server().wait_until_down("outlived");
    assert_opens_no_tunnel(&old.hub, "outlived");
}

#[test]
fn a_revoked_agent_cannot_take_a_new_record_from_git() {
    let (old, _process) = connected("from-git", &clusters().east, "");
    fill_caches(&old.hub, "from-git");
    server().unjoin("from-git");
    let labels = json!({"kubefan.io/member": "from-git"});
    let metadata = json!({"name": "from-git", "labels": labels, "annotations": {"kubefan.io/agent": "true"}});
    hub().create(SECRETS, &json!({"metadata": metadata}));
    server().wait_until_down("from-git");
    assert_opens_no_tunnel(&old.hub, "from-git");
    assert_eq!(agent_status(server(), "from-git")["hasConnected"], false);
    assert!(hub().kubefan("unjoin from-git").stderr.contains("stays valid, since join did not make it"));
}

#[test]
fn an_account_that_several_tokens_share_admits_only_the_token_in_the_record() {
    let agent = server().join_agent("shared", &clusters().east, "");
    let path = format!("{SECRETS}/kubefan-member-shared");
    let record = hub().get(&path).ok();
    let own_account = record["metadata"]["annotations"]["kubefan.io/agent-account"].as_str().unwrap();

    // A record with no such annotation has an account whose name lacks the random part.
    let account = &own_account[..own_account.len() - 8];
    hub().kubectl(&format!("create serviceaccount -n kubefan-system {account}")).ok();
    let right = rule("get,watch", "clusters/tunnel.proxy.kubefan.io", "shared");
    grant(hub(), &format!("system:serviceaccount:kubefan-system:{account}"), None, &[right]);
    let [earlier, recorded] = [(); 2].map(|()| hub().service_account("kubefan-system", account));
    let kubeconfig = STANDARD.encode(recorded.kubeconfig_json("hub").to_string());
    let annotations = json!({"kubefan.io/agent-account": null});
    hub().patch(&path, &json!({"metadata": {"annotations": annotations}, "data": {"agent-kubeconfig": kubeconfig}}));

    let process = Agent { hub: recorded, ..agent }.spawn();
    server().wait_until_ready("shared");
    assert_opens_no_tunnel(&earlier, "shared");

    hub().kubefan("unjoin shared").ok();
    process.wait_for_output("a tunnel closed");
    hub().get(&format!("/api/v1/namespaces/kubefan-system/serviceaccounts/{account}")).refused(404);
}
