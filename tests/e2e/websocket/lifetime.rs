//! What an open WebSocket watch holds, and how it ends.

use std::sync::Arc;

use futures::{StreamExt, stream};
use tungstenite::Message;
use xtask::{Answer, Scripted, Signal, eventually_eq, wait_for};

use super::socket::{Socket, refusal};
use crate::writable::{clusters, grant, grant_reader, rule};

const PODS: &str = "/api/v1/namespaces/shop/pods?watch=1";

#[test]
fn it_counts_against_the_limit_on_watches_and_not_the_one_on_requests() {
    let hub = &clusters().hub;
    let server = hub.sandbox("--max-watches-inflight 4 --max-requests-inflight 2");
    let member = Scripted::with_pods(&["web"]);
    server.add("east", &member);
    grant_reader(hub, "ws-limited");
    grant(hub, "ws-limited", None, &[rule("list,watch", "pods", "")]);
    let user = server.with_user_of(&hub.user("ws-limited"));
    let open = [user.fleet(), user.member("east")].map(|client| Socket::open(&client, PODS, &[]));
    for reply in [refusal(&user.fleet(), PODS, &[]), user.fleet().get(PODS)] {
        assert!(reply.refused(429).contains("--max-watches-inflight"));
    }
    assert_eq!(user.fleet().get("/api/v1/pods").names(), ["web@east"]);
    drop(open);
    let _both = [(); 2].map(|()| wait_for("a free place", || Socket::try_open(&user.fleet(), PODS, &[])));
}

#[test]
fn closing_it_or_hanging_up_ends_the_members_watch() {
    let server = clusters().hub.sandbox("");
    let member = Scripted::with_pods(&["web"]);
    server.add("east", &member);
    // Each open watch holds one reference.
    let counter = Arc::new(());
    let usual = member.default_answer();
    let weak = Arc::downgrade(&counter);
    member.on_pods(move |call| match weak.upgrade().filter(|_| call.is_watch()) {
        Some(held) => usual(call).then(stream::pending().inspect(move |_| _ = Arc::strong_count(&held))),
        None => usual(call),
    });
    let open_watches = || Arc::strong_count(&counter) - 1;
    for client in [server.fleet(), server.member("east")] {
        for says_goodbye in [true, false] {
            let mut socket = Socket::open(&client, PODS, &[]);
            assert_eq!(socket.event()["type"], "ADDED");
            eventually_eq(open_watches, 1);
            if says_goodbye {
                socket.inner.close(None).unwrap();
                assert!(socket.message().is_close());
            } else {
                drop(socket);
            }
            eventually_eq(open_watches, 0);
        }
    }
}

#[test]
fn pings_are_answered_other_messages_are_ignored_and_a_stopping_server_says_goodbye() {
    let server = clusters().hub.sandbox("");
    let member = Scripted::with_pods(&["web"]);
    server.add("east", &member);
    let mut socket = Socket::open(&server.member("east"), PODS, &[]);
    assert_eq!(socket.changes(1), ["ADDED web"]);
    socket.inner.send(Message::text("hello")).unwrap();
    socket.inner.send(Message::Ping("there?".into())).unwrap();
    assert_eq!(socket.message(), Message::Pong("there?".into()));
    member.put_pod("later");
    assert_eq!(socket.changes(1), ["ADDED later"]);
    server.process().signal(Signal::TERM);
    assert_eq!(socket.close_code(), 1000);
    server.process().wait().ok();
}

#[test]
fn a_members_broken_stream_is_not_a_normal_close() {
    let server = clusters().hub.sandbox("");
    let member = Scripted::start();
    server.add("east", &member);
    const EVENT: &str = r#"{"type":"ADDED","object":{"metadata":{"name":"web"}}}"#;
    for (rest, is_cut) in [("", true), ("<html>\n", false), (r#"{"type":"ADD"#, false)] {
        member.on_pods(move |_| {
            let answer = Answer::bytes(200, "application/json", format!("{EVENT}\n{rest}"));
            if is_cut { answer.then_cut() } else { answer }
        });
        let mut socket = Socket::open(&server.member("east"), PODS, &[]);
        assert_eq!(socket.changes(1), ["ADDED web"]);
        assert_eq!(socket.close_code(), 1011, "{rest}");
    }
}
