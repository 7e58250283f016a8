//! The Deployments of `install`, `join --agent` and the chart, running the image.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use xtask::programs::{Tool, Version};
use xtask::{Cluster, ClusterConfig, Nodes, Process, eventually, in_own_network, wait_for};

use super::setup::{Registry, deletes_a_namespace, join, pods, tool, wait_until_readable};
use crate::fleet_view::reflector::{Backend, Member, Observer};
use crate::history::setup::{config_map, config_maps, fleet_at, moment};

const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// Writes to the members while a command replaces every pod, and checks that an informer gets each write once.
fn loses_no_event(hub: &Cluster, members: &mut [Member], replace_pods: impl FnOnce() -> Process) {
    // A controller puts that ConfigMap in every namespace.
    let observer = Observer::start(&hub.fleet(), false, ("metadata.name!=kube-root-ca.crt", |_| true));
    let write = |members: &mut [Member]| members.iter_mut().for_each(|member| member.create_or_update("a"));
    let catch_up = |members: &[Member]| {
        let actual = members.iter().flat_map(Member::actual).collect();
        wait_for("the informer", || {
            Some(observer.state()).filter(|(store, _)| *store == actual).ok_or(observer.state())
        })
    };
    write(members);
    catch_up(members);

    let names = || pods(hub).into_iter().map(|mut pod| pod["metadata"]["name"].take()).collect::<Vec<_>>();
    let old = names();
    let command = replace_pods();
    assert_eq!(old.len(), 2);
    command.wait_until("end", || {
        write(members);
        sleep(WRITE_INTERVAL);
        !command.is_running()
    });
    command.wait().ok();
    eventually("the old pods to go", || {
        write(members);
        names().iter().all(|name| !old.contains(name))
    });
    write(members);
    let (_, faults) = catch_up(members);
    assert_eq!((faults, observer.lists()), (vec![], 1));
}

fn install_serves_through_a_restart(version: Version) {
    let registry = Registry::start();
    let image = registry.push();
    let [hub, east, edge] = Cluster::start_all([
        ClusterConfig::new("hub").version(version).for_pods(),
        ClusterConfig::new("east"),
        ClusterConfig::new("edge").for_pods(),
    ]);
    let mut members = [("east", east), ("edge", edge)].map(|(name, it)| Member::new(name, Backend::Real(Box::new(it))));
    let [east, edge] = members.each_ref().map(|member| member.client().clone());
    let _nodes = [Nodes::start(&hub, &[east.port(), registry.port]), Nodes::start(&edge, &[hub.port(), registry.port])];

    assert!(hub.kubefan(&format!("install --image {image}")).ok().contains("kubefan is running"));
    join(&hub, "east", &east);
    hub.kubefan_command(&format!("join edge --agent --image {image} --member-kubeconfig"))
        .arg(edge.kubeconfig())
        .run()
        .ok();
    ["east", "edge"].iter().for_each(|member| wait_until_readable(&hub, member));
    let listed = hub.kubectl("get services.fleet -n default -o jsonpath={..metadata.name}").clean();
    assert_eq!(listed, "kubernetes@east kubernetes@edge");
    hub.kubefan("doctor").ok();

    // Another flag makes an upgrade, which replaces the pods in turn.
    loses_no_event(&hub, &mut members, || {
        hub.kubefan_command(&format!("install --image {image} -- --allow-writes")).spawn()
    });

    deletes_a_namespace(&hub);
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn the_image_serves_as_installed_and_as_an_agent_and_a_restart_loses_no_event() {
    in_own_network(|| install_serves_through_a_restart(Version::Current));
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn the_oldest_supported_hub_does_the_same() {
    in_own_network(|| install_serves_through_a_restart(Version::V1_24));
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn the_history_on_a_volume_claim_outlasts_its_pod() {
    in_own_network(|| {
        let registry = Registry::start();
        let image = registry.push();
        let [hub, east] = Cluster::start_all([ClusterConfig::new("hub").for_pods(), ClusterConfig::new("east")]);
        let _nodes = Nodes::start(&hub, &[east.port(), registry.port]);
        hub.kubefan(&format!("install --image {image} --history configmaps")).ok();
        join(&hub, "east", &east);
        wait_until_readable(&hub, "east");
        let path = config_maps("default");
        east.create(&path, &config_map("note", "of-the-first-pod"));
        let then = moment(&hub, &path);

        east.delete(&format!("{path}/note"));
        hub.kubefan("install --history-retention 1d").ok();
        assert_eq!(pods(&hub).len(), 1);
        eventually("the past", || fleet_at(&hub, then).get(&path).text().contains("of-the-first-pod"));
    });
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn the_charts_pods_serve_and_move_to_the_hosts_network_with_no_event_lost() {
    in_own_network(|| {
        let registry = Registry::start();
        let image = registry.push();
        let [hub, east] = Cluster::start_all([ClusterConfig::new("hub").for_pods(), ClusterConfig::new("east")]);
        let mut east = Member::new("east", Backend::Real(Box::new(east)));
        let _nodes = Nodes::start(&hub, &[east.client().port(), registry.port]);
        let helm = |values: &str| {
            let words =
                "upgrade --install kubefan deploy/chart -n kubefan-system --create-namespace --wait --timeout 2m";
            tool(Tool::Helm, &format!("{words} --set image={image} {values}")).env("KUBECONFIG", hub.kubeconfig())
        };

        let notes = helm("--set port=10250 --set networkPolicy.enabled=true").run().ok();
        hub.kubectl(notes.lines().find_map(|line| line.strip_prefix("  kubectl ")).unwrap()).ok();
        let policy = hub.get("/apis/networking.k8s.io/v1/namespaces/kubefan-system/networkpolicies/kubefan").ok();
        assert_eq!(policy["spec"]["ingress"], json!([{"ports": [{"protocol": "TCP", "port": 10250}]}]));
        assert_eq!(policy["spec"]["egress"], json!([{}]));
        assert_eq!(
            pods(&hub)[0]["metadata"]["labels"]["app.kubernetes.io/name"],
            policy["spec"]["podSelector"]["matchLabels"]["app.kubernetes.io/name"]
        );
        join(&hub, "east", east.client());
        wait_until_readable(&hub, "east");

        loses_no_event(&hub, std::slice::from_mut(&mut east), || helm("--set hostNetwork=true").spawn());
        assert!(pods(&hub).iter().all(|pod| pod["spec"]["hostNetwork"] == true));
    });
}
