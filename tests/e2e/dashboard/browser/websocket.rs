//! A page of another origin that watches by WebSocket, with the code that `docs/reference/api.md` prints.

use serde_json::{Value, json};
use xtask::{Answer, Authority, Browser, Client, HttpsServer, Protocol, eventually_eq, free_port};

use crate::shared::fleet;
use crate::websocket::setup::{configmaps, put, watcher_token};

const MANUAL: &str = include_str!("../../../../docs/reference/api.md");

/// Serves an empty page.
fn site() -> HttpsServer {
    let identity = Authority::new("site").server(&[]);
    HttpsServer::start(&identity, Protocol::Http1, |_| Answer::bytes(200, "text/html", "<title>site</title>"))
}

/// Opens the address, past the warning about the lab's certificates.
fn visit(browser: &Browser, url: &str) {
    browser.open(url);
    browser.click("#details-button");
    browser.click("#proceed-link");
    eventually_eq(|| browser.evaluate("location.protocol"), "https:");
}

/// Collects a watch's events in `window[name]`, and then its close code.
fn watch(browser: &Browser, name: &str, url: &str, token: &str) {
    let function = MANUAL.split("```js\n").find(|code| code.starts_with("function watchByWebSocket")).unwrap();
    let function = function.split("```").next().unwrap();
    let keep = format!("(event) => {name}.push(event)");
    let socket = format!("({function})({}, {}, {keep})", json!(format!("{url}?watch=true")), json!(token));
    browser.evaluate(&format!("(window.{name} = [], {socket}.onclose = ({{ code }}) => {name}.push(code), null)"));
}

/// Each event's type, and its object's name with `suffix`, UID and data.
fn seen(browser: &Browser, name: &str, count: usize, suffix: &str) -> Vec<String> {
    eventually_eq(|| browser.evaluate(&format!("{name}.length")), count);
    let describe = |event: &Value| {
        let (object, metadata) = (&event["object"], &event["object"]["metadata"]);
        let name = metadata["name"].as_str().unwrap_or_else(|| panic!("{name} got {event}"));
        format!("{} {name}{suffix} {} {}", event["type"], metadata["uid"], object["data"])
    };
    browser.evaluate(name).as_array().unwrap().iter().map(describe).collect()
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_page_sees_on_the_fleet_what_it_sees_on_the_members() {
    let fleet = fleet();
    let namespace = "ws-page";
    let site = site();
    let browser = Browser::start();
    let open = |name: &str, client: &Client, token: &str| {
        watch(&browser, name, &format!("{}{}", client.url(), configmaps(namespace)), token);
    };
    // A WebSocket shows no warning, so each certificate is accepted beforehand.
    for port in fleet.members().map(|member| member.port()).into_iter().chain([fleet.hub.port(), site.port()]) {
        visit(&browser, &format!("https://127.0.0.1:{port}/version"));
    }
    for member in fleet.members() {
        put(member, namespace, "first");
        open(member.name(), member, &watcher_token(member, namespace));
        seen(&browser, member.name(), 1, "");
    }
    let token = watcher_token(fleet.hub, namespace);
    open("fleet", &fleet.hub.fleet(), &token);
    open("proxied", &fleet.hub.member("east"), &token);
    seen(&browser, "fleet", 3, "");
    seen(&browser, "proxied", 1, "");

    let first = format!("{}/first", configmaps(namespace));
    for member in fleet.members() {
        member.patch(&first, &json!({"data": {"text": member.name()}}));
        member.delete(&first);
    }
    let on_fleet = seen(&browser, "fleet", 9, "");
    for member in fleet.members() {
        let suffix = format!("@{}", member.name());
        let share: Vec<_> = on_fleet.iter().filter(|event| event.contains(&suffix)).cloned().collect();
        assert_eq!(share, seen(&browser, member.name(), 3, &suffix));
    }
    assert_eq!(seen(&browser, "proxied", 3, ""), seen(&browser, "east", 3, ""));
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn behind_kubectl_proxy_only_a_page_on_the_users_machine_gets_events() {
    let fleet = fleet();
    let site = site();
    let port = free_port();
    let browser = Browser::start();
    put(&fleet.east, "ws-foreign", "first");
    let user = fleet.hub.with_token(&watcher_token(fleet.hub, "ws-foreign"));
    let proxy = user.kubectl_command(&format!("proxy --port {port}")).spawn();
    proxy.wait_for_output("Starting to serve");
    let url = format!(
        "http://127.0.0.1:{port}{}/fleets/all/proxy{}",
        crate::fleet_view::setup::PROXY,
        configmaps("ws-foreign")
    );
    // Chromium itself resolves every name under `localhost` to loopback.
    for (host, outcome) in [("127.0.0.1", json!("ADDED")), ("foreign.localhost", json!(1006))] {
        visit(&browser, &format!("https://{host}:{}/", site.port()));
        browser.evaluate(&format!(
            "(Object.assign(new WebSocket({}), {{
                onmessage: ({{ data }}) => window.outcome ??= JSON.parse(data).type,
                onclose: ({{ code }}) => window.outcome ??= code,
            }}), null)",
            json!(format!("{}?watch=true", url.replace("http:", "ws:")))
        ));
        eventually_eq(|| browser.evaluate("window.outcome"), outcome);
    }
}
