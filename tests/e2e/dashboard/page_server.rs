//! Who may call the server of `kubefan ui`, and what it answers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tungstenite::Message;
use xtask::{scratch_folder, wait_for};

use super::Page;
use super::page::next_message;
use crate::shared::fleet;

const UNAUTHENTICATED: u16 = 4401;

/// The code with which the socket is closed, or `None` if the question is answered.
fn refusal(page: &Page, token: &str, topic: &str) -> Option<u16> {
    match next_message(&mut page.open(token, topic, Value::Null)) {
        Message::Close(frame) => Some(frame.unwrap().code.into()),
        _ => None,
    }
}

#[test]
fn data_needs_this_runs_token_and_the_pages_own_host_and_origin() {
    let page = Page::through(fleet().hub);
    let other_run = Page::through(fleet().hub);
    let refusals = [&page.token, "", &other_run.token].map(|token| refusal(&page, token, "Clusters"));
    assert_eq!(refusals, [None, Some(UNAUTHENTICATED), Some(UNAUTHENTICATED)]);

    assert_eq!(page.send("GET", "/", "", &[("origin", &page.origin)]).status(), 200);
    let hosts = [("host", "site.example"), ("host", "localhost.site.example:80")];
    for header in hosts.into_iter().chain([("origin", other_run.origin.as_str()), ("origin", "null")]) {
        assert_eq!(["/", "/socket"].map(|path| page.send("GET", path, &page.token, &[header]).status()), [403; 2]);
    }
}

#[test]
fn only_the_pages_questions_are_answered_and_every_response_has_the_policy() {
    let page = Page::through(fleet().hub);
    for (method, path, status) in [
        ("GET", "/resources", 200),
        ("GET", "/api/v1/secrets", 404),
        ("GET", "/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy/api/v1/secrets", 404),
        ("DELETE", "/resources", 405),
    ] {
        let response = page.send(method, path, &page.token, &[]);
        assert_eq!(response.status(), status, "{path}");
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
    }
    assert_eq!(refusal(&page, &page.token, "Delete"), Some(1007));
    let outside = json!({"type": "pods", "namespace": "..", "name": "secrets@east"});
    assert_eq!(page.follow("Manifest", outside, |_| true).problem["code"], 400);

    let taken = fleet().hub.kubefan(&format!("ui --no-open --port {}", page.port())).failed();
    assert!(taken.contains(&format!("cannot listen on port {}", page.port())), "{taken}");
}

#[test]
fn the_browser_is_started_with_a_ticket_that_works_once() {
    let folder = scratch_folder("opener");
    for opener in ["xdg-open", "open"] {
        fs::write(folder.join(opener), "#!/bin/sh\necho \"$1\" > \"$PATH/opened\"\n").unwrap();
        fs::set_permissions(folder.join(opener), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let page = Page::from(fleet().hub.kubefan_command("ui").env("PATH", &folder));
    let ticket = wait_for("the browser", || {
        let opened = fs::read_to_string(folder.join("opened")).unwrap_or_default();
        let ticket = opened.strip_prefix(&format!("{}/#ticket=", page.origin)).and_then(|it| it.strip_suffix('\n'));
        ticket.map(str::to_owned).ok_or_else(|| page.process.tail())
    });
    assert_eq!(refusal(&page, &ticket, "Clusters"), Some(UNAUTHENTICATED));
    assert_eq!(page.send("GET", "/token", &ticket, &[]).into_body(), page.token);
    assert_eq!(page.send("GET", "/token", &ticket, &[]).status(), 401);
}
