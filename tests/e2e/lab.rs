//! Tests of the lab itself, which the other suites rely on.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use xtask::{Cluster, ClusterConfig, Discovery, Kubelet, MetricsApi, Protocol, Scripted};

#[test]
fn a_control_plane_keeps_its_data_across_a_restart_and_forgets_its_history_on_compaction() {
    let cluster = ClusterConfig::new("alone").flags("--watch-cache=false").controllers("serviceaccount").start();
    cluster.create_namespace("kept");
    xtask::eventually_eq(|| cluster.get("/api/v1/namespaces/kept/serviceaccounts").names(), ["default"]);
    cluster.service_account("kept", "default").get("/api/v1/pods").refused(403);
    let version = cluster.get("/api/v1/pods").ok()["metadata"]["resourceVersion"].take();
    cluster.stop();
    assert!(cluster.try_get("/readyz").is_err());
    cluster.restart();
    assert_eq!(cluster.kubectl("get namespace kept -o name").lines(), ["namespace/kept"]);
    cluster.compact();
    let exact = format!("/api/v1/pods?resourceVersionMatch=Exact&resourceVersion={}", version.as_str().unwrap());
    cluster.with_http2().get(&exact).refused(410);
}

#[test]
fn kubectl_works_with_the_fake_kubelet_and_metrics_server() {
    for (protocol, discovery) in [(Protocol::Http1, Discovery::Legacy), (Protocol::Http2, Discovery::Aggregated)] {
        let member = Scripted::start_with(protocol, discovery);
        member.put_pod("b");
        member.put_pod("a");
        assert_eq!(member.kubectl("get pods -A --chunk-size 1 -o name").clean(), "pod/a\npod/b\n");
        let watch = member.kubectl_command("get pods -n shop -w -o name").spawn();
        watch.wait_for_output("pod/b");
        member.put_pod("c");
        watch.wait_for_output("pod/c");
    }
    let cluster = Cluster::start("alone");
    let kubelet = Kubelet::start(&cluster, "node");
    let metrics = MetricsApi::start(&cluster);
    cluster.kubectl("run web --image web").ok();
    kubelet.run_pods("default");
    metrics.report_pod("default", "web", "7m");
    assert_eq!(cluster.kubectl("top pods --no-headers").rows(), [["web", "7m", "64Mi"]]);
    assert_eq!(cluster.kubectl("logs web").clean(), "alone says hello from web\n");
    for websockets in ["true", "false"] {
        let kubectl = |words: &str| {
            let command = cluster.kubectl_command(words).env("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets);
            command.env("KUBECTL_PORT_FORWARD_WEBSOCKETS", websockets)
        };
        assert_eq!(
            kubectl("exec -i web -- a b").stdin("typed").run().clean(),
            "alone ran [\"a\", \"b\"] in web\ntyped"
        );
        assert!(kubectl("exec web -- false").run().failed().contains("exit code 1"));
        let port = xtask::free_port();
        let forward = kubectl(&format!("port-forward --address 127.0.0.1 web {port}:80")).spawn();
        forward.wait_for_output("Forwarding from");
        let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.write_all(b"ping\n").unwrap();
        assert_eq!(BufReader::new(socket).lines().next().unwrap().unwrap(), "alone heard ping");
    }
}
