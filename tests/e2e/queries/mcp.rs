//! `kubefan mcp`, called by the official TypeScript client.

use serde_json::{Value, json};
use xtask::{Client, Cluster, Kubelet, Scripted, kubefan_binary, programs};

use super::reports::populate;
use crate::fleet_view::setup::{assert_mentions, assert_omits, create_pods, entries, serving, text};
use crate::history::setup::{config_map, config_maps, moment, shared_recorder};
use crate::shared::fleet;

/// The Secret's value, plain and in base64.
const PASSWORD: [&str; 2] = ["correct-horse", "Y29ycmVjdC1ob3JzZQ"];

/// Returns the text of each result. That of an error begins with `error: `.
fn call<const N: usize>(client: &Client, flags: &[&str], calls: [(&str, Value); N]) -> [String; N] {
    let binary = kubefan_binary();
    let command = [&[binary.to_str().unwrap(), "mcp"], flags].concat();
    let node = client.command("node").words("--input-type=module --eval").arg(include_str!("mcp.mjs"));
    let node = node.folder(programs::mcp_client().unwrap()).env("COMMAND", json!(command).to_string());
    let output = node.env("CALLS", json!(calls[..]).to_string()).run();
    assert_omits(&output.stdout, &PASSWORD);

    let printed = output.json();
    let tools: Vec<_> = entries(&printed["tools"])
        .iter()
        .map(|tool| (text(&tool["name"]), &tool["annotations"]["readOnlyHint"]))
        .collect();
    assert_eq!(
        tools,
        ["changes", "clusters", "find", "get", "logs", "query", "where"].map(|name| (name, &json!(true)))
    );
    std::array::from_fn(|index| {
        let result = &printed["results"][index];
        format!("{}{}", if result["isError"] == true { "error: " } else { "" }, text(&result["text"]))
    })
}

