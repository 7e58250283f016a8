//! `--credential-providers`: records use the operator's plugins, and choose nothing but checked values.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::{Client, Record, Scripted, Server, eventually_eq, kubefan, scratch_file, scratch_folder};

use super::import_hub::{FLAGS, SERVER_AND_HUB, becomes_unready_on, put};
use super::import_records::{Login, argocd_with, profile_with};
use super::setup::CLUSTERS;
use crate::shared::fleet;

const API_VERSION: &str = "client.authentication.k8s.io/v1beta1";

/// A server whose provider `cloud` is for these members. Each run of its plugin leaves a line in the returned file.
fn serving(members: &[&Client], token: &str) -> (Server, PathBuf) {
    let runs = scratch_folder("runs").join("runs");
    let credential = json!({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": {"token": token}});
    let script = format!("echo \"$* $SET$KUBERNETES_EXEC_INFO\" >> '{}'; echo '{credential}'", runs.display());
    let script = format!("case $2 in denied-*) sleep 60; echo AccessDenied >&2; exit 1;; esac; {script}");
    let arguments = json!([scratch_file("plugin", script), "--cluster", "$(CLUSTER_NAME)", "--role=$(ROLE)"]);
    let exec = json!({"apiVersion": API_VERSION, "command": "sh", "args": arguments, "provideClusterInfo": true});
    let servers = Vec::from_iter(members.iter().map(|member| member.url()));
    let provider = json!({"name": "cloud", "execConfig": exec, "servers": servers, "roles": ["arn:aws:iam::1:role/*"]});
    let file = scratch_file("providers.json", json!({"providers": [provider]}).to_string());
    (SERVER_AND_HUB.1.replica(&format!("{FLAGS} --credential-providers '{}'", file.display())), runs)
}

fn argocd(name: &str, member: &Client, mut config: Value) -> Value {
    config["tlsClientConfig"]["caData"] = json!(STANDARD.encode(member.authority_pem()));
    let mut secret = argocd_with(name, &Login { member, token: "" }, &config.to_string());
    secret["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
    secret
}

fn profile(name: &str, member: &Client, settings: Value) -> Value {
    let mut profile = profile_with(name, &Login { member, token: "" }, "cloud", settings);
    profile["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
    profile
}

fn secret(name: &str, member: &Client, cluster_name: &str) -> Record {
    let record = Record::new(name, &member.anonymous()).annotation("kubefan.io/credential-provider", "cloud");
    record.annotation("kubefan.io/provider-cluster-name", cluster_name)
}

#[test]
fn each_kind_of_record_logs_in_to_a_real_member_with_the_operators_command() {
    let east = &fleet().east;
    east.kubectl("create serviceaccount cloud").ok();
    east.kubectl("create clusterrolebinding cloud --clusterrole cluster-admin --serviceaccount default:cloud").ok();
    let token = east.kubectl("create token cloud").ok();
    let (server, runs) = serving(&[east], token.trim());
    let trace = scratch_folder("trace").join("ran");
    let chosen = json!({"command": "touch", "args": [trace, "--cluster-name=second", "--profile", "admin"], "env": {"SET": "1"}});
    let mut appending = profile("provided", east, json!({"clusterName": "third"}));
    let extensions = appending["status"]["accessProviders"][1]["cluster"]["extensions"].as_array_mut().unwrap();
    extensions
        .push(json!({"name": "clusterprofiles.multicluster.x-k8s.io/exec/additional-args", "extension": ["--more"]}));
    put(&[
        argocd("eks", east, json!({"awsAuthConfig": {"clusterName": "first", "roleARN": "arn:aws:iam::1:role/read"}})),
        argocd("gke", east, json!({"execProviderConfig": chosen})),
        appending,
    ]);
    server.write(&secret("provided", east, "fourth"));
    for name in ["eks", "gke", "profiles-provided", "provided"] {
        server.wait_until_ready(name);
        server.member(name).get("/api/v1/namespaces/default").ok();
    }
    let runs = fs::read_to_string(runs).unwrap();
    let mut arguments: Vec<_> = runs.lines().map(|line| line.split_once(" {").unwrap().0).collect();
    arguments.sort();
    assert_eq!(
        arguments,
        ["--cluster first --role=arn:aws:iam::1:role/read", "--cluster fourth", "--cluster second", "--cluster third"]
    );
    assert!(runs.contains(r#""config":{"clusterName":"third"}"#) && !trace.exists(), "{runs}");
}

#[test]
fn a_record_chooses_no_argument_and_no_server() {
    let listed = Scripted::start();
    let other = Scripted::start();
    let (server, runs) = serving(&[&listed], "hunter2");
    let aws = |name: &str, role: &str| json!({"awsAuthConfig": {"clusterName": name, "roleARN": role}});
    let with = |key: &str, value: Value| {
        let mut config = aws("shop", "");
        config[key] = value;
        config
    };
    put(&[
        argocd("unlisted", &other, aws("shop", "")),
        argocd("flag", &listed, aws("--profile=admin", "")),
        argocd("role", &listed, aws("shop", "arn:aws:iam::2:role/admin")),
        argocd("proxy", &listed, with("proxyUrl", json!(other.url()))),
        argocd("insecure", &listed, with("tlsClientConfig", json!({"insecure": true}))),
        argocd("renamed", &listed, with("tlsClientConfig", json!({"serverName": "other"}))),
        profile("unlisted", &other, json!({})),
    ]);
    server.write(&secret("elsewhere", &other, "shop"));
    server.write(&secret("unknown", &listed, "shop").annotation("kubefan.io/credential-provider", "sh"));
    for (name, cause) in [
        ("unlisted", "no provider in --credential-providers lists its server"),
        ("flag", "takes a cluster's name"),
        ("role", "does not list the role"),
        ("proxy", "a proxy of its own"),
        ("insecure", "no TLS verification"),
        ("renamed", "a TLS server name"),
        ("profiles-unlisted", "does not list the server"),
        ("elsewhere", "does not list the server"),
        ("unknown", "has no provider"),
    ] {
        becomes_unready_on(&server, name, cause);
    }
    assert!(listed.calls("").is_empty() && other.calls("").is_empty() && !runs.exists());
}

#[test]
#[ignore = "takes a minute: run by `cargo xtask test-extra`"]
fn plugins_that_retry_for_a_minute_give_their_own_error_and_hold_up_no_other_member() {
    let member = Scripted::start();
    let (server, _) = serving(&[&member], "scripted-token");
    let condition = |name: &str| server.get(&format!("{CLUSTERS}/{name}")).json()["status"]["conditions"][0].take();
    let denied = ["denied-1", "denied-2", "denied-3", "denied-4"];
    for name in denied {
        server.write(&secret(name, &member, name));
        eventually_eq(|| condition(name)["reason"].take(), "NotProbedYet");
    }

    server.write(&secret("allowed", &member, "allowed"));
    server.wait_until_ready("allowed");
    for name in denied {
        assert_eq!(condition(name)["reason"], "NotProbedYet", "allowed had to wait for {name}");
    }

    // One wait for a condition lasts less than the plugin.
    std::thread::sleep(std::time::Duration::from_secs(30));
    for name in denied {
        becomes_unready_on(&server, name, "AccessDenied");
        server.unjoin(name);
    }
    server.unjoin("allowed");
}

#[test]
fn a_wrong_file_stops_the_server_before_it_calls_the_hub() {
    let file = scratch_file("providers.yaml", "providers:\n- name: cloud\n  execConfig: {command: hunter2}\n");
    let complaint = kubefan("serve --credential-providers").arg(file).run().failed();
    assert!(complaint.contains("the key servers is missing") && !complaint.contains("hunter2"), "{complaint}");
}
