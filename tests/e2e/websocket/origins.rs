//! Any page can open a WebSocket to any address, and must gain nothing by it.

use http::Request;
use xtask::{Client, plain_request};

use super::setup::{local, populate, routes, watch, watcher_token, watches};
use super::socket::{BASE64, HANDSHAKE, PROTOCOL, Socket, refusal, token_protocol};
use crate::writable::{clusters, server};

const FOREIGN: &str = "https://foreign.example";

fn page(origin: &str) -> [(&str, &str); 2] {
    [("origin", origin), ("user-agent", "Mozilla/5.0")]
}

/// The lab's own client cannot pose as a browser: it sends its User-Agent first.
#[track_caller]
fn assert_forbidden(client: &Client, path: &str, origin: &str) {
    let error = Socket::try_open(client, path, &page(origin)).err();
    assert_eq!(error.as_deref(), Some("HTTP error: 403 Forbidden"), "{path} from {origin}");
}

#[test]
fn a_foreign_page_cannot_use_the_browsers_client_certificate() {
    populate("ws-certificate");
    for root in routes(&clusters().hub) {
        for path in watches("ws-certificate") {
            for origin in [FOREIGN, "null", "http://localhost.foreign.example"] {
                assert_forbidden(&root, &path, origin);
            }
        }
    }
    let exec = "/api/v1/namespaces/default/pods/web/exec?command=id&stdout=1";
    assert_forbidden(&server().member("west"), exec, FOREIGN);
    let without_tls = format!("http://127.0.0.1:{}", server().port());
    assert_forbidden(&server().fleet(), &watch("ws-certificate"), &without_tls);
}

#[test]
fn a_foreign_page_cannot_use_the_token_that_kubectl_proxy_adds() {
    populate("ws-proxy");
    let hub = &clusters().hub;
    let port = xtask::free_port();
    let user = hub.with_token(&watcher_token(hub, "ws-proxy"));
    let proxy = user.kubectl_command(&format!("proxy --port {port}")).spawn();
    proxy.wait_for_output("Starting to serve");
    for path in watches("ws-proxy") {
        assert_eq!(plain_handshake(port, &path, &page(FOREIGN)), 403);
        assert_eq!(plain_handshake(port, &path, &page("http://localhost:3000")), 101);
    }
}

#[test]
fn allowed_pages_and_clients_that_are_no_browser_are_served() {
    populate("ws-allowed");
    let hub = &clusters().hub;
    let path = watch("ws-allowed");
    let replica = hub.replica(r"--cors-allowed-origins ^https://dashboard\.example$");
    replica.wait_until_ready("east");
    assert!(refusal(&replica.fleet(), &path, &[("origin", FOREIGN)]).refused(403).contains("--cors-allowed-origins"));
    let offer = format!("{BASE64}, {}", token_protocol(&watcher_token(hub, "ws-allowed")));
    for (client, headers) in [
        (replica.fleet(), &page("https://dashboard.example")[..]),
        (server().anonymous().fleet(), &[page(FOREIGN)[0], page(FOREIGN)[1], (PROTOCOL, &offer)]),
        // Headlamp's desktop app, and its server on the user's machine.
        (hub.fleet(), &page("file://")),
        (hub.fleet(), &page("http://localhost:4466")),
        (hub.fleet(), &[("origin", "https://hub.example:6443"), ("user-agent", "fabric8-kubernetes-client/7")]),
    ] {
        assert_eq!(Socket::open(&client, &path, headers).event()["type"], "ADDED");
    }
}

#[test]
fn local_mode_gives_a_page_nothing_without_its_token() {
    let (_process, root) = local();
    for path in watches("default") {
        for origin in [FOREIGN, "http://localhost:3000", &root.url()] {
            refusal(&root.anonymous(), &path, &page(origin)).refused(401);
        }
    }
}

#[test]
fn the_server_of_kubefan_ui_gives_a_foreign_page_nothing() {
    let [of_fleet, ..] = watches("default");
    let port = xtask::free_port();
    let ui = server().kubefan_command(&format!("ui --no-open --port {port}")).spawn();
    ui.wait_for_output("Ctrl-C");
    let printed = ui.stdout();
    let token = printed.split_once("#token=").unwrap().1.lines().next().unwrap();
    let offer = format!("{BASE64}, {}", token_protocol(token));
    assert_eq!(plain_handshake(port, "/socket", &page(FOREIGN)), 403);
    assert_eq!(plain_handshake(port, "/socket", &[("origin", FOREIGN), (PROTOCOL, &offer)]), 403);
    assert_eq!(plain_handshake(port, &of_fleet, &page(&format!("http://127.0.0.1:{port}"))), 404);
}

fn plain_handshake(port: u16, path: &str, headers: &[(&str, &str)]) -> u16 {
    let request =
        HANDSHAKE.iter().chain(headers).fold(Request::get(path), |it, (name, value)| it.header(*name, *value));
    plain_request(port, request.body(String::new()).unwrap()).unwrap().status().as_u16()
}
