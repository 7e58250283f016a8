//! `find`, `where` and `capacity` exit with 3 if their answer is incomplete.

use serde_json::json;
use xtask::{Answer, Output, Scripted, Server, eventually_eq, kubefan, scratch_file};

use super::incident::incident;
use super::{copies, incomplete, incomplete_json, kubeconfig, member_with};
use crate::shared::hub;

/// east is healthy, and west has a broken `ledger`.
fn with_third_member(third: &Scripted) -> Server {
    let server = hub().sandbox("");
    server.add("east", &incident().east);
    server.add("third", third);
    server.add("west", &incident().west);
    server
}

#[track_caller]
fn assert_statuses(run: impl Fn(&str) -> Output, wanted: &[(&str, i32)]) {
    for (words, status) in wanted {
        let output = run(words);
        assert_eq!(output.status.code(), Some(*status), "{output:?}");
    }
}

#[test]
fn with_a_member_down_what_was_found_is_printed_and_only_an_unhealthy_copy_is_a_verdict() {
    let third = Scripted::start();
    let server = with_third_member(&third);
    drop(third);
    server.wait_until_down("third");
    let run = |words: &str| server.kubefan(&format!("{words} -n incident"));

    assert_eq!(incomplete(&run("find ledger --unhealthy -o name")), "statefulset.apps/ledger@west\n");
    let located = incomplete_json(&run("where deploy/till -o json"));
    assert_eq!(copies(&located), ["east Healthy", "third Unknown", "west Healthy"]);
    for object in ["deploy/nowhere", "ns/nowhere", "role/~a,b=c"] {
        let unfound = incomplete_json(&run(&format!("where {object} -o json")));
        assert_eq!(copies(&unfound), ["east Absent", "third Unknown", "west Absent"], "{object}");
    }

    assert_statuses(
        run,
        &[
            ("find nowhere --type deploy", 3),
            ("find --unhealthy --type svc", 3),
            ("where deploy --unhealthy", 3),
            ("where ns/incident", 3),
            ("where deploy/till cm/nowhere", 3),
            ("where deploy/till@third", 3),
            ("where deploy/till --check", 3),
            ("where deploy/nowhere --check", 3),
            ("where sts/ledger --check", 1),
            ("where deploy/till@east --check", 0),
            ("where deploy/nowhere -l kubefan.io/cluster!=third", 1),
            ("find till --field-selector CLUSTER=~st$", 0),
            ("find nowhere --field-selector CLUSTER=east", 1),
        ],
    );
}

#[test]
fn a_member_that_only_refuses_the_caller_leaves_the_answer_complete_but_fails_a_check() {
    let third = member_with(json!({"metadata": {"name": "x"}}));
    third.on(|call| call.path.ends_with("/deployments").then(|| Answer::failure(403, "Forbidden", "not for you")));
    let server = with_third_member(&third);
    let run = |words: &str| server.kubefan(&format!("{words} -n incident"));

    let found = run("find till --type deploy -o json").json();
    assert!(found["missing"]["third"].as_str().unwrap().contains("not for you"), "{found}");
    assert!(run("find nowhere --type deploy").failed().ends_with(", among what you may read\n"));
    assert_statuses(
        run,
        &[("where deploy/till", 0), ("find nowhere --type deploy", 1), ("where deploy/till --check", 1)],
    );
}

#[test]
fn a_member_that_fails_one_type_costs_that_type_and_on_a_strict_fleet_the_whole_answer() {
    let third = Scripted::start();
    third.on_pods(|_| Answer::failure(500, "InternalError", "no pods today"));
    let server = with_third_member(&third);
    let fleets = json!({"metadata": {"name": "kubefan-fleets"}, "data": {"whole": "{selector: '', strict: true}"}});
    hub().create(&format!("/api/v1/namespaces/{}/configmaps", server.namespace()), &fleets);
    eventually_eq(|| server.named_fleet("whole").get("/api").status, 200);
    let find = |flags: &str| server.kubefan(&format!("find till --type deploy,pods -n incident -o name {flags}"));

    assert_eq!(incomplete(&find("")).lines().count(), 4);
    let strict = find("--fleet whole");
    assert!(incomplete(&strict).is_empty() && strict.stderr.contains("no pods today"), "{strict:?}");
}

#[test]
fn a_local_context_that_is_down_makes_the_answer_incomplete() {
    let stopped = Scripted::start();
    let file = scratch_file("config", kubeconfig(&[("east", &incident().east), ("stopped", &stopped)]).to_string());
    drop(stopped);
    let run = |words: &str| kubefan(&format!("{words} --local")).env("KUBECONFIG", &file).run();

    assert_eq!(incomplete(&run("find ledger -n incident -o name")), "statefulset.apps/ledger@east\n");
    assert_statuses(run, &[("where deploy/till -n incident --check", 3), ("capacity", 3)]);
}
