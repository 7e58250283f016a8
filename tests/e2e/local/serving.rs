//! `kubefan local`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xtask::{Client, Command, Process, Signal, eventually_eq, free_port, kubefan, scratch_file, scratch_folder};

use crate::configuration::setup::{CLUSTERS, LIST, PODS, client_of, fleet, kubeconfig, kubectl, local_kubectl, token};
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

/// A running `kubefan local`, and a client of it.
fn serving(file: &Path) -> (Process, Client) {
    let written = scratch_folder("written").join("fleet");
    let local = kubefan("local --write-kubeconfig").arg(&written).env("KUBECONFIG", file).spawn();
    local.wait_for_output("Serving until");
    (local, client_of(&written))
}

#[test]
fn contexts_with_one_server_and_user_count_once_and_both_names_resolve() {
    let Fleet { east, west, .. } = fleet();
    let mut config = kubeconfig(&[("east", east), ("other", east), ("west", west)]);
    config["clusters"][1]["cluster"]["server"] = json!(format!("HTTPS://127.0.0.1:{}/", east.port()));
    config["contexts"][1]["context"]["namespace"] = json!("trust");
    let file = saved(&config);
    let (local, client) = serving(&file);
    assert!(local.stdout().contains("(alias of east)"), "{}", local.stdout());
    assert_eq!(client.get(&format!("{CLUSTERS}/other")).ok()["spec"]["aliasOf"], "east");

    let view = client.fleet();
    for (selector, wanted) in [
        ("", &["in-east@east", "in-west@west"][..]),
        ("kubefan.io/cluster%3Dother", &["in-east@other"]),
        ("kubefan.io/cluster+in+(east,other)", &["in-east@east"]),
        ("kubefan.io/cluster+in+(other,west)", &["in-east@other", "in-west@west"]),
        ("kubefan.io/cluster!%3Deast", &["in-west@west"]),
    ] {
        let path = format!("{PODS}?labelSelector={selector}");
        let mut paged = Vec::new();
        let mut next = String::new();
        while paged.is_empty() || !next.is_empty() {
            let page = view.get(&format!("{path}&limit=1&continue={next}"));
            paged.extend(page.names());
            next = page.ok()["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        }
        assert_eq!(paged, wanted, "{selector}");
        let mut watch = view.stream(&format!("{path}&watch=true"));
        assert_eq!(watch.changes(wanted.len()), wanted.iter().map(|it| format!("ADDED {it}")).collect::<Vec<_>>());
    }
    for name in ["in-east", "in-east@east", "in-east@other"] {
        assert_eq!(view.get(&format!("{PODS}/{name}")).ok()["metadata"]["name"], name);
    }
    assert_eq!(view.get("/api/v1/namespaces/trust@other/pods").names(), ["in-east@other"]);
    let own_context = local_kubectl("", "--context fleet@other get pods -o name").env("KUBECONFIG", &file);
    assert_eq!(own_context.run().lines(), ["pod/in-east"]);

    let mut watch = view.stream(&format!("{PODS}?watch=true"));
    watch.changes(2);
    fs::write(&file, kubeconfig(&[("other", east), ("west", west)]).to_string()).unwrap();
    assert_eq!(watch.change(), "ERROR 410");
    assert_eq!(view.get(PODS).names(), ["in-east@other", "in-west@west"]);
}

#[test]
fn two_users_of_one_server_show_its_objects_once() {
    let east = &fleet().east;
    let file = saved(&kubeconfig(&[("admin", east), ("robot", &east.with_token(&token(east)))]));
    assert_eq!(our_pods(&file).0, ["in-east@admin admin"]);
}

#[test]
fn a_context_with_the_wrong_authority_does_not_hide_its_working_duplicate() {
    let Fleet { east, west, .. } = fleet();
    let file = saved(&kubeconfig(&[("broken", &east.with_authority(west.authority_pem())), ("east", east)]));
    let (pods, warnings) = our_pods(&file);
    assert_eq!(pods, ["in-east@east east"]);
    assert!(warnings.contains("cluster broken is not ready") && !warnings.contains("left out"), "{warnings}");
}

#[test]
fn selectors_that_are_too_long_for_so_many_members_are_refused() {
    let east = &fleet().east;
    let names: Vec<_> = (0..100).map(|index| format!("m{index}")).collect();
    let dead = Client::new(free_port(), east.authority_pem());
    let users: Vec<_> = names.iter().map(|name| dead.with_token(name)).collect();
    let contexts: Vec<_> = names.iter().map(String::as_str).zip(&users).chain([("east", &**east)]).collect();
    let (_local, client) = serving(&saved(&kubeconfig(&contexts)));
    let list = |common_terms: usize, with_own_terms: usize| {
        let own = names[..with_own_terms].iter().map(|name| format!("a!%3Db@{name}"));
        let terms: Vec<_> = std::iter::repeat_n("!a".to_owned(), common_terms).chain(own).collect();
        client.fleet().get(&format!("{PODS}?strict=false&labelSelector={}", terms.join(",")))
    };
    for (common_terms, with_own_terms) in [(400, 100), (6000, 7)] {
        assert_eq!(list(common_terms, with_own_terms).names(), ["in-east@east"]);
    }
    assert!(list(500, 100).refused(400).contains("more than 128 KiB"));
    assert!(list(15_000, 0).refused(400).contains("more than 4096 KiB"));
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
    let own = saved(&three_contexts());
    let written = scratch_folder("written").join("fleet");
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
    let own = saved(&three_contexts());
    let notes = scratch_file("notes", "my: notes");
    for target in [&own, &saved(&three_contexts()), &notes] {
        let before = fs::read(target).unwrap();
        let local = kubefan("local --write-kubeconfig").arg(target).words("-- true").env("KUBECONFIG", &own);
        assert!(local.run().failed().contains("which kubefan did not write"));
        assert_eq!(fs::read(target).unwrap(), before);
    }
    assert!(kubefan("local -- true").run().failed().contains("no kubeconfig with a context"));
}
