//! Kubeconfigs in the forms that occur in practice. Each must lead kubectl and `kubefan local` to the same cluster.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use xtask::{Cluster, Command, Output, scratch_file, scratch_folder};

use super::forward_proxy;
use super::setup::{LIST, fleet, kubeconfig, kubectl, local_kubectl, token};
use crate::shared::Fleet;

/// A kubeconfig as kubectl writes it, with the one context `east`.
fn sample(member: &Cluster, token: &str) -> String {
    let server = member.url();
    let authority = STANDARD.encode(member.authority_pem());
    format!(
        "apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: {authority}
    server: {server}
  name: lab
contexts:
- context:
    cluster: lab
    user: me
  name: east
current-context: east
kind: Config
users:
- name: me
  user:
    token: {token}
"
    )
}

/// Runs kubectl, and then the same through `kubefan local`, in a folder other than the files'.
fn run_both(files: &[(&str, Vec<u8>)], listed: usize, variables: &[(&str, &str)]) -> (Output, Output) {
    let folder = scratch_folder("forms");
    files.iter().for_each(|(name, content)| fs::write(folder.join(name), content).unwrap());
    let list = files[..listed].iter().map(|(name, _)| folder.join(name)).chain([folder.join("absent")]);
    let list = std::env::join_paths(list).unwrap();
    let run = |command: Command| {
        variables.iter().fold(command.env("KUBECONFIG", &list), |command, (name, value)| command.env(name, value)).run()
    };
    (run(Command::new(kubectl()).words(LIST)), run(local_kubectl("", LIST)))
}

#[track_caller]
fn reach_east(form: &str, (direct, local): (Output, Output)) {
    assert_eq!(direct.stdout, "pod/in-east\n", "kubectl, {form}: {}", direct.stderr);
    assert_eq!((local.stdout.as_str(), local.stderr.as_str()), ("pod/in-east@east\n", ""), "{form}");
}

fn run_both_on_one_file(content: impl Into<Vec<u8>>) -> (Output, Output) {
    run_both(&[("config", content.into())], 1, &[])
}

#[test]
fn a_kubeconfig_reads_the_same_however_it_was_saved() {
    let east = &fleet().east;
    let token = token(east);
    let authority = STANDARD.encode(east.authority_pem());
    let plain = sample(east, &token);
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    let lines: Vec<_> = authority.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
    let json = format!("{:#}", kubeconfig(&[("east", east)]));
    let extras = "preferences: null\nextensions: null\nx-tool: {a: [1]}\n";
    let forms: [(&str, Vec<u8>); 9] = [
        ("JSON with tabs", json.replace("  ", "\t").into()),
        ("a BOM and CRLF", windows.clone().into()),
        ("UTF-16 from PowerShell", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big-endian UTF-16", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("wrapped base64", plain.replace(&authority, &format!("|\n      {}", lines.join("\n      "))).into()),
        (
            "nulls and unknown fields",
            (plain.replace("  user:\n", "  user:\n    as-groups: null\n    x: 1\n") + extras).into(),
        ),
        (
            "no header and no last newline",
            plain.replace("apiVersion: v1\n", "").replace("kind: Config\n", "").trim().into(),
        ),
        ("comments and a second document", format!("# mine\n---\n{plain}---\nclusters: []\n").into()),
        ("an anchor", plain.replace("  name: lab", "  name: &it lab").replace("cluster: lab", "cluster: *it").into()),
    ];
    for (form, content) in forms {
        reach_east(form, run_both_on_one_file(content));
    }
}

/// kubectl fails here, on the header that it builds. A token read from a Secret by a script often ends so.
#[test]
fn a_token_may_end_in_a_newline() {
    let east = &fleet().east;
    let (_, local) = run_both_on_one_file(sample(east, &format!("|\n      {}", token(east))));
    assert_eq!(local.clean(), "pod/in-east@east\n");
}

#[test]
fn the_first_file_of_a_list_wins_and_paths_are_relative_to_their_file() {
    let east = &fleet().east;
    let west = &fleet().west;
    let relative = sample(east, "TOKEN")
        .replace(&format!("-data: {}", STANDARD.encode(east.authority_pem())), ": ./ca.crt")
        .replace("token: TOKEN", "tokenFile: token");
    let (clusters_and_contexts, users) = relative.split_once("users:\n").unwrap();
    let files = [
        ("empty", String::new()),
        ("first", format!("{clusters_and_contexts}users: null\n")),
        ("second", format!("clusters: null\ncontexts: []\nusers:\n{users}")),
        ("last", sample(west, &token(west))),
        ("ca.crt", east.authority_pem().to_owned()),
        ("token", format!("{}\n", token(east))),
    ];
    reach_east("a list", run_both(&files.map(|(name, text)| (name, text.into_bytes())), 4, &[]));
}

#[test]
fn a_server_is_reached_through_any_proxy_and_under_any_path() {
    let east = &fleet().east;
    let proxy = forward_proxy::start(east.port());
    // Only the proxy knows this host, and the certificate is for another name.
    let hidden =
        sample(east, &token(east)).replace(&east.url(), "https://east.invalid\n    tls-server-name: localhost");
    for scheme in ["http", "socks5"] {
        let url = format!("{scheme}://{proxy}");
        reach_east(
            scheme,
            run_both_on_one_file(hidden.replace("    server:", &format!("    proxy-url: {url}\n    server:"))),
        );
        reach_east(&url, run_both(&[("config", hidden.clone().into())], 1, &[("HTTPS_PROXY", &url)]));
    }
    reach_east("a path", run_both_on_one_file(kubeconfig(&[("east", &fleet().hub.member("east"))]).to_string()));
}

#[test]
fn the_context_names_of_cloud_providers_become_members() {
    let Fleet { east, west, north, .. } = fleet();
    let config = kubeconfig(&[
        ("arn:aws:eks:eu-west-1:111122223333:cluster/shop", east),
        ("default/api-ocp-example-com:6443/kube:admin", north),
        ("gke_acme_europe-west1-b_shop", west),
    ]);
    let (direct, local) = run_both_on_one_file(config.to_string());
    assert_eq!(direct.lines(), ["pod/in-east"]);
    let expected = [
        "pod/in-east@arn-aws-eks-eu-west-1-111122223333-cluster-shop",
        "pod/in-north@default-api-ocp-example-com-6443-kube-admin",
        "pod/in-west@gke-acme-europe-west1-b-shop",
    ];
    assert_eq!(local.lines(), expected);
}

#[test]
fn a_file_that_kubectl_refuses_is_refused_with_its_line_and_no_secret() {
    let plain = sample(&fleet().east, "hunter2");
    let odd_length = "\u{feff}a: b".encode_utf16().flat_map(u16::to_le_bytes).chain([b'x']).collect();
    let cases: [(Vec<u8>, &str); 5] = [
        (plain.replace("token: hunter2", "token: hunter2: x").into(), "line 17"),
        (plain.replace("token: hunter2", "token: [hunter2]").into(), "line 17"),
        (plain.replace("    token", "\ttoken").into(), "line 17"),
        (format!("{plain}- name: me\n  user: {{}}\n").into(), "line 18"),
        (odd_length, "line 1"),
    ];
    for (content, line) in cases {
        let file = scratch_file("config", content);
        Command::new(kubectl()).words("config view").env("KUBECONFIG", &file).run().failed();
        let message = local_kubectl("", LIST).env("KUBECONFIG", &file).run().failed();
        assert!(message.contains(&format!("{}, {line}", file.display())) && !message.contains("hunter2"), "{message}");
    }
}
