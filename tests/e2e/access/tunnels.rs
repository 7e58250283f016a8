//! exec, attach, cp and port-forward, and what must never become a tunnel.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use serde_json::json;
use xtask::{Answer, Client, Command, Kubelet, Scripted, free_port, scratch_file};

use super::setup::{origins, prepared_clusters};
use crate::writable::{grant, grant_reader, rule, server};

/// West's kubelet. Both members run the pods `open` and `shut`; `operator` and `bystander` may do anything to them,
/// but only `operator` has the hub's grant to connect.
fn kubelet() -> &'static Kubelet {
    static KUBELETS: LazyLock<[Kubelet; 2]> = LazyLock::new(|| {
        let hub = &prepared_clusters().hub;
        for user in ["operator", "bystander"] {
            grant_reader(hub, user);
            grant(hub, user, Some("default"), &[rule("*", "*", "")]);
            grant(&prepared_clusters().west, user, Some("default"), &[rule("*", "*", "")]);
        }
        grant(hub, "operator", None, &[rule("create", "clusters/connect.proxy.kubefan.io", "")]);
        grant(hub, "bystander", None, &[rule("create", "clusters/write.proxy.kubefan.io", "")]);
        [&prepared_clusters().east, &prepared_clusters().west].map(|member| {
            for name in ["open", "shut"] {
                let pod =
                    json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
                member.create("/api/v1/namespaces/default/pods", &pod);
            }
            let kubelet = Kubelet::start(member, "node");
            kubelet.run_pods("default");
            kubelet
        })
    });
    &KUBELETS[1]
}

fn kubectl(client: &Client, websockets: &str, words: &str) -> Command {
    let command = client.kubectl_command(words).env("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets);
    command.env("KUBECTL_PORT_FORWARD_WEBSOCKETS", websockets)
}

#[test]
fn kubectl_reaches_a_pod_through_the_hub_by_websocket_and_by_spdy() {
    let kubelet = kubelet();
    let west = prepared_clusters().hub.user("operator").member("west");
    for websockets in ["true", "false"] {
        let input = "0123456789abcdef".repeat(1 << 16);
        let said = kubectl(&west, websockets, "exec -i open -- sh -c 'a&b=c d' -c").stdin(&input).run().clean();
        let (report, echo) = said.split_once('\n').unwrap();
        assert_eq!(report, r#"west ran ["sh", "-c", "a&b=c d", "-c"] in open"#);
        assert!(echo == input, "{} of {} bytes came back", echo.len(), input.len());
        assert!(kubectl(&west, websockets, "exec open -- false").run().failed().contains("exit code 1"));
        assert!(kubectl(&west, websockets, "attach open").run().ok().contains("west ran [] in open"));

        let port = free_port();
        let forward = kubectl(&west, websockets, &format!("port-forward --address 127.0.0.1 open {port}:80")).spawn();
        forward.wait_for_output("Forwarding from");
        let mut socket = connect(port);
        socket.write_all(b"ping\n").unwrap();
        assert_eq!(BufReader::new(socket).lines().next().unwrap().unwrap(), "west heard ping");
    }
    west.kubectl(&format!("cp {} open:/copied", scratch_file("file", "content").display())).ok();
    assert!(kubelet.calls().iter().any(|call| call.parameter("command") == "tar"));
}

#[test]
fn a_tunnel_needs_the_flag_the_grant_and_impersonation() {
    let kubelet = kubelet();
    let hub = &prepared_clusters().hub;
    let operator = hub.user("operator");
    let read_only = hub.replica("");
    for (client, pod, cause) in [
        (read_only.member("west"), "shut", "--allow-writes"),
        (hub.user("bystander").member("west"), "shut", "clusters/connect"),
        (operator.member("east"), "shut", "viewer"),
        (read_only.fleet(), "shut@west", "--allow-writes"),
        (hub.user("bystander").fleet(), "shut@west", "clusters/connect"),
        (operator.fleet(), "shut@east", "viewer"),
    ] {
        for words in [format!("exec {pod} -- id"), format!("port-forward --address 127.0.0.1 {pod} :80")] {
            let complaint = client.kubectl(&words).failed();
            assert!(complaint.contains(cause), "{words}: {complaint}");
        }
        for subresource in ["exec?command=id&stdout=true", "attach?stdout=true", "portforward?ports=80", "proxy/"] {
            let path = format!("/api/v1/namespaces/default/pods/{pod}/{subresource}");
            for client in [client.clone(), upgrading(&client)] {
                let reply = client.get(&path);
                assert!([403, 405].contains(&reply.status) && reply.text().contains(cause), "{reply:?}");
            }
        }
    }
    assert!(kubelet.calls().iter().all(|call| !call.path.contains("shut")));
    assert!(read_only.member("west").kubectl("delete pod shut").failed().contains("--allow-writes"));
    assert!(operator.member("west").kubectl("label pod shut a=b").failed().contains("forbidden"));
}

fn upgrading(client: &Client) -> Client {
    client.with_header("connection", "Upgrade").with_header("upgrade", "SPDY/3.1")
}

fn connect(port: u16) -> TcpStream {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket
}

/// Sends bytes as they are, and reads until the server hangs up.
pub fn exchange_bytes(server: &Client, bytes: &str) -> String {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(server.authority_pem().as_bytes()).flatten());
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config =
        builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let tls = rustls::ClientConnection::new(Arc::new(config), ServerName::try_from("localhost").unwrap()).unwrap();
    let mut stream = rustls::StreamOwned::new(tls, connect(server.port()));
    let mut heard = Vec::new();
    stream.write_all(bytes.as_bytes()).unwrap();
    if let Err(error) = stream.read_to_end(&mut heard) {
        assert!(!matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut), "the server never hung up");
    }
    String::from_utf8_lossy(&heard).into_owned()
}

