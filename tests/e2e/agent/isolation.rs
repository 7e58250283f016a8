//! What an agent's token for the hub cannot do.

use xtask::{ClusterConfig, Hub, eventually_eq};

use super::setup::{PROXY, agent_status, connected, handshaking, hub, server};
use crate::writable::clusters;

const VERSION: &str = "v1.tunnel.kubefan.io";

#[test]
fn an_agent_opens_only_its_own_tunnel_reads_nothing_and_is_cut_off_by_unjoin() {
    let (east, process) = connected("own", &clusters().east, "");
    let _west = connected("other", &clusters().west, "");
    for client in [east.hub.clone(), server().with_user_of(&east.hub)] {
        for path in ["clusters/other/tunnel", "watch/clusters/other/tunnel"] {
            handshaking(&client, VERSION).get(&format!("{PROXY}/{path}")).refused(403);
        }
        for path in [
            "clusters",
            "clusters/own",
            "watch/clusters/own",
            "fleets",
            "clusters/own/proxy/api/v1/pods",
            "fleets/all/proxy/api",
        ] {
            client.get(&format!("{PROXY}/{path}")).refused(403);
        }
        client.get("/apis/fleet.kubefan.io/v1alpha1/pods").refused(403);
        // A path below the subresource passes the hub's check, and must lead nowhere.
        let climbing = client.get(&format!("{PROXY}/clusters/own/tunnel/../../other/proxy/api/v1/pods"));
        assert!([400, 403, 404].contains(&climbing.status), "{climbing:?}");
    }
    let rights = |client: &xtask::Client| client.kubectl("auth can-i --list --no-headers -n kubefan-system").rows();
    hub().kubectl("create serviceaccount plain -n kubefan-system").ok();
    let everybodys = rights(&hub().service_account("kubefan-system", "plain"));
    let own: Vec<_> =
        rights(&east.hub).into_iter().filter(|row| !everybodys.contains(row)).map(|row| row.join(" ")).collect();
    assert_eq!(own, ["clusters.proxy.kubefan.io/tunnel [] [own] [get watch]"]);

    assert!(hub().kubefan("unjoin own").ok().contains("Removed the agent's account on the hub"));
    process.wait_for_output("a tunnel closed");
    // The name is joined again, and the old agent still runs.
    server().join_agent("own", &clusters().east, "");
    process.wait_for_output("the hub does not accept the agent's token");
    handshaking(&east.hub, VERSION).get(&format!("{PROXY}/clusters/own/tunnel")).refused(401);
}

#[test]
fn rotation_closes_the_tunnel_of_the_old_token() {
    let (first, old) = connected("rekeyed", &clusters().east, "");
    let second = server().join_agent("rekeyed", &clusters().east, "--rotate");
    old.wait_for_output("a tunnel closed");
    let again = handshaking(&first.hub, VERSION).stream(&format!("{PROXY}/clusters/rekeyed/tunnel"));
    assert!([401, 403].contains(&again.status), "{}", again.status);
    assert_eq!(old.stderr().matches("opened a tunnel").count(), 1);

    let _new = second.spawn();
    old.wait_for_output("the hub does not accept the agent's token");
    eventually_eq(|| agent_status(server(), "rekeyed")["connected"].take(), 1);
    eventually_eq(|| hub().member("rekeyed").get("/api/v1/namespaces").status, 200);
}

#[test]
fn tunnels_take_none_of_the_hubs_seats_for_requests() {
    let hub = Hub::install(ClusterConfig::new("small").flags("--max-requests-inflight=3").start());
    let server = hub.serve("");
    let agent = server.join_agent("east", &clusters().east, "");
    let _agents: Vec<_> = (0..5).map(|_| agent.spawn()).collect();
    eventually_eq(|| agent_status(&server, "east")["connected"].take(), 5);
    eventually_eq(|| hub.user("anyone").get("/version").status, 200);
}
