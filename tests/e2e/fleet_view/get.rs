//! One object, by a plain or a qualified name.

use serde_json::json;

use super::real_pair::{real_pair, view};
use super::setup::*;

#[test]
fn a_plain_name_that_several_members_have_is_a_conflict_except_in_tables_and_lists() {
    let path = format!("{SHOP_PODS}/solo");
    assert_mentions(&view().get(&path).refused(409), &["solo@east", "solo@west"]);
    assert_mentions(&view().get(&format!("{path}/log")).refused(409), &["solo@east", "solo@west"]);
    assert_eq!(view().tables().get(&path).names(), ["solo@east", "solo@west"]);
    assert_eq!(
        view().get(&format!("{SHOP_PODS}?fieldSelector=metadata.name%3Dsolo")).names(),
        ["solo@east", "solo@west"]
    );
    assert_mentions(&view().get(&format!("{SHOP_PODS}/nobody")).refused(404), &["nobody"]);
}

#[test]
fn a_plain_name_that_one_member_has_keeps_that_name_until_a_second_copy_appears() {
    let pair = real_pair();
    create_pods(&pair.west.cluster, "plain", ["only"]);
    let only = view().get(&format!("{}/only", pods("plain"))).ok();
    assert_eq!([&only["metadata"]["name"], &only["metadata"]["labels"]["kubefan.io/cluster"]], ["only", "west"]);
    let by_name = format!("{}?fieldSelector=metadata.name%3Donly", pods("plain"));
    let listed = view().get(&by_name);
    assert_eq!(listed.names(), ["only"]);

    let mut fresh = view().stream(&format!("{by_name}&watch=true"));
    let mut resumed = view().stream(&format!("{by_name}&watch=true&resourceVersion={}", version_of(&listed.ok())));
    assert_eq!(fresh.change(), "ADDED only");
    create_pods(&pair.east.cluster, "plain", ["only"]);
    assert_eq!([fresh.change(), resumed.change()], ["ERROR 410"; 2]);
}

#[test]
fn a_real_name_may_hold_an_at_sign() {
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    for name in ["ops@example.com", "ops@west"] {
        real_pair().east.cluster.create(roles, &json!({"metadata": {"name": name}}));
        let role = view().get(&format!("{roles}/{name}@east")).ok();
        assert_eq!(role["metadata"]["annotations"]["kubefan.io/name"], name);
    }
    assert_eq!(view().get(&format!("{roles}/ops@example.com")).ok()["metadata"]["name"], "ops@example.com");
    view().get(&format!("{roles}/ops@west")).refused(404);
}

#[test]
fn subresources_go_to_the_named_member() {
    let scale = view().get("/apis/apps/v1/namespaces/shop/deployments/web@west/scale").ok();
    assert_eq!([&scale["kind"], &scale["metadata"]["name"]], ["Scale", "web@west"]);
    let status = view().get(&format!("{SHOP_PODS}/solo@east/status")).ok();
    assert_eq!(status["status"]["containerStatuses"][0]["image"], "east-image");
}

#[test]
fn while_a_member_is_down_a_plain_name_is_not_guessed_at() {
    let pair = real_pair();
    let server = serving(&[("east", &pair.east.cluster)]);
    server.write(&xtask::Record::new("west", &pair.west.cluster.with_port(xtask::free_port())));
    server.wait_until_down("west");
    let view = server.fleet();
    for path in ["/solo", "/nobody", "?fieldSelector=metadata.name%3Dsolo", "/solo@west"] {
        assert_mentions(&view.get(&format!("{SHOP_PODS}{path}")).refused(503), &["west"]);
    }
    assert_eq!(view.get(&format!("{SHOP_PODS}/solo@east")).header("warning"), "");
    let table = view.tables().get(&format!("{SHOP_PODS}/solo?includeObject=Object&strict=false"));
    assert_eq!(table.ok()["rows"][0]["object"]["spec"]["containers"][0]["image"], "east-image");
    let namespace = view.get("/api/v1/namespaces/shop?strict=false");
    assert_eq!(namespace.ok()["metadata"]["name"], "shop");
    [table, namespace].iter().for_each(|reply| assert_mentions(&reply.header("warning"), &["west"]));
}
