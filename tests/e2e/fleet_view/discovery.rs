//! What kubefan says that it serves, to the hub and to clients.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::programs::Tool;
use xtask::{Answer, Client, Cluster, Discovery, Protocol, Scripted, Type, eventually, eventually_eq};

use super::real_pair::{real_pair, view};
use super::setup::*;
use crate::shared::hub;

fn aggregated(client: &Client, version: &str) -> Client {
    client
        .with_header("accept", &format!("application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"))
}

/// The group versions in each form of discovery, which must agree, and must each answer with a resource.
#[track_caller]
pub fn working_group_versions(endpoint: &Client) -> Vec<String> {
    let legacy = endpoint.get("/apis").ok();
    let versions = entries(&legacy["groups"]).iter().flat_map(|group| entries(&group["versions"]));
    let mut listed: Vec<_> = versions.map(|version| text(&version["groupVersion"]).to_owned()).collect();
    listed.sort();
    for version in &listed {
        assert!(
            !entries(&endpoint.get(&format!("/apis/{version}")).ok()["resources"]).is_empty(),
            "{version} is empty"
        );
    }
    for form in ["v2", "v2beta1"] {
        let document = aggregated(endpoint, form).get("/apis").ok();
        assert_eq!(document["apiVersion"], format!("apidiscovery.k8s.io/{form}"));
        let mut named = Vec::new();
        for group in entries(&document["items"]) {
            let name = |version: &Value| format!("{}/{}", text(&group["metadata"]["name"]), text(&version["version"]));
            named.extend(entries(&group["versions"]).iter().map(name));
        }
        named.sort();
        assert_eq!(named, listed, "{form}");
    }
    listed
}

#[test]
fn both_api_services_are_available_with_a_verified_certificate() {
    let pair = real_pair();
    for group in ["proxy", "fleet"] {
        let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.{group}.kubefan.io");
        let service = pair.hub.get(&path).ok();
        let condition = &service["status"]["conditions"][0];
        assert_eq!([&condition["type"], &condition["status"]], ["Available", "True"]);
        assert_ne!(service["spec"]["insecureSkipTLSVerify"], true);
        let bundle = String::from_utf8(STANDARD.decode(text(&service["spec"]["caBundle"])).unwrap()).unwrap();
        assert_eq!(pair.server.with_authority(&bundle).get("/livez").status, 200);
    }
    // The lab runs every server as this account.
    let account = pair.hub.service_account("kubefan-system", "kubefan");
    account.get("/api/v1/pods").refused(403);
    account.get("/api/v1/namespaces/kube-system/secrets").refused(403);
}

#[test]
fn our_own_discovery_agrees_in_every_form_and_honours_etags() {
    let server = &real_pair().server;
    assert_eq!(working_group_versions(server), ["fleet.kubefan.io/v1alpha1", "proxy.kubefan.io/v1alpha1"]);
    let asking = aggregated(server, "v2");
    let tag = asking.get("/apis").header("etag");
    assert_eq!(asking.with_header("if-none-match", &tag).get("/apis").status, 304);
}

#[test]
fn the_mirror_attracts_no_controller_and_captures_no_name() {
    let hub = &real_pair().hub;
    let mirror = hub.get(MIRROR).ok();
    let names: Vec<_> = entries(&mirror["resources"]).iter().map(|resource| text(&resource["name"])).collect();
    assert!(["pods", "deployments", "widgets", "gadgets"].iter().all(|name| names.contains(name)), "{names:?}");
    assert!(!["secrets", "clusters", "fleets", "bindings"].iter().any(|name| names.contains(name)), "{names:?}");
    for resource in entries(&mirror["resources"]) {
        assert!(entries(&resource["verbs"]).iter().all(|verb| verb == "get" || verb == "list"), "{resource}");
        assert!(resource["shortNames"].is_null() && resource["categories"].is_null(), "{resource}");
    }
    assert_eq!(hub.kubectl("get widgets,po,deploy -A -o name").clean(), "");
}

#[test]
fn the_fleet_view_offers_the_union_with_read_verbs_only() {
    let listed = working_group_versions(&view());
    assert!(
        ["apps/v1", "example.com/v1", "metrics.k8s.io/v1beta1"].iter().all(|name| listed.contains(&name.to_string()))
    );
    assert_mentions(&view().kubectl("api-resources -o name").clean(), &["gadgets.example.com", "widgets.example.com"]);
    for verb in ["update", "patch", "delete"] {
        assert_eq!(view().kubectl(&format!("api-resources --verbs {verb} -o name")).clean(), "");
    }
    assert!(!view().kubectl("delete pod solo@east -n shop").failed().is_empty());
    assert!(real_pair().east.cluster.get(&format!("{SHOP_PODS}/solo")).ok()["metadata"]["deletionTimestamp"].is_null());
}

fn assert_references_resolve(document: &Value, node: &Value) {
    match node {
        Value::Object(fields) => {
            if let Some(Value::String(target)) = fields.get("$ref") {
                assert!(document.pointer(target.trim_start_matches('#')).is_some(), "{target} dangles");
            }
            fields.values().for_each(|value| assert_references_resolve(document, value));
        }
        Value::Array(values) => values.iter().for_each(|value| assert_references_resolve(document, value)),
        _ => {}
    }
}