fn every_tool() -> [(&'static str, Value); 6] {
    [
        ("clusters", json!({})),
        ("find", json!({"text": "restore"})),
        ("query", json!({"types": "pods", "query": "countBy=metadata.labels.team,sum=requests.cpu,top=1"})),
        ("where", json!({"target": "deployment/web", "namespace": "shop"})),
        ("get", json!({"type": "secret", "name": "db@east", "namespace": "shop"})),
        ("logs", json!({"pod": "talker@east", "namespace": "logs", "lines": 2})),
    ]
}

#[test]
#[ignore = "needs Node.js: run by `cargo xtask test-extra`"]
fn the_official_client_calls_every_tool_also_with_a_member_down() {
    let east = Cluster::start("east");
    populate(&east, "shop", 0);
    create_pods(&east, "logs", ["talker"]);
    let kubelet = Kubelet::start(&east, "node");
    kubelet.run_pods("logs");
    kubelet.write_log("talker", false, "one\ntwo\nthree\x1b[2J\n");
    let west = Scripted::start();
    let server = serving(&[("west", &west)]);
    server.join(&east, "--with-secrets");

    let whole = call(&server, &[], every_tool());
    let [clusters, found, summed, located, secret, log] = &whole;
    assert!(clusters.starts_with("NAME\tREADY\tVERSION\tLABELS\neast\ttrue\tv1."), "{clusters}");
    assert_mentions(found, &["east\tshop\tpod/db-0\timage=ghcr.io/acme/restore:2"]);
    assert_eq!(summed, "metadata.labels.team\tCOUNT\trequests.cpu\ndata\t2\t1500m");
    assert_mentions(located, &["deployment.apps/web in namespace shop", "Absent"]);
    assert_mentions(secret, &["# In cluster east\n# Healthy", "password: \"(hidden)\"", "original: \"(hidden)\""]);
    assert_eq!(log, "two\nthree\\u{1b}[2J\n[Left out: 1 or more earlier lines. `lines` says how many to read.]");

    check_secrets(&server);
    check_limit(&server, &west);
    let [local] = call(&east, &["--local"], [every_tool()[2].clone()]);
    assert_eq!(&local, summed);

    drop(west);
    server.wait_until_down("west");
    let partial = call(&server, &[], every_tool());
    for answer in &partial[..4] {
        assert!(answer.starts_with("INCOMPLETE. Missing clusters (1): west\ncluster west is left out: "), "{answer}");
    }
    assert!(partial[2].ends_with(summed) && partial[4..] == whole[4..], "{partial:?}");
    let get = |name: &str| ("get", json!({"type": "pod", "name": name, "namespace": "shop"}));
    let [lost, in_doubt] = call(&server, &[], [get("a@west"), get("db-0")]);
    assert!(lost.starts_with("error: cluster west"), "{lost}");
    assert_mentions(&in_doubt, &["error: ", "west"]);
}

#[test]
#[ignore = "needs Node.js: run by `cargo xtask test-extra`"]
fn the_official_client_reads_changes_and_the_past() {
    let server = shared_recorder();
    let path = config_maps("asked");
    fleet().east.create_namespace("asked");
    fleet().east.create(&path, &config_map("settings", "old"));
    let then = moment(server, &path);
    fleet().east.patch(&format!("{path}/settings"), &json!({"data": {"key": "new"}}));
    moment(server, &path);

    let [changed, from_the_start, before] = call(
        server,
        &[],
        [
            ("changes", json!({"namespace": "asked", "since": then, "diff": true})),
            ("changes", json!({"target": "cm/settings", "namespace": "asked", "since": "30d"})),
            ("query", json!({"types": "cm", "namespace": "asked", "query": format!("at={then},select=data.key")})),
        ],
    );
    assert!(changed.starts_with("TIME "), "{changed}");
    assert_mentions(&changed, &["configmap/settings   Changed", "-  key: old", "+  key: new"]);
    assert!(from_the_start.starts_with("INCOMPLETE. A part of the period is not on record for: east, west"));
    assert_mentions(&before, &["this is the past", "old"]);
}

fn check_secrets(server: &Client) {
    let query = |types: &str, query: &str| ("query", json!({"types": types, "query": query, "namespace": "shop"}));
    let refused = [
        query("secrets", "select=data.password"),
        query("secrets", "countBy=..password"),
        query("secrets", "select=metadata.annotations"),
        query("secrets", "select=name|metadata"),
        query("Secret", "data.password=~^Y"),
        query("secrets.v1.", "data.password=abc"),
        query("secrets", "sortBy=.*"),
        query("*", "select=.*"),
    ];
    call(server, &[], refused).iter().for_each(|answer| assert_mentions(answer, &["could read a Secret's values"]));

    let [listed, misspelt] =
        call(server, &[], [query("secrets", "select=type,select=DATA"), ("find", json!({"txt": "a"}))]);
    assert!(listed.ends_with("CLUSTER\tNAMESPACE\tNAME\ttype\tDATA\neast\tshop\tdb\tOpaque\t1"), "{listed}");
    assert_mentions(&misspelt, &["error: ", "unknown field `txt`"]);
}

fn check_limit(server: &Client, west: &Scripted) {
    for number in 0..5000 {
        west.put("pods", json!({"metadata": {"namespace": "many", "name": format!("pod-{number:04}")}}));
    }
    let list = || [("query", json!({"types": "pods", "namespace": "many"}))];
    for (flags, limit) in [(&[][..], 25_000), (&["--max-characters", "3000"], 3000)] {
        let [answer] = call(server, flags, list());
        let (shown, advice) = answer.rsplit_once('\n').unwrap();
        assert!((limit - 600..=limit).contains(&answer.chars().count()), "{}", answer.len());
        let left_out = 5000 - shown.matches("pod-").count();
        assert!(advice.starts_with(&format!("[Left out: {left_out} later lines. Add terms")), "{advice}");
    }
}
