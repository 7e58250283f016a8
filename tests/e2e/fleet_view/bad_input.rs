//! Malformed requests get the `Status` that makes a client do the right thing.

use super::real_pair::{real_pair, view};
use super::setup::*;

#[test]
fn a_malformed_query_is_a_400() {
    let queries = [
        "limit=many",
        "limit=1&continue=garbage",
        "limit=1&continue=%00%ff",
        "labelSelector=a+in+(b",
        "labelSelector=%3D%3D%3D",
        "labelSelector=kubefan.io/cluster+within+(east)",
        "fieldSelector=nodeName",
        "watch=true&resourceVersion=garbage",
        "watch=true&timeoutSeconds=soon",
    ];
    for query in queries {
        view().get(&format!("{SHOP_PODS}?{query}")).refused(400);
        real_pair().server.get(&format!("{MIRROR}/pods?{query}")).refused(400);
    }
    real_pair().hub.get(&format!("{PROXY}/clusters?labelSelector=a+in+(b")).refused(400);
}

#[test]
fn a_selector_that_no_member_accepts_is_their_400() {
    for verb in ["", "&watch=true"] {
        let refusal = view().get(&format!("{SHOP_PODS}?fieldSelector=spec.colour%3Dred{verb}")).refused(400);
        assert_mentions(&refusal, &["spec.colour"]);
    }
}

#[test]
fn a_version_from_elsewhere_never_starts_a_watch() {
    let bare = version_of(&real_pair().east.cluster.get(SHOP_PODS).ok());
    assert_expired(&view(), &format!("{SHOP_PODS}?watch=true&resourceVersion={bare}"));
    let (other_fleet, _east, _west) = scripted_pair(&["a"], &["b"]);
    let foreign = version_of(&other_fleet.fleet().get(SHOP_PODS).ok());
    assert_expired(&view(), &format!("{SHOP_PODS}?watch=true&resourceVersion={foreign}"));
}

#[test]
fn an_unknown_cluster_fleet_or_path_is_a_404() {
    let server = &real_pair().server;
    let named = [
        format!("{PROXY}/clusters/mars"),
        format!("{PROXY}/clusters/mars/proxy/api"),
        format!("{PROXY}/fleets/mars/proxy/api"),
        format!("{PROXY}/fleets/all/proxy{SHOP_PODS}/solo@mars"),
        format!("{PROXY}/fleets/all/proxy{}", pods("shop@mars")),
        format!("{PROXY}/fleets/all/proxy{SHOP_PODS}?labelSelector=kubefan.io/cluster%3Dmars"),
        format!(
            "{PROXY}/fleets/all/proxy{SHOP_PODS}?labelSelector=kubefan.io/cluster%3Dmars&watch=true&timeoutSeconds=1"
        ),
        format!("{MIRROR}/mars"),
    ];
    named.iter().for_each(|path| assert_mentions(&server.get(path).refused(404), &["mars"]));
    for path in ["/nothing", "/apis/proxy.kubefan.io/v9", "/apis/proxy.kubefan.io/v1alpha1/planets"] {
        server.get(path).refused(404);
    }
}

#[test]
fn a_path_with_dot_segments_or_broken_escapes_is_a_400() {
    let server = &real_pair().server;
    for path in ["/../../west/proxy/api", "/api/v1/%2e%2e/v1/pods", "/api/./v1/pods", "/api/v1/namespaces/%ff/pods"] {
        server.member("east").get(path).refused(400);
        server.fleet().get(path).refused(400);
    }
}

#[test]
fn json_is_sent_unless_the_client_accepts_only_another_format() {
    let accepting = |formats| view().with_header("accept", formats).get(SHOP_PODS);
    for formats in ["*/*", "application/vnd.kubernetes.protobuf, application/json", "text/html, */*;q=0.1"] {
        assert_eq!(accepting(formats).ok()["kind"], "PodList", "{formats}");
    }
    for formats in ["application/vnd.kubernetes.protobuf", "application/json;as=Chart;g=x;v=v1", "nonsense"] {
        accepting(formats).refused(406);
    }
}