#[test]
fn the_hubs_openapi_gains_our_types_and_stays_sound() {
    let pair = real_pair();
    let ours = pair.server.get("/openapi/v3").ok();
    assert!(ours["paths"].as_object().unwrap().keys().all(|path| path.contains("kubefan.io")), "{ours}");
    let own = pair.server.get("/openapi/v2").ok();
    assert_references_resolve(&own, &own);

    eventually("the hub to merge our OpenAPI", || pair.hub.get("/openapi/v2").text().contains("proxy.kubefan.io"));
    let merged = pair.hub.get("/openapi/v2").ok();
    assert_references_resolve(&merged, &merged);
    // Over HTTP/1 the client hangs up at the last byte. If the hub's handler has yet to return, it logs an abort.
    let hub = pair.hub.with_http2();
    for group in ["proxy", "fleet"] {
        let path = format!("/openapi/v3/apis/{group}.kubefan.io/v1alpha1");
        eventually_eq(|| hub.get(&path).status, 200);
        let document = hub.get(&path).ok();
        assert_references_resolve(&document, &document);
    }
    assert_mentions(&pair.hub.kubectl("explain clusters.status").clean(), &["orphanedGroups"]);
    assert_mentions(&pair.hub.kubectl("explain pods.spec").clean(), &["containers"]);

    // Between `install` and `serve` the hub cannot connect, and the lab's own APIService patches cause conflicts.
    // Its v3 downloader words a 503 as "could not get list"; the documents above show that a later try succeeded.
    let absent = [
        "has been modified",
        "503",
        "could not get list of group versions",
        "connection refused",
        "unavailable",
        "Rate Limited Requeue",
        "x509",
    ];
    let log = pair.hub.log();
    let about_us = log.lines().filter(|line| line.starts_with(['E', 'W']) && line.contains("kubefan.io"));
    // Other tests share this hub, which logs an abort whenever one of them hangs up on a watch of the fleet view.
    let about_us =
        about_us.filter(|line| !(line.contains("Timeout or abort while handling") && line.contains("/proxy/")));
    let complaints: Vec<_> = about_us.filter(|line| !absent.iter().any(|cause| line.contains(cause))).collect();
    assert_eq!(complaints, [""; 0]);
}

#[test]
fn a_members_orphaned_group_is_on_no_endpoint_and_is_reported() {
    let member = Cluster::start("east");
    let spec = json!({
        "group": "orphan.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": "default", "name": "gone"},
    });
    let orphan = json!({"metadata": {"name": "v1.orphan.example.com"}, "spec": spec});
    member.create("/apis/apiregistration.k8s.io/v1/apiservices", &orphan);
    eventually("the orphan to be listed", || {
        aggregated(&member, "v2").get("/apis").text().contains("orphan.example.com")
    });
    assert_eq!(member.get("/apis/orphan.example.com/v1").status, 503);

    let server = serving(&[]);
    server.join(&member, "--with-secrets");
    eventually_eq(
        || server.wait_until_ready("east")["status"]["orphanedGroups"].take(),
        json!(["orphan.example.com/v1"]),
    );
    for endpoint in [server.fleet(), server.member("east")] {
        assert_omits(&endpoint.kubectl("api-resources").clean(), &["orphan"]);
        assert_omits(&working_group_versions(&endpoint).concat(), &["orphan"]);
        assert_mentions(&endpoint.command(Tool::Helm.path().unwrap()).words("list -A").run().clean(), &["REVISION"]);
    }
}

#[test]
fn a_group_with_no_resources_or_an_empty_answer_is_left_out() {
    let member = Scripted::start_with(Protocol::Http1, Discovery::Legacy);
    for version in ["sound.example.com/v1", "hollow.example.com/v1", "mute.example.com/v1"] {
        member.offer(Type::namespaced(version, "things", "Thing"));
    }
    member.on(|call| match call.path.as_str() {
        "/apis/hollow.example.com/v1" => Some(Answer::json(&json!({"kind": "APIResourceList", "resources": []}))),
        "/apis/mute.example.com/v1" => Some(Answer::bytes(200, "application/json", "")),
        _ => None,
    });
    let server = serving(&[("east", &member)]);
    for endpoint in [server.fleet(), server.member("east")] {
        let mut listed = working_group_versions(&endpoint);
        listed.retain(|version| !version.starts_with("authentication.") && !version.starts_with("authorization."));
        assert_eq!(listed, ["sound.example.com/v1"]);
        assert_mentions(&endpoint.kubectl("api-resources").clean(), &["sound.example.com"]);
    }
    let reported = server.wait_until_ready("east")["status"]["orphanedGroups"].take();
    assert_eq!(reported, json!(["hollow.example.com/v1", "mute.example.com/v1"]));
}

#[test]
fn a_member_may_take_longer_over_its_openapi_and_one_that_fails_is_named() {
    let server = hub().sandbox("--member-timeout 2s");
    let member = Scripted::start();
    server.add("east", &member);
    let paths = ["/openapi/v2", "/openapi/v3", "/openapi/v3/api/v1"];
    member.on(|call| {
        let document = Answer::json(&json!({"paths": {"api/v1": {}}}));
        call.path.starts_with("/openapi/").then(|| document.after(tokio::time::sleep(Duration::from_millis(2500))))
    });
    for path in paths {
        assert!(server.fleet().get(path).ok()["paths"]["api/v1"].is_object(), "{path}");
    }
    member.on(|call| call.path.starts_with("/openapi/").then(|| Answer::failure(503, "ServiceUnavailable", "busy")));
    for path in paths {
        assert_mentions(&server.fleet().get(path).refused(503), &["east"]);
    }
}
