//! Who a caller is, and what self-reviews tell them.

use serde_json::json;
use xtask::{Authority, Client, eventually_eq};

use super::real_pair::{real_pair, view};
use super::setup::*;

fn paths() -> [String; 4] {
    [
        format!("{PROXY}/clusters"),
        format!("{PROXY}/clusters/east/proxy{SHOP_PODS}"),
        format!("{PROXY}/fleets/all/proxy{SHOP_PODS}"),
        format!("{MIRROR}/namespaces/shop/pods"),
    ]
}

/// Gives a new user `kubefan-reader`, and the pods of one namespace.
pub fn reader_of_pods(name: &str, namespace: &str) -> Client {
    let hub = &real_pair().hub;
    hub.create_namespace(namespace);
    hub.kubectl(&format!("create clusterrolebinding {name} --clusterrole kubefan-reader --user {name}")).ok();
    hub.kubectl(&format!("create role {name} -n {namespace} --verb get,list,watch --resource pods")).ok();
    hub.kubectl(&format!("create rolebinding {name} -n {namespace} --role {name} --user {name}")).ok();
    let user = hub.user(name);
    eventually_eq(|| user.get(&pods(namespace)).status, 200);
    user
}

#[test]
fn a_user_with_no_rights_sees_nothing_on_any_endpoint() {
    let pair = real_pair();
    for user in [pair.hub.with_token("bob"), pair.hub.user("mallory")] {
        for path in paths() {
            user.get(&path).refused(403);
            assert_omits(&pair.server.with_user_of(&user).get(&path).refused(403), &["west"]);
        }
    }
}

#[test]
fn identity_headers_count_only_with_the_front_proxys_certificate() {
    let pair = real_pair();
    let claiming = pair.server.with_header("x-remote-user", "admin").with_header("x-remote-group", "system:masters");
    let front_proxy = pair.hub.front_proxy_authority();
    for path in paths() {
        claiming.with_certificate(front_proxy.client("front-proxy-client", None)).get(&path).ok();
        claiming.anonymous().get(&path).refused(401);
        claiming.with_token("not-a-token").get(&path).refused(401);
        claiming.with_token("bob").get(&path).refused(403);
        claiming.with_certificate(pair.hub.authority().client("front-proxy-client", None)).get(&path).refused(403);
        claiming.with_certificate(front_proxy.client("someone-else", None)).get(&path).refused(401);
        let foreign = claiming.with_certificate(Authority::new("other").client("front-proxy-client", None));
        assert!(foreign.try_get(&path).map_or(true, |reply| reply.status == 401));
    }
}

#[test]
fn self_reviews_answer_as_kubefan_would_decide() {
    let carol = reader_of_pods("carol", "shop").fleet();
    let can = |who: &Client, words: &str| who.kubectl(&format!("auth can-i {words}")).stdout.starts_with("yes");
    assert!(can(&carol, "list pods -n shop"));
    assert_eq!(carol.get(&format!("{SHOP_PODS}?labelSelector=app%3Dsolo")).names(), ["solo@east", "solo@west"]);
    assert!(!can(&carol, "list pods -n default"));
    carol.get(&pods("default")).refused(403);
    assert!(!can(&carol, "list deployments -n shop"));
    assert!(can(&view(), "watch deployments -A"));
    assert!(!can(&view(), "delete pods -n shop"), "not even an administrator writes to the fleet view");
    assert!(!can(&real_pair().hub.member("east"), "list secrets -n shop"));
    assert!(can(&real_pair().hub.member("west"), "list secrets -n shop"));

    assert_mentions(&carol.kubectl("auth whoami").clean(), &["carol", "system:authenticated"]);
    let rules = carol.kubectl("auth can-i --list -n shop").rows();
    assert_mentions(&rules.iter().find(|row| row[0] == "pods").expect("a rule for pods").concat(), &["list"]);

    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": {"verb": "get", "resource": "pods", "namespace": "shop@west", "name": "solo@west"}},
    });
    assert_eq!(
        carol.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)["status"]["allowed"],
        true
    );
}
