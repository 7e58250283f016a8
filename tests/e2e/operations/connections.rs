//! Connections that show no credential, URLs that HTTP/2 cannot carry, and streams at shutdown.

use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use xtask::{Answer, Record, Scripted, Signal, eventually};

use crate::access::exchange_bytes;
use crate::writable::{clusters, server};

#[test]
fn a_url_beyond_64_kib_gets_414_through_the_hub_and_spares_the_hubs_connection() {
    let hub = &clusters().hub;
    let _server = server();
    hub.create_namespace("long-urls");
    let mut watch = hub.fleet().stream("/api/v1/namespaces/long-urls@east/configmaps?watch=true");
    // HPACK compresses some letters more than others.
    for (letter, kibibytes) in [("a", 70), ("X", 70), ("a", 62), ("z", 300)] {
        let path = format!(
            "/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy/api/v1/pods?x={}",
            letter.repeat(kibibytes << 10)
        );
        let request =
            format!("GET {path} HTTP/1.1\r\nhost: hub\r\nauthorization: Bearer alice\r\nconnection: close\r\n\r\n");
        crate::writable::grant_reader(hub, "alice");
        let response = exchange_bytes(hub, &request);
        assert!(response.starts_with("HTTP/1.1 414"), "{kibibytes} KiB of {letter}: {response:.300}");
    }
    clusters().east.create_namespace("long-urls");
    clusters()
        .east
        .create("/api/v1/namespaces/long-urls/configmaps", &serde_json::json!({"metadata": {"name": "after"}}));
    assert_eq!(watch.change(), "ADDED after@east");
}

#[test]
fn connections_with_no_credential_are_capped_and_lock_nobody_out() {
    let hard = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: hard, maximum: hard }).unwrap();
    let server = clusters().hub.sandbox("");
    let member = Scripted::start();
    server.add("east", &member);
    let mut watch = server.fleet().stream("/api/v1/pods?watch=true");

    let mut idle: Vec<_> =
        (0..2000).map(|_| TcpStream::connect((Ipv4Addr::LOCALHOST, server.port())).unwrap()).collect();
    // Connections are accepted in order, so all 2,000 have been by now. This one has shown its credential.
    let metrics = server.get("/metrics").text();
    let count = metrics.lines().find_map(|line| line.strip_prefix("kubefan_unauthenticated_connections ")).unwrap();
    assert!(count.parse::<usize>().unwrap() < 1024, "{count}");
    idle[0].set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(server.anonymous().get("/livez").status, 200);
    member.put_pod("a");
    assert_eq!(watch.change(), "ADDED a@east");
}

#[test]
fn a_download_or_a_followed_log_is_aborted_at_shutdown_and_a_watch_ends_cleanly() {
    let hub = &clusters().hub;
    let member = Scripted::with_pods(&["web"]);
    let server = hub.sandbox("--allow-writes");
    member.on(|call| match call.path.rsplit('/').next().unwrap() {
        "selfsubjectreviews" => Some(Answer::json(
            &serde_json::json!({"status": {"userInfo": {"username": call.header("impersonate-user")}}}),
        )),
        "file" | "log" => Some(Answer::bytes(200, "text/plain", "the first half\n").then_hang()),
        _ => None,
    });
    server.write(&Record::new("east", &member).annotation("kubefan.io/access", "impersonate"));
    server.wait_until_ready("east");
    let open = |path: &str| server.member("east").stream(&format!("/api/v1/namespaces/shop/pods{path}"));
    let mut partial = [open("/web/proxy/file"), open("/web/log?follow=true")];
    let watch = open("?watch=true");
    partial.iter_mut().for_each(|stream| assert_eq!(stream.line().unwrap(), "the first half"));

    server.process().signal(Signal::TERM);
    for stream in partial {
        assert!(stream.finish().unwrap_err().to_string().contains("cut off"));
    }
    watch.finish().unwrap();
    eventually("the server to exit", || !server.process().is_running());
}
