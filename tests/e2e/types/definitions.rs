//! One CRD that members define differently.

use serde_json::json;

use super::setup::*;
use crate::fleet_view::setup::*;

#[test]
fn a_type_whose_scope_differs_gives_the_object_or_names_the_scopes() {
    let [east, west] = members();
    for (kind, in_namespace, outside) in [("Gate", east, west), ("Door", west, east)] {
        let mut definition = crd("scope.example.com", kind, &["v1"]);
        let namespaced_path = install(in_namespace, &definition);
        definition["spec"]["scope"] = "Cluster".into();
        let cluster_path = install(outside, &definition);
        let plural = format!("{}s", kind.to_lowercase());
        let inner = in_namespace.name();
        let outer = outside.name();
        let server = serve(&format!("--mirror {plural}.scope.example.com"));
        let view = server.fleet();
        let scopes = ["as cluster-scoped, not as namespaced", outer];

        assert_eq!(view.kubectl(&format!("get {plural} -A -o name")).clean().lines().count(), 2);
        assert_mentions(&view.kubectl(&format!("get {plural} main@{inner}")).clean(), &["main@"]);
        assert_mentions(&view.kubectl(&format!("get {plural} main@{outer}")).failed(), &scopes);
        assert_mentions(&view.kubectl(&format!("get {plural}")).stderr, &scopes);
        for client in in_every_form(&view) {
            client.get(&format!("{cluster_path}@{outer}")).ok();
            assert_mentions(&client.get(&format!("{namespaced_path}@{outer}")).refused(400), &scopes);
            let refusal = client.get(&format!("{cluster_path}@{inner}")).refused(400);
            assert_mentions(&refusal, &["as namespaced, not as cluster-scoped", inner]);
        }
        let watch_path = namespaced_path.replace("/main", "?watch=true");
        assert_mentions(&view.get(&watch_path).refused(503), &scopes);
        let watch = view.stream(&format!("{watch_path}&strict=false"));
        assert_mentions(&watch.header("warning"), &scopes);

        let mirrored = server.get(MIRROR).ok();
        assert_eq!(entries(&mirrored["resources"]).iter().find(|it| it["name"] == plural).unwrap()["namespaced"], true);
        assert_mentions(
            &server.get(&format!("{MIRROR}/namespaces/default/{plural}/main@{outer}")).refused(400),
            &scopes,
        );
    }
}

#[test]
fn what_only_the_second_member_says_of_a_type_works() {
    let [east, west] = members();
    let mut definition = crd("names.example.com", "Pump", &["v1"]);
    definition["spec"]["names"]["shortNames"] = json!(["pe"]);
    let path = install(east, &definition);
    definition["spec"]["names"] = json!({
        "plural": "pumps", "kind": "Pump", "singular": "onepump", "shortNames": ["pw"], "categories": ["plumbing"],
    });
    definition["spec"]["versions"][0]["subresources"] = json!({"status": {}, "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}});
    install(west, &definition);
    let server = serve("");
    let view = server.fleet();
    for name in ["pe", "pw", "pump", "onepump", "plumbing"] {
        let printed = view.kubectl(&format!("get {name} -o name")).clean();
        assert_eq!(printed, "pump.names.example.com/main@east\npump.names.example.com/main@west\n", "{name}");
    }
    let legacy = view.get("/apis/names.example.com/v1").ok();
    assert_eq!(legacy["resources"][0]["shortNames"], json!(["pe", "pw", "onepump"]));
    assert_eq!(view.kubectl("get pumps main@west --subresource scale -o json").json()["spec"]["replicas"], 1);
    assert_eq!(view.get(&format!("{path}@west/status")).ok()["kind"], "Pump");
    assert_mentions(&view.get(&format!("{path}@east/scale")).refused(400), &["east", "without the subresource scale"]);
}

#[test]
fn the_preferred_version_is_one_that_all_members_have() {
    let [east, west] = members();
    install(east, &crd("versions.example.com", "Valve", &["v1beta1"]));
    install(west, &crd("versions.example.com", "Valve", &["v1", "v1beta1"]));
    // Both members have v1 of the group, but only west has valves in it.
    for member in members() {
        install(member, &crd("versions.example.com", "Pipe", &["v1"]));
    }
    install(east, &crd("newer.example.com", "Tap", &["v1", "v1beta1"]));
    install(west, &crd("newer.example.com", "Tap", &["v1beta1"]));
    let server = serve("--mirror valves.versions.example.com,taps.newer.example.com");
    for group in ["versions", "newer"] {
        let listed = server.fleet().get(&format!("/apis/{group}.example.com")).ok();
        assert_eq!(listed["preferredVersion"]["version"], "v1beta1");
    }
    assert_eq!(server.fleet().kubectl("get valves,pipes,taps -o name").clean().lines().count(), 6);
    for plural in ["valves", "taps"] {
        assert_eq!(server.get(&format!("{MIRROR}/{plural}?strict=true")).names(), ["main@east", "main@west"]);
    }
    let newest = server.fleet().get("/apis/versions.example.com/v1/valves?strict=false");
    assert_eq!(newest.names(), ["main@west"]);
    assert_mentions(&newest.header("warning"), &["east", "v1beta1"]);
}
