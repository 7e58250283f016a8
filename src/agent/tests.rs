//! What a hub that has been taken over can ask of an agent.

use axum::body::Body;
use http::{Request, StatusCode};
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use xtask::{Answer, Scripted, block_on};

use super::tunnel;
use crate::client::Transport;
use crate::client::kubeconfig::inline_endpoint;
use crate::client::tunnel::protocol::API_SERVER;

async fn http2(stream: impl hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static) -> SendRequest<Body> {
    let (sender, connection) = handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    sender
}

fn request(method: &str, target: &str) -> Request<Body> {
    let request = Request::builder().method(method).uri(target).header("authorization", "Bearer of-the-hub");
    request.body(Body::empty()).unwrap()
}

#[test]
fn the_hub_cannot_make_an_agent_dial_another_address() {
    let member = Scripted::with_pods(&["web"]);
    let other = Scripted::start();
    let address = format!("127.0.0.1:{}", other.port());
    let url = other.url();
    member.on({
        let url = url.clone();
        move |call| (call.path == "/moved").then(|| Answer::bytes(302, "text/plain", "").header("location", &url))
    });
    let endpoint = inline_endpoint(member.kubeconfig_json("member").to_string().as_bytes()).unwrap();
    block_on(async {
        let (near, far) = tokio::io::duplex(1 << 16);
        tokio::spawn(tunnel::serve(Box::new(far), Transport::new(&endpoint).unwrap(), drop));
        let mut tunnel = http2(TokioIo::new(near)).await;
        for (method, target) in [("CONNECT", &address), ("GET", &url), ("PUT", &format!("{url}/replicas"))] {
            let answer = tunnel.send_request(request(method, target)).await.unwrap();
            assert_eq!(answer.status(), StatusCode::FORBIDDEN, "{method} {target}");
        }

        let connected = tunnel.send_request(request("CONNECT", API_SERVER)).await.unwrap();
        let mut connection = http2(hyper::upgrade::on(connected).await.unwrap()).await;
        for (method, target, code) in [
            ("GET", format!("{url}/api/v1/pods"), 200),
            ("GET", "http://agent/moved".to_owned(), 302),
            ("GET", format!("http://agent//{address}/api"), 400),
            ("GET", "http://agent/api/../../other/api".to_owned(), 400),
            ("GET", "http://agent/api/%2e%2e/other".to_owned(), 400),
            ("CONNECT", address.clone(), 405),
        ] {
            let answer = connection.send_request(request(method, &target)).await.unwrap();
            assert_eq!(answer.status(), code, "{method} {target}");
        }
    });
    assert!(other.calls("").is_empty());
    let pods = &member.calls("/pods")[0];
    assert_eq!(pods.header("authorization"), "Bearer scripted-token");
}
