//! A 429 with `Retry-After` is waited out, within bounds.

use std::thread;

use serde_json::json;
use xtask::{Answer, Scripted, Server, Type, eventually, wait_for};

use super::{Page, counted};
use crate::fleet_view::setup::PROXY;
use crate::shared::hub;

/// Runs `read` while the user's one request is taken, and frees it once the server has refused another.
fn while_throttled<T: Send>(server: &Server, read: impl FnOnce() -> T + Send) -> T {
    let refusals = || server.log().lines().filter(|line| line.contains("code=429")).count();
    let held = wait_for("the user's one request", || {
        let list = server.fleet().stream("/api/v1/configmaps");
        if list.status == 200 { Ok(list) } else { Err(list.status.to_string()) }
    });
    let before = refusals();
    thread::scope(|scope| {
        let reader = scope.spawn(read);
        eventually("a refusal", || refusals() > before);
        drop(held);
        reader.join().unwrap()
    })
}

#[test]
fn the_commands_and_the_page_wait_until_a_busy_server_has_room() {
    let server = hub().sandbox("--max-requests-inflight 2 --member-timeout 1m");
    let member = Scripted::with_pods(&["a"]);
    member.offer(Type { namespaced: false, ..Type::namespaced("v1", "nodes", "Node") });
    server.add("east", &member);
    let begun = r#"{"metadata":{"resourceVersion":"1"},"items":[{},"#;
    member.on(move |call| {
        call.path.ends_with("/configmaps").then(|| Answer::bytes(200, "application/json", begun).then_hang())
    });

    assert_eq!(counted(&while_throttled(&server, || server.kubefan("capacity -o json").json())), ["east"]);
    let page = Page::through(&server);
    assert_eq!(while_throttled(&server, || page.table("pods", "", "")), ["shop a@east"]);
}

#[test]
fn retries_are_bounded_and_need_the_servers_invitation() {
    for (code, retry_after, attempts) in
        [(429, "0", 11), (503, "0", 11), (429, "3600", 1), (429, "soon", 1), (400, "0", 1)]
    {
        let hub = Scripted::start();
        hub.on(move |_| Some(Answer::failure(code, "Busy", "not at present").header("retry-after", retry_after)));
        assert!(hub.kubefan("capacity").failed().contains("not at present"));
        assert_eq!(hub.calls(PROXY).len(), attempts, "{code} {retry_after}");
    }
}

#[test]
fn a_wait_that_is_too_long_for_the_pages_server_is_passed_to_the_page() {
    let server = hub().sandbox("");
    let member = Scripted::start();
    server.add("east", &member);
    member.on_pods(|_| Answer::failure(429, "TooManyRequests", "later").header("retry-after", "90"));
    let page = Page::through(&server.member("east"));
    let question = json!({"type": "pods", "namespace": "", "labels": "", "query": ""});
    assert_eq!(page.follow("Table", question, |_| true).problem["code"], 429);
    assert_eq!(member.calls("/pods").len(), 1);
}
