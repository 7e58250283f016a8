//! A member's 429 is an ordinary event.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use xtask::{Answer, ReceivedRequest, Scripted};

use super::setup::*;

/// As API Priority and Fairness sends it: with no `Status`.
fn throttled(seconds: &str) -> Answer {
    Answer::bytes(429, "text/plain", "Too many requests, please try again later.").header("retry-after", seconds)
}

/// The member refuses the first request for pods that `is_chosen` picks.
fn throttle_once(member: &Scripted, is_chosen: impl Fn(&ReceivedRequest) -> bool + Send + Sync + 'static) {
    let seen = AtomicUsize::new(0);
    member.on(move |call| {
        let is_first = call.path.contains("/pods") && is_chosen(call) && seen.fetch_add(1, Ordering::Relaxed) == 0;
        is_first.then(|| throttled("1"))
    });
}

#[test]
fn one_429_is_retried_on_a_get_a_first_page_a_later_page_and_a_watch() {
    let (server, _east, west) = scripted_pair(&["a"], &["b", "c", "d"]);
    let fleet = server.fleet();
    let all = ["a@east", "b@west", "c@west", "d@west"];

    throttle_once(&west, |_| true);
    assert_eq!(fleet.get(&format!("{SHOP_PODS}/b@west")).ok()["metadata"]["name"], "b@west");

    throttle_once(&west, |_| true);
    let list = fleet.get(SHOP_PODS);
    assert_eq!((list.names(), list.header("warning")), (all.map(String::from).into(), String::new()));

    throttle_once(&west, |call| !call.parameter("continue").is_empty());
    let paged: Vec<_> = pages(&fleet, &format!("{SHOP_PODS}?limit=1")).iter().flat_map(|page| page.names()).collect();
    assert_eq!(paged, all);

    throttle_once(&west, ReceivedRequest::is_watch);
    let mut watch =
        fleet.stream(&format!("{SHOP_PODS}?watch=true&strict=true&resourceVersion={}", version_of(&list.ok())));
    west.put_pod("e");
    assert_eq!(watch.change(), "ADDED e@west");
}

#[test]
fn one_429_as_an_error_event_does_not_end_a_strict_watch() {
    let (server, _east, west) = scripted_pair(&[], &[]);
    let usual = west.default_answer();
    let seen = AtomicUsize::new(0);
    let status = json!({"kind": "Status", "code": 429, "message": "busy", "details": {"retryAfterSeconds": 1}});
    west.on_pods(move |call| match call.is_watch() && seen.fetch_add(1, Ordering::Relaxed) == 0 {
        true => Answer::json(&json!({"type": "ERROR", "object": status})),
        false => usual(call),
    });
    let mut watch = server.fleet().stream(&format!("{SHOP_PODS}?watch=true&strict=true"));
    west.put_pod("b");
    assert_eq!(watch.change(), "ADDED b@west");
}

#[test]
fn past_the_members_timeout_the_caller_gets_its_retry_after() {
    let (server, _east, west) = scripted_pair(&["a"], &["b", "c"]);
    let fleet = server.fleet();
    let token = token_of(&fleet.get(&format!("{SHOP_PODS}?limit=2"))).unwrap();
    let later_page = format!("{SHOP_PODS}?limit=2&continue={token}");
    west.on(|call| call.path.contains("/pods").then(|| throttled("17")));

    let partial = fleet.get(SHOP_PODS);
    assert_eq!([partial.header(MISSING), partial.header("retry-after")], ["west", "17"]);
    for (path, code) in [
        (pods("shop@west"), 429),
        (format!("{}?watch=true", pods("shop@west")), 429),
        (format!("{SHOP_PODS}/b@west"), 429),
        (later_page.clone(), 429),
        (format!("{SHOP_PODS}?strict=true"), 503),
        (format!("{SHOP_PODS}/a"), 503),
    ] {
        let reply = fleet.get(&path);
        assert_mentions(&reply.refused(code), &["west"]);
        assert_eq!(reply.header("retry-after"), "17", "{path}");
    }
    let proxied = server.member("west").get(SHOP_PODS);
    assert_eq!((proxied.status, proxied.header("retry-after")), (429, "17".to_owned()));

    west.clear_fault();
    assert_eq!(fleet.get(&later_page).names(), ["c@west"]);
}
