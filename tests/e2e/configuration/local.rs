//! `kubefan local`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xtask::{Client, Command, Signal, eventually_eq, free_port, kubefan, scratch_file, scratch_folder};

use super::setup::{LIST, PODS, client_of, fleet, kubeconfig, kubectl, local_kubectl};
use crate::shared::Fleet;

fn three_contexts() -> Value {
    let Fleet { east, west, north, .. } = fleet();
    kubeconfig(&[("east", east), ("north", north), ("west", west)])
}

fn saved(config: &Value) -> PathBuf {
    scratch_file("config", config.to_string())
}

fn our_pods(file: &Path) -> (Vec<String>, String) {
    let output = local_kubectl("", "get pods -A").env("KUBECONFIG", file).run();
    let ours = output.rows().into_iter().filter(|row| row[0] == "trust");
    (ours.map(|row| format!("{} {}", row[1], row[row.len() - 1])).collect(), output.stderr)
}

#[test]
fn every_contexts_pods_are_listed_and_those_that_fail_are_named() {
    let expected = ["in-east@east east", "in-north@north north", "in-west@west west"].map(String::from).to_vec();
    assert_eq!(our_pods(&saved(&three_contexts())), (expected.clone(), String::new()));

    let Fleet { east, west, north, .. } = fleet();
    let dead = Client::new(free_port(), east.authority_pem());
    let mut config = kubeconfig(&[("dead", &dead), ("east", east), ("north", north), ("west", west)]);
    let dangling = json!({"name": "dangling", "context": {"cluster": "deleted", "user": "east"}});
    config["contexts"].as_array_mut().unwrap().push(dangling);
    let file = saved(&config);
    let (pods, warnings) = our_pods(&file);
    assert_eq!(pods, expected);
    for (name, cause) in [("dead", "connection refused"), ("dangling", "\"deleted\" is not defined")] {
        assert!(warnings.lines().any(|line| line.contains(name) && line.contains(cause)), "{warnings}");
    }
    assert_eq!(fs::read_to_string(file).unwrap(), config.to_string());
}

#[test]
fn contexts_are_narrowed_by_glob_and_keep_their_namespace() {
    let mut config = three_contexts();
    config["contexts"][0]["context"]["namespace"] = json!("trust");
    let run = |flags| local_kubectl(flags, "get pods -o name").env("KUBECONFIG", saved(&config)).run();
    assert_eq!(run("--contexts *st").lines(), ["pod/in-east@east", "pod/in-west@west"]);
    assert!(run("--contexts south*").failed().contains("no context matches \"south*\""));
}

#[test]
fn contexts_that_make_one_name_are_reported_and_not_mixed() {
    let file = saved(&kubeconfig(&[("Shop", &fleet().east), ("shop", &fleet().west), ("north", &fleet().north)]));
    let output = local_kubectl("", LIST).env("KUBECONFIG", file).run();
    assert_eq!(output.lines(), ["pod/in-north@north", "pod/in-west@shop", "pod/in-east@shop-d00aae6b"]);
    assert!(output.stderr.contains("the context \"Shop\" is called shop-d00aae6b"), "{}", output.stderr);
}

#[test]
fn the_command_gets_our_signals_and_we_exit_with_its_status() {
    let file = saved(&kubeconfig(&[("east", &fleet().east)]));
    let local = |words: &str| kubefan(&format!("local -- {words}")).env("KUBECONFIG", &file);
    let exited = local("sh -c 'test -s $KUBECONFIG && echo $KUBECONFIG; exit 7'").run();
    assert_eq!(exited.status.code(), Some(7));
    assert!(exited.stdout.contains("kubefan-") && !Path::new(exited.stdout.trim()).exists(), "{exited:?}");
    assert_eq!(local("no-such-program").run().status.code(), Some(127));

    let waiting = local("sh -c 'echo started; exec sleep 100'").spawn();
    waiting.wait_for_output("started");
    waiting.signal(Signal::TERM);
    assert_eq!(waiting.wait().status.code(), Some(128 + 15));
}

#[test]
fn the_server_needs_its_token_and_follows_the_kubeconfig() {
    let (own, written) = (saved(&three_contexts()), scratch_folder("written").join("fleet"));
    let local = kubefan("local --write-kubeconfig").arg(&written).env("KUBECONFIG", &own).spawn();
    local.wait_for_output(&format!("kubectl --kubeconfig {} get pods -A", written.display()));
    assert!(
        local.stdout().lines().any(|line| line.split_whitespace().take(2).eq(["north", "yes"])),
        "{}",
        local.stdout()
    );
    assert_eq!(written.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let with_written = |words| Command::new(kubectl()).words(words).env("KUBECONFIG", &written).run();
    assert_eq!(with_written("--context fleet@west get pods -n trust -o name").lines(), ["pod/in-west"]);
    let client = client_of(&written).fleet();
    client.anonymous().get(PODS).refused(401);
    client.with_token("alice").get(PODS).refused(401);
    with_written("--context fleet@east delete pod -n trust in-east --dry-run=server").failed();

    fs::write(&own, "clusters: [").unwrap();
    local.wait_for_output("the members stay as they were");
    assert_eq!(client.get(PODS).names().len(), 3);
    fs::write(&own, kubeconfig(&[("east", &fleet().east), ("new", &fleet().north)]).to_string()).unwrap();
    eventually_eq(|| client.get(PODS).names(), ["in-east@east", "in-north@new"]);
    eventually_eq(|| with_written("config get-contexts -o name").lines(), ["fleet", "fleet@east", "fleet@new"]);
    local.signal(Signal::INT);
    local.wait().ok();
}

#[test]
fn the_users_own_files_are_never_written_over() {
    let (own, notes) = (saved(&three_contexts()), scratch_file("notes", "my: notes"));
    for target in [&own, &saved(&three_contexts()), &notes] {
        let before = fs::read(target).unwrap();
        let local = kubefan("local --write-kubeconfig").arg(target).words("-- true").env("KUBECONFIG", &own);
        assert!(local.run().failed().contains("which kubefan did not write"));
        assert_eq!(fs::read(target).unwrap(), before);
    }
    assert!(kubefan("local -- true").run().failed().contains("no kubeconfig with a context"));
}
