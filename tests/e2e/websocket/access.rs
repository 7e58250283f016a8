//! A WebSocket watch needs the rights of a watch, and gives no others.

use xtask::eventually;

use super::setup::{configmaps, populate, routes, watch, watches};
use super::socket::{PROTOCOL, Socket, refusal};
use crate::writable::{clusters, grant, grant_reader, rule};

#[test]
fn a_viewer_may_watch_and_still_opens_no_tunnel() {
    populate("ws-viewer");
    let hub = &clusters().hub;
    let west = &clusters().west;
    grant_reader(hub, "ws-viewer");
    for cluster in [hub, west] {
        grant(cluster, "ws-viewer", Some("ws-viewer"), &[rule("*", "*", "")]);
    }
    let user = hub.user("ws-viewer");
    for root in routes(&user) {
        for (client, suffix) in [(root.member("east"), ""), (root.member("west"), ""), (root.fleet(), "@east")] {
            let if_offered = |is_offered: bool| if is_offered || suffix.is_empty() { 403 } else { 405 };
            assert_eq!(Socket::open(&client, &watch("ws-viewer"), &[]).event()["type"], "ADDED");
            let pod = format!("/api/v1/namespaces/ws-viewer/pods/web{suffix}");
            for tunnel in ["exec?command=id&stdout=1&watch=1", "attach?watch=1", "proxy/log?watch=1"] {
                let code = if_offered(!tunnel.starts_with("proxy"));
                refusal(&client, &format!("{pod}/{tunnel}"), &[(PROTOCOL, "v5.channel.k8s.io")]).refused(code);
            }
            refusal(&client, &configmaps("ws-viewer"), &[]).refused(if_offered(false));
        }
        let legacy = "/api/v1/watch/namespaces/ws-viewer/pods/web/exec?command=id&stdout=1";
        assert!(refusal(&root.member("west"), legacy, &[]).refused(403).contains("clusters/connect"));
        refusal(&root.member("east"), "/api/v1/namespaces/ws-viewer/secrets?watch=1", &[]).refused(403);
    }
}

#[test]
fn a_user_who_may_not_watch_is_forbidden() {
    populate("ws-denied");
    let hub = &clusters().hub;
    grant_reader(hub, "ws-lister");
    grant(hub, "ws-lister", Some("ws-denied"), &[rule("get,list", "configmaps", "")]);
    grant(hub, "ws-outsider", Some("ws-denied"), &[rule("*", "configmaps", "")]);
    assert_eq!(hub.user("ws-lister").member("east").get(&configmaps("ws-denied")).names(), ["first"]);
    for root in ["ws-lister", "ws-outsider"].iter().flat_map(|user| routes(&hub.user(user))) {
        for path in watches("ws-denied") {
            refusal(&root, &path, &[]).refused(403);
        }
        refusal(&root.member("west"), &watch("ws-denied"), &[]).refused(403);
    }
}

#[test]
#[ignore = "takes 30 s: run by `cargo xtask test-extra`"]
fn a_watch_closes_when_its_right_is_revoked() {
    populate("ws-revoked");
    let hub = &clusters().hub;
    grant_reader(hub, "ws-revoked");
    grant(hub, "ws-revoked", Some("ws-revoked"), &[rule("watch,list", "configmaps", "")]);
    let mut sockets = Vec::new();
    for root in routes(&hub.user("ws-revoked")) {
        for (path, is_fleet) in watches("ws-revoked").iter().zip([true, false, true]) {
            let mut socket = Socket::open(&root, path, &[]);
            assert_eq!(socket.event()["type"], "ADDED");
            sockets.push((socket, is_fleet));
        }
    }
    hub.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/ws-revoked/rolebindings");
    for (mut socket, is_fleet) in sockets {
        if is_fleet {
            assert_eq!(socket.event()["type"], "ERROR");
        }
        assert_eq!(socket.close_code(), if is_fleet { 1000 } else { 1011 });
    }
    let [fleet, ..] = watches("ws-revoked");
    eventually("a refusal", || refusal(&hub.user("ws-revoked"), &fleet, &[]).status == 403);
}
