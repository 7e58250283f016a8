//! What `join` and `label` say of who can read a member.

use serde_json::json;
use xtask::{Cluster, Output, eventually_eq};

use super::membership::{Membership, advised_commands};
use crate::cache::setup::wait_for_state;
use crate::exclusive::exclusive_hub;
use crate::fleet_view::setup::{assert_mentions, create_pods, pods};
use crate::writable::clusters;

fn warnings(said: &Output) -> &str {
    said.ok();
    &said.stderr
}

#[test]
fn join_names_the_team_and_the_cache_that_lose_a_member_and_its_commands_mend_both() {
    let hub = exclusive_hub();
    let west = Cluster::start("west");
    let server = hub.install_and_serve("--cache pods");
    create_pods(&west, "shop", ["web"]);
    let join = |flags: &str| {
        hub.kubefan_command(&format!("join west {flags} --member-kubeconfig")).arg(west.kubeconfig()).run()
    };
    assert_eq!(warnings(&join("")), "");
    wait_for_state(&server, "west", "Current");
    for cluster in [&**hub, &west] {
        cluster.kubectl("create clusterrole pod-lister --verb list --resource pods").ok();
    }
    hub.kubefan("grant --group losing-team --fleet all -n shop --role pod-lister").ok();

    let said = join("--access impersonate");
    let lost = ["callers with rights only on the hub lose it", r#"Group "losing-team""#, "the cache may not read pods"];
    assert_mentions(warnings(&said), &lost);
    wait_for_state(&server, "west", "Forbidden");
    let teammate = hub.with_certificate(hub.authority().client("ann", Some("losing-team")));
    eventually_eq(|| teammate.fleet().get(&pods("shop")).status, 403);

    for command in advised_commands(&said) {
        west.kubectl(&command).ok();
    }
    eventually_eq(|| teammate.fleet().get(&pods("shop")).status, 200);
    wait_for_state(&server, "west", "Current");
    assert_eq!(advised_commands(&join("")), [""; 0]);

    let back = join("--access viewer");
    assert_mentions(warnings(&back), &["the hub's RBAC and its grants now decide", "writes, exec and port-forward"]);
    hub.kubefan("grant --group losing-team --fleet all --revoke").ok();
}

#[test]
fn only_the_grants_of_fleets_that_have_the_member_are_named_with_the_names_that_it_sees() {
    let east = Membership::new(&clusters().hub, &clusters().east, "granted");
    let fleets = json!({"metadata": {"name": "kubefan-fleets"}, "data": {"gold": "selector: tier=gold"}});
    east.hub.create("/api/v1/namespaces/granted/configmaps", &fleets);
    east.hub.apply(&east.hub.kubefan("grant --user gilda --fleet gold --role narrow --print").ok());

    let outside = east.join("--access impersonate");
    assert!(!warnings(&outside).contains("gilda"));
    assert_mentions(warnings(&outside), &["cannot tell whether kubefan has a --cache", "--resource=TYPES"]);

    east.hub.patch(&east.record_path(), &json!({"metadata": {"annotations": {"kubefan.io/identity-prefix": "hub:"}}}));
    for said in [east.hub.kubefan("label granted -n granted tier=gold"), east.join("")] {
        assert_mentions(
            warnings(&said),
            &[r#"User "gilda" was granted"#, "the fleet gold", "--clusterrole=narrow --user=hub:gilda"],
        );
    }
}
