//! `install` and Helm on a hub that cannot reach its pods.

use xtask::programs::Tool;
use xtask::{Cluster, ClusterConfig, Firewall, Nodes, Signal, eventually_eq, in_own_network};

use super::setup::{Registry, deletes_a_namespace, pods, tool};

fn api_services(hub: &Cluster) -> String {
    hub.kubectl("get apiservices -l app.kubernetes.io/name=kubefan -o jsonpath={..conditions[*].status}").ok()
}

fn running_pods(hub: &Cluster) -> usize {
    pods(hub).iter().filter(|pod| pod["status"]["phase"] == "Running").count()
}

fn behind_a_firewall(test: impl FnOnce(&Cluster, &Firewall, &str)) {
    in_own_network(|| {
        let registry = Registry::start();
        let image = registry.push();
        let hub = ClusterConfig::new("hub").for_pods().start();
        let _nodes = Nodes::start(&hub, &[registry.port]);
        test(&hub, &Firewall::start(), &image);
    });
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn a_blocked_port_is_named_and_leaves_the_hub_unharmed_and_the_advised_port_works() {
    behind_a_firewall(|hub, firewall, image| {
        let install = &format!("install --image {image}");
        firewall.block_port(8443);
        let interrupted = hub.kubefan_command(install).spawn();
        interrupted.wait_for_output("Waiting for kubefan's pods");
        eventually_eq(|| running_pods(hub), 2);
        interrupted.signal(Signal::INT);
        assert!(interrupted.wait().failed().contains("interrupted"));
        assert_eq!(api_services(hub), "");

        let complaint = hub.kubefan(&format!("{install} --timeout 8s")).failed();
        println!("{complaint}");
        for part in ["did not reach them on port 8443", "Open TCP port 8443", "--port 10250"] {
            assert!(complaint.contains(part), "{complaint}");
        }
        assert_eq!(api_services(hub), "");
        deletes_a_namespace(hub);

        hub.kubefan(&format!("{install} --port 10250")).ok();
        // Only the new pods are left to have answered.
        assert_eq!(pods(hub).len(), 2);
        assert_eq!(api_services(hub), "True True");
    });
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn the_hosts_network_works_without_a_route_to_pods_and_an_upgrade_that_leaves_it_is_undone() {
    behind_a_firewall(|hub, firewall, image| {
        let install = &format!("install --image {image}");
        firewall.block_pod_addresses();
        hub.kubefan(&format!("{install} --host-network")).ok();
        assert_eq!(api_services(hub), "True True");

        // The timeout is also for a new pod to start.
        let complaint = hub.kubefan("install --host-network=false --timeout 30s").failed();
        println!("{complaint}");
        assert!(complaint.contains("pass --host-network") && complaint.contains("changes were undone"), "{complaint}");
        eventually_eq(|| pods(hub).iter().map(|pod| pod["spec"]["hostNetwork"] == true).collect::<Vec<_>>(), [true; 2]);
        eventually_eq(|| api_services(hub), "True True");
        deletes_a_namespace(hub);
    });
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn helm_registers_nothing_behind_a_firewall_keeps_the_old_pods_in_an_upgrade_and_goes_with_its_namespace() {
    behind_a_firewall(|hub, firewall, image| {
        let helm = |values: &str| {
            let words = format!("upgrade --install kubefan deploy/chart -n kubefan-system --create-namespace {values}");
            tool(Tool::Helm, &format!("{words} --set image={image}")).env("KUBECONFIG", hub.kubeconfig()).run()
        };
        firewall.block_port(8443);
        assert!(helm("--wait --timeout 15s").failed().contains("not ready"));
        eventually_eq(|| running_pods(hub), 2);
        assert_eq!(api_services(hub), "");
        deletes_a_namespace(hub);

        helm("--set port=10250 --wait").ok();
        eventually_eq(|| (pods(hub).len(), api_services(hub)), (2, "True True".to_owned()));

        assert!(helm("--set port=8443 --wait --timeout 15s").failed().contains("not ready"));
        eventually_eq(|| running_pods(hub), 3);
        hub.get("/apis/proxy.kubefan.io/v1alpha1/clusters").ok();

        hub.delete("/api/v1/namespaces/kubefan-system");
        eventually_eq(|| hub.get("/api/v1/namespaces/kubefan-system").status, 404);
        assert_eq!(api_services(hub), "");
    });
}