#[test]
fn an_upgrade_that_the_member_does_not_accept_opens_no_tunnel() {
    let hub = &prepared_clusters().hub;
    let west = &prepared_clusters().west;
    grant_reader(hub, "alice");
    grant(hub, "alice", None, &[rule("create", "clusters/connect.proxy.kubefan.io", "west")]);
    grant(west, "alice", Some("default"), &[rule("list", "configmaps", "")]);
    grant(west, "bob", Some("vault"), &[rule("list", "configmaps", "")]);
    let request = |path: &str, token: &str, connection: &str| {
        format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{connection}\r\n\r\n")
    };
    let second = request("/api/v1/namespaces/vault/configmaps", "bob", "connection: close");
    assert_eq!(origins(&exchange_bytes(west, &second)), ["west/vault/configmaps"]);
    for (inner, code) in [("pods/open/exec?command=id&stdout=true", 403), ("configmaps", 200)] {
        let path = format!("/apis/proxy.kubefan.io/v1alpha1/clusters/west/proxy/api/v1/namespaces/default/{inner}");
        let heard =
            exchange_bytes(server(), &(request(&path, "alice", "connection: Upgrade\r\nupgrade: SPDY/3.1") + &second));
        assert!(heard.starts_with(&format!("HTTP/1.1 {code}")) && origins(&heard).is_empty(), "{heard}");
    }
}

#[test]
fn a_members_redirect_is_neither_followed_nor_relayed() {
    let server = prepared_clusters().hub.sandbox("");
    let member = Scripted::start();
    let elsewhere = TcpListener::bind((Ipv4Addr::LOCALHOST, free_port())).unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    let location = format!("https://{}/api/v1/pods", elsewhere.local_addr().unwrap());
    server.add("moved", &member);
    for code in [301, 302, 307] {
        let location = location.clone();
        member.on_pods(move |_| Answer::bytes(code, "text/plain", "").header("location", &location));
        for endpoint in [server.member("moved"), server.fleet()] {
            let reply = endpoint.get("/api/v1/pods");
            assert!(reply.refused(502).contains("moved") && reply.header("location").is_empty(), "{reply:?}");
        }
    }
    assert_eq!(elsewhere.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn an_upgrade_header_does_not_turn_a_write_into_a_tunnel() {
    let _ = kubelet();
    let west = prepared_clusters().hub.user("operator").member("west");
    let pod = "/api/v1/namespaces/default/pods/shut";
    grant(&prepared_clusters().hub, "operator", None, &[rule("delete", "clusters/proxy.proxy.kubefan.io", "")]);
    let direct = server().with_user_of(&west).member("west");
    xtask::eventually("the grant", || {
        upgrading(&direct).send("DELETE", pod, "").refused(403).contains("clusters/write")
    });
    assert!(prepared_clusters().west.get(pod).ok()["metadata"]["deletionTimestamp"].is_null());
}
