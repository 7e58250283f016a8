//! On an `impersonate` member, the member reviews each caller. `cargo xtask test-extra` also runs the suite `access` with
//! the cache on.

use xtask::{Cluster, eventually_eq};

use super::setup::{CACHED, let_kubefan_read, wait_for_state};
use crate::fleet_view::setup::{assert_mentions, create_pods, pods, text, version_of};
use crate::shared::hub;
use crate::writable::{grant, grant_reader, rule};

#[test]
fn an_impersonate_member_decides_who_reads_its_cached_objects() {
    let west = Cluster::start("west");
    let server = hub().sandbox("--cache pods --shorten-intervals 4");
    ["shop", "vault"].iter().for_each(|namespace| create_pods(&west, namespace, ["web"]));
    server.join(&west, "--access impersonate");
    assert_mentions(text(&wait_for_state(&server, "west", "Forbidden")["message"]), &["own credential", "list"]);
    grant_reader(hub(), "cached-caller");
    grant(&west, "cached-caller", Some("shop"), &[rule("list", "pods", "")]);
    let view = server.fleet().with_user_of(&hub().user("cached-caller"));
    assert_eq!(view.get(&pods("shop")).header(CACHED), "0");

    let_kubefan_read(&west, "pods");
    wait_for_state(&server, "west", "Current");
    let reply = view.get(&pods("shop"));
    assert_eq!((reply.names(), reply.header(CACHED)), (vec!["web@west".to_owned()], "1".to_owned()));
    let watch = format!("{}?watch=true&resourceVersion={}", pods("shop"), version_of(&reply.ok()));
    for path in [pods("vault"), "/api/v1/pods".to_owned(), watch] {
        assert_mentions(&view.get(&path).refused(403), &["cached-caller"]);
    }
    west.kubectl("delete rolebindings --all -n shop").ok();
    eventually_eq(|| view.get(&pods("shop")).status, 403);

    // With the member down, nobody can say what she may see.
    west.stop();
    wait_for_state(&server, "west", "LastKnown");
    view.get(&format!("{}?lastKnown=true", pods("shop"))).refused(503);
}

#[test]
fn a_revoked_credential_leaves_no_last_known_state() {
    let west = Cluster::start("west");
    let server = hub().sandbox("--cache pods --shorten-intervals 4");
    create_pods(&west, "shop", ["web"]);
    server.join(&west, "");
    wait_for_state(&server, "west", "Current");
    west.kubectl("delete secrets --all -n kube-system").ok();
    assert_eq!(wait_for_state(&server, "west", "Failed")["objects"], 0);
    server.fleet().get(&format!("{}?lastKnown=true", pods("shop"))).refused(503);
}
