//! Each limit refuses quickly and clearly, and does not apply to the hub's probes.

use std::io::Write;

use serde_json::json;
use xtask::{Answer, Scripted, eventually, eventually_eq, kubefan, scratch_file};

use crate::access::exchange_bytes;
use crate::writable::{clusters, grant, grant_reader, rule};

const PODS: &str = "/api/v1/namespaces/shop/pods";
const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

#[test]
fn one_user_takes_half_of_the_watches_and_requests_and_discovery_is_never_refused() {
    let hub = &clusters().hub;
    let server = hub.sandbox("--max-watches-inflight 4 --max-requests-inflight 4 --member-timeout 1m");
    let member = Scripted::start();
    server.add("east", &member);
    hub.create_namespace("shop");
    let [first, second, third] = ["greedy", "modest", "late"].map(|name| {
        grant_reader(hub, name);
        grant(hub, name, Some("shop"), &[rule("list,watch", "pods", "")]);
        server.with_user_of(&hub.user(name)).fleet()
    });
    member.on_pods(|call| match call.is_watch() {
        true => Answer::bytes(200, "application/json", "").then_hang(),
        false => {
            Answer::bytes(200, "application/json", r#"{"metadata":{"resourceVersion":"1"},"items":[{},"#).then_hang()
        }
    });
    for (path, flag) in
        [(format!("{PODS}?watch=true"), "--max-watches-inflight"), (PODS.to_owned(), "--max-requests-inflight")]
    {
        let mut open = vec![first.stream(&path), first.stream(&path)];
        let refusal = first.get(&path);
        assert!(refusal.refused(429).contains(flag) && refusal.header("retry-after") == "1", "{refusal:?}");
        open.extend([second.stream(&path), second.stream(&path)]);
        assert!(open.iter().all(|stream| stream.status == 200));
        third.get(&path).refused(429);
        for probe in ["/apis", "/apis/fleet.kubefan.io/v1alpha1", "/openapi/v2", "/readyz"] {
            assert_eq!(server.get(probe).status, 200, "{probe}");
        }
        drop(open);
        eventually_eq(|| third.stream(&path).status, 200);
    }
}

#[test]
fn requests_that_are_too_large_are_refused_by_name_and_large_real_ones_are_not() {
    let server = clusters().hub.sandbox("");
    let member = Scripted::with_pods(&["web"]);
    server.add("east", &member);
    for fleet in [server.fleet(), server.fleet().with_http2()] {
        let padded = |bytes| fleet.get(&format!("{PODS}?padding={}", "x".repeat(bytes)));
        assert_eq!(padded(50_000).names(), ["web@east"]);
        assert!(padded(63_000).refused(414).contains("60 KiB"));
        let with_groups =
            |count| (0..count).fold(fleet.clone(), |client, _| client.with_header("x-remote-group", &"g".repeat(200)));
        assert_eq!(with_groups(1000).get(PODS).names(), ["web@east"]);
        assert!(with_groups(1400).get(PODS).refused(431).contains("256 KiB"));
        assert!(
            fleet
                .with_header("content-type", "text/plain")
                .send("POST", REVIEWS, "x")
                .refused(415)
                .contains("application/json")
        );
    }
    assert!(server.fleet().with_http2().send("POST", REVIEWS, vec![b' '; 5 << 20]).refused(413).contains("4 MiB"));
}

#[test]
fn a_first_object_that_is_too_large_or_too_deep_costs_only_its_member() {
    let server = clusters().hub.sandbox("--member-timeout 1m");
    let east = Scripted::start();
    let west = Scripted::with_pods(&["web"]);
    server.add("east", &east);
    server.add("west", &west);
    let list = |item: String| format!(r#"{{"kind":"PodList","metadata":{{"resourceVersion":"1"}},"items":[{item}]}}"#);
    let sized = |bytes| list(json!({"metadata": {"name": "big"}, "data": "x".repeat(bytes)}).to_string());
    let nested =
        |depth| list(format!(r#"{{"metadata":{{"name":"big"}},"data":{}{}}}"#, "[".repeat(depth), "]".repeat(depth)));
    for (body, cause) in [
        (sized(8 << 20), ""),
        (nested(400), ""),
        (sized(40 << 20), "larger than 16 MiB"),
        (nested(100_000), "500 levels"),
    ] {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(body.as_bytes()).unwrap();
        let compressed = encoder.finish().unwrap();
        east.on_pods(move |_| {
            Answer::bytes(200, "application/json", compressed.clone()).header("content-encoding", "gzip")
        });
        let reply = server.fleet().get(&format!("{PODS}?strict=false"));
        assert!(
            reply.text().contains("web@west") && reply.header("warning").contains(cause),
            "{}",
            reply.header("warning")
        );
        assert_eq!(reply.text().contains("big@east"), cause.is_empty());
    }
}

#[test]
fn a_sender_that_never_finishes_its_first_request_is_disconnected() {
    assert_eq!(exchange_bytes(&clusters().hub.sandbox(""), "GET /livez HTTP/1.1\r\nhost: localhost\r\n"), "");
}

#[test]
fn a_watcher_that_reads_nothing_is_cut_off() {
    let server = clusters().hub.sandbox("--shorten-intervals 4");
    let member = Scripted::start();
    server.add("east", &member);
    let event = json!({"type": "ADDED", "object": {"metadata": {"name": "a", "resourceVersion": "2"}, "data": "x".repeat(100_000)}});
    let default_answer = member.default_answer();
    member.on_pods(move |call| match call.is_watch() {
        true => Answer::bytes(200, "application/json", "")
            .then(futures::stream::iter(vec![format!("{event}\n"); 1000]))
            .then_hang(),
        false => default_answer(call),
    });
    let unread = server.fleet().stream(&format!("{PODS}?watch=true"));
    let watches = |count| server.get("/metrics").text().contains(&format!("kubefan_open_watches {count}\n"));
    assert!(watches(1));
    eventually("the watch to be dropped", || watches(0));
    assert!(unread.finish().is_err());
}

#[test]
fn a_request_over_more_members_than_a_cursor_holds_is_refused() {
    let mut config = Scripted::start().kubeconfig_json("any");
    config["contexts"] =
        (0..5001).map(|index| json!({"name": format!("c{index}"), "context": {"cluster": "none"}})).collect();
    let member = Scripted::with_pods(&["web"]);
    config["clusters"] = member.kubeconfig_json("any")["clusters"].take();
    config["contexts"][0]["context"] = json!({"cluster": "any", "user": "any"});
    let kubectl = xtask::programs::kubernetes(xtask::programs::Version::Current).unwrap().kubectl;
    let get = |words| {
        kubefan("local --")
            .arg(&kubectl)
            .words(words)
            .env("KUBECONFIG", scratch_file("config", config.to_string()))
            .run()
    };
    assert!(get("get pods -A").failed().contains("a request may span 5000 clusters, and this one spans 5001"));
    assert_eq!(get("get pods -A -o name -l kubefan.io/cluster=c0").lines(), ["pod/web@c0"]);
}
