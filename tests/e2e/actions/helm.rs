//! Helm on the fleet view, where two members may have releases of one name.

use xtask::programs::Tool;
use xtask::{Command, scratch_file, scratch_folder};

use super::setup::{members, server};

#[test]
fn helm_is_told_to_ask_one_cluster_when_two_have_a_release_of_one_name() {
    let contexts = scratch_file("contexts", server().kubefan("kubeconfig").clean());
    let chart = scratch_folder("chart");
    std::fs::write(chart.join("Chart.yaml"), "apiVersion: v2\nname: shop\nversion: 1.2.3\n").unwrap();
    let helm = Tool::Helm.path().unwrap();
    let install = |member: usize, release: &str| {
        let words = format!("install {release} -n releases --create-namespace");
        members()[member].command(&helm).words(&words).arg(&chart).run().ok();
    };
    let run = |words: &str| Command::new(&helm).env("KUBECONFIG", &contexts).words(words).run();

    install(0, "store");
    install(1, "till");
    assert_eq!(run("list -A -q --kube-context fleet").lines(), ["store", "till"]);

    install(1, "store");
    for words in ["list -A", "list -n releases", "history store -n releases", "get values store -n releases"] {
        let refusal = run(&format!("{words} --kube-context fleet")).failed();
        assert!(refusal.contains("\"store\" in namespace \"releases\" exists in east and in west"), "{refusal}");
        let advised = refusal.split('`').nth(1).unwrap().strip_prefix("helm ").unwrap();
        assert!(run(advised).ok().contains("store"), "{advised}");
    }
    assert!(run("status till -n releases --kube-context fleet").ok().contains("deployed"));
    assert_eq!(server().fleet().get("/api/v1/namespaces/releases/secrets?labelSelector=owner=helm").names().len(), 3);

    // Helm updates its record with client-go's typed client, in protobuf.
    run("uninstall store --keep-history -n releases@west --kube-context fleet").ok();
    let record =
        |member: usize| members()[member].get("/api/v1/namespaces/releases/secrets/sh.helm.release.v1.store.v1");
    let statuses = [0, 1].map(|member| record(member).ok()["metadata"]["labels"]["status"].take());
    assert_eq!(statuses, ["deployed", "uninstalled"]);
    assert!(!record(1).text().contains("kubefan.io"), "{}", record(1).text());
}
