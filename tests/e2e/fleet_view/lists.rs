//! Merged lists, on each endpoint and in each form.

use serde_json::{Value, json};
use xtask::{Answer, Scripted};

use super::real_pair::{real_pair, view};
use super::setup::*;
use crate::shared::fleet;

#[test]
fn the_merged_list_is_the_union_of_the_members_lists_at_any_chunk_size() {
    let fleet = fleet();
    let mut union = Vec::new();
    for (member, count) in fleet.members().into_iter().zip([9, 0, 7]) {
        create_pods(member, "union", (0..count).map(|number| format!("pod-{number}")));
        for pod in entries(&member.get(&pods("union")).ok()["items"]) {
            let name = text(&pod["metadata"]["name"]);
            let uid = text(&pod["metadata"]["uid"]);
            union.push(format!("{name}@{} {uid}", member.name()));
        }
    }
    let output = r#"-o 'jsonpath={range .items[*]}{.metadata.name} {.metadata.uid}{"\n"}{end}'"#;
    for size in [1, 7, 500, 0] {
        for (endpoint, resource) in [(&***fleet.hub, "pods.fleet"), (&fleet.hub.fleet(), "pods")] {
            let listed = endpoint.kubectl(&format!("get {resource} -n union --chunk-size {size} {output}")).clean();
            assert_eq!(listed.lines().collect::<Vec<_>>(), union, "{resource} in chunks of {size}");
        }
    }
    let printed = fleet.hub.kubectl("get pods.fleet -n union --chunk-size 7").rows();
    assert_eq!(printed[0], ["NAME", "READY", "STATUS", "RESTARTS", "AGE", "CLUSTER"]);
    assert_eq!((printed.len(), &*printed[16][0], &*printed[16][5]), (17, "pod-6@west", "west"));
}

#[test]
fn an_object_gains_its_identity_and_qualified_references_and_is_otherwise_untouched() {
    let pair = real_pair();
    let path = format!("{}?labelSelector=app%3Dweb", pods("shop"));
    let mut wanted = pair.west.cluster.get(&path).ok()["items"][0].take();
    assert_eq!(pair.hub.member("west").get(&path).ok()["items"][0], wanted);

    wanted["metadata"]["labels"]["kubefan.io/cluster"] = "west".into();
    wanted["metadata"]["annotations"]["kubefan.io/name"] = pair.west.web_pod.as_str().into();
    for pointer in ["/metadata/name", "/metadata/ownerReferences/0/name", "/spec/nodeName"] {
        let name = wanted.pointer_mut(pointer).unwrap();
        *name = format!("{}@west", text(name)).into();
    }
    assert_eq!(view().get(&path).ok()["items"][1], wanted);
}

#[test]
fn the_mirror_gives_objects_its_own_api_version_and_keeps_the_original() {
    let hub = &real_pair().hub;
    let deployments = hub.kubectl("get deployments.fleet -n shop -o json").json();
    let west = &deployments["items"][1];
    assert_eq!([&west["kind"], &west["apiVersion"]], ["Deployment", "fleet.kubefan.io/v1alpha1"]);
    assert_eq!(west["metadata"]["annotations"]["kubefan.io/api-version"], "apps/v1");
    let one = hub.kubectl("get widgets.fleet w@east -n shop -o json").json();
    assert_eq!([&one["apiVersion"], &one["spec"]["colour"]], ["fleet.kubefan.io/v1alpha1", "red"]);
    assert_eq!(one["metadata"]["annotations"]["kubefan.io/api-version"], "example.com/v1");
    hub.get(&format!("{MIRROR}/secrets")).refused(404);
}

#[test]
fn an_empty_list_has_the_right_type_in_each_form() {
    let none = serving(&[]);
    let some = view();
    for view in [none.fleet(), some] {
        let path = "/apis/apps/v1/namespaces/nowhere/deployments";
        let type_of = |list: Value| format!("{} {}", text(&list["apiVersion"]), text(&list["kind"]));
        assert_eq!(view.get(path).ok()["items"], json!([]));
        assert_eq!(type_of(view.get(path).ok()), "apps/v1 DeploymentList");
        assert_eq!(type_of(view.tables().get(path).ok()), "meta.k8s.io/v1 Table");
        let metadata = metadata_only(&view, "PartialObjectMetadataList").get(path).ok();
        assert_eq!(type_of(metadata), "meta.k8s.io/v1 PartialObjectMetadataList");
    }
}

