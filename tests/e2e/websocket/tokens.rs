//! The token as a subprotocol, which is the only way for a browser to send one.

use xtask::{Client, Scripted};

use super::setup::{local, populate, routes, token_of, watch, watcher_token, watches};
use super::socket::{BASE64, PROTOCOL, Socket, refusal, token_protocol};
use crate::writable::{clusters, grant, rule, server};

fn offer(token: &str) -> String {
    format!("{}, {BASE64}", token_protocol(token))
}

#[test]
fn it_is_accepted_wherever_a_bearer_token_is_and_never_echoed() {
    populate("ws-token");
    let token = watcher_token(&clusters().hub, "ws-token");
    let (_process, local) = local();
    let [hub, direct] = routes(&clusters().hub.anonymous());
    // Local mode has no mirror.
    for (root, token, count) in [(hub, &token, 3), (direct, &token, 3), (local.anonymous(), &token_of(&local), 2)] {
        for path in watches("ws-token").into_iter().take(count) {
            let mut socket = Socket::open(&root, &path, &[(PROTOCOL, &offer(token))]);
            assert_eq!(socket.headers.get_all(PROTOCOL).iter().collect::<Vec<_>>(), [BASE64]);
            assert_eq!(socket.event()["type"], "ADDED");
            refusal(&root, &path, &[(PROTOCOL, &offer("wrong"))]).refused(401);
        }
    }
    for root in routes(&clusters().hub.anonymous()) {
        let reply = refusal(&root.fleet(), &watch("default"), &[(PROTOCOL, &offer(&token))]);
        assert!(reply.refused(403).contains("ws-token:watcher"), "{reply:?}");
    }
}

#[test]
fn a_malformed_offer_is_refused_as_by_a_real_member() {
    let valid = token_protocol("alice");
    for (offered, cause) in [
        (valid.clone(), "besides the token's"),
        (format!("{valid}, {valid}, {BASE64}"), "more than one token"),
        (format!("{valid}=, {BASE64}"), "base64url"),
    ] {
        let answer = |client: Client| refusal(&client.anonymous(), &watch("default"), &[(PROTOCOL, &offered)]);
        answer(Client::clone(&clusters().east)).refused(401);
        let message = answer(server().fleet()).refused(401);
        assert!(message.contains(cause) && !message.contains(&valid), "{message}");
    }
}

#[test]
fn it_is_neither_logged_nor_passed_to_a_member() {
    let hub = &clusters().hub;
    let server = hub.sandbox("--log-level debug");
    let member = Scripted::with_pods(&["web"]);
    server.add("east", &member);
    let token = watcher_token(hub, "ws-secrecy");
    grant(hub, "system:serviceaccount:ws-secrecy:watcher", None, &[rule("watch,list", "pods", "")]);
    for client in [server.anonymous().fleet(), server.anonymous().member("east")] {
        let mut socket = Socket::open(&client, "/api/v1/pods?watch=1", &[(PROTOCOL, &offer(&token))]);
        assert_eq!(socket.event()["type"], "ADDED");
        refusal(&client, "/api/v1/configmaps?watch=1", &[(PROTOCOL, &offer(&token))]).refused(403);
    }
    let audited =
        || server.log().lines().filter(|line| line.contains("ws-secrecy") && line.contains("code=101")).count();
    xtask::eventually_eq(audited, 2);
    let calls = member.calls("/pods");
    assert!(calls.iter().any(|call| call.is_watch()));
    assert!(calls.iter().all(|call| call.header("upgrade").is_empty() && call.header(PROTOCOL).is_empty()));
    let seen = format!("{}{:?}", server.log(), member.calls(""));
    let encoded = token_protocol(&token);
    assert!(!seen.contains(&token) && !seen.contains(encoded.rsplit('.').next().unwrap()));
}
