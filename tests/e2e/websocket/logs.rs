//! A pod's log, which kube-apiserver also serves by WebSocket.

use serde_json::json;
use tungstenite::Message;
use xtask::Kubelet;

use super::setup::routes;
use super::socket::{BASE64, BINARY, PROTOCOL, Socket, refusal};
use crate::writable::clusters;

#[test]
fn a_log_is_framed_as_by_a_real_member_and_can_be_followed() {
    let east = &clusters().east;
    let pods = "/api/v1/namespaces/ws-logs/pods";
    east.create_namespace("ws-logs");
    east.create(pods, &json!({"metadata": {"name": "web"}, "spec": {"containers": [{"name": "app", "image": "app"}]}}));
    let kubelet = Kubelet::start(east, "ws-node");
    kubelet.run_pods("ws-logs");
    let log = |pod: &str| format!("{pods}/{pod}/log");
    // The comparison is of followed logs, since kube-apiserver can lose the last chunk of one that ends.
    let follow = |pod: &str| format!("{}?follow=true", log(pod));

    for root in routes(&clusters().hub) {
        for (client, pod) in [(root.member("east"), "web"), (root.fleet(), "web@east")] {
            for offered in [&[][..], &[(PROTOCOL, BINARY)], &[(PROTOCOL, BASE64)]] {
                // Offered none, kube-apiserver names an empty subprotocol, which tungstenite refuses.
                let mut real = Socket::open(east, &follow("web"), &[*offered.first().unwrap_or(&(PROTOCOL, BINARY))]);
                let mut socket = Socket::open(&client, &follow(pod), offered);
                assert_eq!(socket.protocol(), real.protocol().filter(|_| !offered.is_empty()));
                assert_eq!([socket.message(), socket.message()], [real.message(), real.message()], "{offered:?}");
            }
            let [mut whole, mut followed] = [log(pod), follow(pod)].map(|path| Socket::open(&client, &path, &[]));
            for socket in [&mut whole, &mut followed] {
                assert!(socket.message().is_empty());
                assert_eq!(socket.message(), Message::binary("east says hello from web\n"));
            }
            assert_eq!(whole.close_code(), 1000);
            kubelet.say("more");
            assert_eq!(followed.message(), Message::binary("east says more from web\n"));

            assert!(refusal(&client, &log(pod), &[(PROTOCOL, "other")]).refused(400).contains(BASE64));
            refusal(&client, &log(&pod.replace("web", "none")), &[]).refused(404);
        }
    }
}
