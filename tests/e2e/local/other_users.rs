//! Contexts that reach one cluster as different users.

use std::path::{Path, PathBuf};

use xtask::{Client, Cluster, ClusterConfig, Kubelet, Output, kubefan, scratch_file};

use crate::actions::setup::members;
use crate::configuration::setup::{kubeconfig, local_kubectl};
use crate::writable::{grant, rule};

fn saved(contexts: &[(&str, &Client)]) -> PathBuf {
    scratch_file("config", kubeconfig(contexts).to_string())
}

fn kubectl(file: &Path, words: &str) -> Output {
    local_kubectl("", words).env("KUBECONFIG", file).run()
}

/// Makes a namespace with a running pod `web`, and a node of the namespace's name.
fn populate(west: &Cluster, namespace: &str) -> Kubelet {
    west.create_namespace(namespace);
    west.kubectl(&format!("run web -n {namespace} --image web")).ok();
    let kubelet = Kubelet::start(west, namespace);
    kubelet.run_pods(namespace);
    kubelet
}

#[test]
fn a_cluster_with_two_users_counts_once_in_lists_and_in_capacity() {
    let west = members()[1];
    let _kubelet = populate(west, "two-users");
    grant(west, "auditor", None, &[rule("get,list,watch", "pods,nodes,namespaces", "")]);
    let file = saved(&[("a", &west.user("auditor")), ("b", west)]);
    assert_eq!(kubectl(&file, "get pods -n two-users -o name").clean(), "pod/web@a\n");
    assert_eq!(kubectl(&file, "get pods -n two-users@b -o name").clean(), "pod/web@b\n");

    let capacity = kubefan("capacity --local").env("KUBECONFIG", &file).run();
    let clusters: Vec<_> = capacity.rows().into_iter().map(|row| row[0].clone()).collect();
    assert!(clusters.contains(&"a".to_owned()) && !clusters.contains(&"b".to_owned()), "{capacity:?}");
}

#[test]
fn what_only_the_second_user_may_read_is_shown_and_nothing_is_written_as_that_user() {
    // These users may not read kube-system, so only a response header shows that they have one cluster.
    let west = &ClusterConfig::new("west").flags("--enable-priority-and-fairness=true").start();
    let _kubelet = populate(west, "second-user");
    grant(west, "tenant", Some("second-user"), &[rule("get,list,watch,delete", "pods,pods/log", "")]);
    let file = saved(&[("a", &west.user("stranger")), ("b", &west.user("tenant"))]);
    let with_admin = saved(&[("admin", west), ("b", &west.user("tenant"))]);
    assert_eq!(kubectl(&with_admin, "get pods -n second-user -o name").clean(), "pod/web@admin\n");
    let run = |words: &str| kubectl(&file, &format!("-n second-user {words}"));
    assert_eq!(run("get pods -o name").clean(), "pod/web@a\n");
    assert_eq!(run("wait pod/web@a --for condition=Ready").clean(), "pod/web@a condition met\n");
    assert!(run("logs web@a").clean().contains("west says hello"));
    assert_eq!(run("auth can-i get pod/web@a").clean(), "yes\n");

    assert!(run("get configmaps").failed().contains("User \"stranger\" cannot list"));
    assert!(run("--context fleet@a get pods").failed().contains("User \"stranger\" cannot list"));
    let delete = local_kubectl("--allow-writes", "-n second-user delete pod web@a").env("KUBECONFIG", &file);
    assert!(delete.run().failed().contains("User \"stranger\" cannot delete"));
}
