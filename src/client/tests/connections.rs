use std::io::Write;
use std::net::TcpListener;

use xtask::free_port;

use super::*;

#[test]
fn open_streams_past_one_connections_limit_starve_nothing() {
    for protocol in [Protocol::Http2, Protocol::Http1] {
        let (_server, endpoint) =
            serve(protocol, |call| if call.is_watch() { plain("event").then_hang() } else { plain("list") });
        let transport = Transport::new(&endpoint).unwrap();
        let classes = [RequestClass::LongRunning, RequestClass::Regular].into_iter().flat_map(|class| [class; 105]);
        let _held: Vec<_> = classes.map(|class| open(&transport, "/pods?watch=true", class).unwrap()).collect();
        assert_eq!(get(&transport, "/pods").unwrap(), "list");
    }
}

#[test]
fn answers_that_nobody_reads_do_not_stall_their_neighbours() {
    let (_server, endpoint) = serve(Protocol::Http2, |_| plain(&"x".repeat(2 << 20)));
    let transport = Transport::new(&endpoint).unwrap();
    let _unread: Vec<_> = (0..20).map(|_| open(&transport, "/", RequestClass::Regular).unwrap()).collect();
    assert_eq!(get(&transport, "/").unwrap().len(), 2 << 20);
}

#[test]
fn a_request_keeps_the_servers_path_and_loses_the_callers_credential() {
    for protocol in [Protocol::Http2, Protocol::Http1] {
        let (server, mut endpoint) = serve(protocol, |_| Answer::bytes(302, "text/plain", "").header("location", "/"));
        endpoint.server = format!("https://127.0.0.1:{}/k8s/clusters/c-1/", server.port()).parse().unwrap();
        let request = Request::get("/api?a=%2F").header("authorization", "Bearer caller").header("user-agent", "curl");
        let transport = Transport::new(&endpoint).unwrap();
        let response = block_on(transport.send(request.body(Body::empty()).unwrap(), RequestClass::Regular)).unwrap();

        assert_eq!(response.status(), 302);
        let [call] = &server.calls()[..] else { panic!("the redirect was followed") };
        assert_eq!((call.path.as_str(), call.query.as_str()), ("/k8s/clusters/c-1/api", "a=%2F"));
        assert_eq!(call.header("authorization"), "");
        assert!(call.header("user-agent").starts_with("kubefan/"));
    }
}

#[test]
fn each_failure_to_connect_is_told_by_its_cause() {
    let (_server, good) = serve(Protocol::Http2, |_| plain("ok"));
    let other_ca = Authority::new("other");
    let [silent, unencrypted] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let at = |listener: &TcpListener| endpoint(listener.local_addr().unwrap().port(), &other_ca);
    let closed_proxy = crate::client::Sensitive::new(format!("http://user:hunter2@127.0.0.1:{}", free_port()));
    let cases = [
        (endpoint(free_port(), &other_ca), "ConnectionRefused", "connection refused"),
        (at(&silent), "TimedOut", "timed out"),
        (at(&unencrypted), "Unreachable", "does not speak TLS"),
        (Endpoint { ca_pem: Some(other_ca.pem().into()), ..good.clone() }, "BadCertificate", "unknown authority"),
        (Endpoint { tls_server_name: Some("other.test".into()), ..good.clone() }, "BadCertificate", "other.test"),
        (Endpoint { proxy_url: Some(closed_proxy), ..good.clone() }, "ProxyFailed", "connection refused"),
    ];
    std::thread::spawn(move || {
        let (mut socket, _) = unencrypted.accept().unwrap();
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        _ = std::io::copy(&mut socket, &mut std::io::sink());
    });
    for (endpoint, reason, cause) in cases {
        let error = get(&Transport::new(&endpoint).unwrap(), "/").unwrap_err();
        assert_eq!(error.reason(), reason, "{error}");
        assert!(error.to_string().contains(cause) && !error.to_string().contains("hunter2"), "{error}");
    }
    let insecure = Endpoint { ca_pem: None, insecure: true, ..good };
    assert_eq!(get(&Transport::new(&insecure).unwrap(), "/").unwrap(), "ok");
}