#[test]
fn a_fleet_of_no_members_shows_nothing_of_the_hub() {
    let server = serving(&[]);
    assert_eq!(server.fleet().get("/api/v1/namespaces").names(), [""; 0]);
    assert_eq!(server.get(&format!("{MIRROR}/configmaps")).names(), [""; 0]);
    assert_mentions(&server.fleet().kubectl("get pods -A").stderr, &["No resources found"]);
}

#[test]
fn namespaces_and_definitions_have_one_plain_row_per_name_and_no_pages() {
    let listed = view().get("/api/v1/namespaces?limit=1");
    let mut names = listed.names();
    assert_eq!(names.iter().filter(|name| ["shop", "default"].contains(&name.as_str())).count(), 2);
    names.sort();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{names:?}");
    assert_eq!(token_of(&listed), None);
    assert_omits(&listed.text(), &["@east", "@west"]);
    let mut definitions = view().tables().get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").names();
    definitions.sort();
    assert_eq!(definitions, ["gadgets.example.com", "widgets.example.com"]);
}

#[test]
fn an_object_of_odd_shape_is_carried_unchanged_by_lists_and_watches() {
    const ODD: &str =
        r#""spec":{"nodeName":7,"price":1.50,"huge":123456789012345678901234567890,"e":1E+2,"s":"\u00e9"}"#;
    let (server, east, _west) = scripted_pair(&[], &["plain"]);
    east.on_pods(|call| {
        let object = format!(r#"{{"metadata":{{"name":"odd","namespace":"shop","resourceVersion":"5"}},{ODD}}}"#);
        if call.is_watch() {
            let typed = object.replacen('{', r#"{"kind":"Pod","apiVersion":"v1","#, 1);
            return Answer::bytes(200, "application/json", format!("{{\"type\":\"ADDED\",\"object\":{typed}}}\n"))
                .then_hang();
        }
        let list = format!(
            r#"{{"apiVersion":"v1","items":[{object}],"kind":"PodList","metadata":{{"resourceVersion":"5"}}}}"#
        );
        Answer::bytes(200, "application/json", list)
    });
    let listed = server.fleet().get(SHOP_PODS);
    assert_eq!(listed.names(), ["odd@east", "plain@west"]);
    assert_mentions(&listed.text(), &[ODD]);
    let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?watch=true"));
    assert_mentions(&[watch.line().unwrap(), watch.line().unwrap()].concat(), &[ODD, "odd@east", "plain@west"]);
}

#[test]
fn members_are_asked_at_once_and_for_gzip() {
    let members = [Scripted::with_pods(&["a"]), Scripted::with_pods(&["b"])];
    let server = serving(&[("east", &members[0]), ("west", &members[1])]);
    // Neither answers before both have been asked.
    let both_asked = std::sync::Arc::new(tokio::sync::Barrier::new(2));
    for member in &members {
        let default_answer = member.default_answer();
        let both_asked = both_asked.clone();
        member.on_pods(move |call| {
            let both_asked = both_asked.clone();
            default_answer(call).after(async move { _ = both_asked.wait().await })
        });
    }
    assert_eq!(server.fleet().get(SHOP_PODS).names(), ["a@east", "b@west"]);
    assert_mentions(members[0].calls("/pods")[0].header("accept-encoding"), &["gzip"]);
}

#[test]
fn clusters_and_fleets_are_listed_selected_and_printed_without_credentials() {
    let hub = &real_pair().hub;
    let rows = hub.kubectl("get clusters.proxy.kubefan.io").rows();
    assert_eq!(rows.iter().map(|row| &row[0]).collect::<Vec<_>>(), ["NAME", "east", "west"]);
    assert_eq!(hub.get(&format!("{PROXY}/clusters?labelSelector=env%3Ddev")).names(), ["west"]);
    assert_eq!(hub.get(&format!("{PROXY}/clusters?fieldSelector=metadata.name%3Deast")).names(), ["east"]);
    let east = hub.get(&format!("{PROXY}/clusters/east"));
    assert_eq!(east.ok()["status"]["version"], real_pair().east.cluster.get("/version").ok()["gitVersion"]);
    assert_omits(&east.text(), &["eyJ", "PRIVATE KEY"]);
    let all = hub.kubectl("get fleets.proxy.kubefan.io all -o json").json();
    assert_eq!(all["status"]["members"], json!(["east", "west"]));
}
