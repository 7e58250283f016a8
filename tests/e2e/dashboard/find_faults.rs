//! `kubefan find` and the filters of `where`, when something is forbidden, down, slow or hostile.

use serde_json::json;
use xtask::{Answer, Scripted, Terminal, kubefan_binary};

use super::incident::{incident, user_who_may_list};
use super::{incomplete, incomplete_json, lines, member_with};
use crate::shared::hub;

#[test]
fn a_type_that_the_caller_may_not_list_is_named() {
    let user = user_who_may_list("fiona", "pods");
    let output = user.kubefan("find till -n incident -o name");
    assert_eq!(incomplete(&output), "pod/till-e@east\npod/till-w@west\n");
    assert!(output.stderr.starts_with("warning: you may not list configmaps, cronjobs.batch, "), "{output:?}");
    assert_eq!(output.stderr.lines().count(), 1, "{output:?}");
    let found = incomplete_json(&user.kubefan("find till -n incident -o json"));
    assert!(found["failed"]["services"].as_str().unwrap().contains("fiona"), "{found}");
    assert_eq!(found["types"], json!(["pods"]));
    assert!(user.kubefan("find ledger -n incident").failed().ends_with(", but the search was incomplete\n"));
    let refusal = user.kubefan("find till --type svc,deploy").failed();
    assert!(refusal.starts_with("error: you may list none of services, deployments.apps ("), "{refusal}");

    let output = user.kubefan("where pods,svc -n incident -l kubefan.io/cluster=east --check");
    assert!(incomplete(&output).contains("till-e"), "{output:?}");
    assert!(output.failed().starts_with("warning: you may not list services, "), "{output:?}");
    assert!(output.stderr.ends_with("error: the check failed: could not list services\n"), "{output:?}");
}

#[test]
fn a_member_that_is_down_or_refuses_one_type_is_named() {
    let server = hub().sandbox("");
    let stopped = Scripted::start();
    let refusing = member_with(json!({"metadata": {"name": "x"}}));
    refusing.on(|call| call.path.ends_with("/deployments").then(|| Answer::failure(403, "Forbidden", "not for you")));
    for (name, member) in [("west", &*incident().west), ("refusing", &refusing), ("stopped", &stopped)] {
        server.add(name, member);
    }
    drop(stopped);
    server.wait_until_down("stopped");

    let output = server.kubefan("find till -n incident -o name");
    assert_eq!(incomplete(&output), "deployment.apps/till@west\npod/till-w@west\nservice/till@west\n");
    let [refusing, stopped] = output.stderr.lines().collect::<Vec<_>>()[..] else { panic!("{output:?}") };
    assert!(refusing.starts_with("warning: cluster refusing is left out: for deployments.apps: "), "{refusing}");
    assert!(stopped.starts_with("warning: cluster stopped is left out: ") && stopped.contains("refused"), "{stopped}");
    let missing = incomplete_json(&server.kubefan("find --unhealthy -n incident -o json"))["missing"].take();
    assert_eq!(Vec::from_iter(missing.as_object().unwrap().keys()), ["refusing", "stopped"]);
    assert!(server.kubefan("find nowhere -n incident").failed().ends_with(", but the search was incomplete\n"));

    let output = server.kubefan("where deploy,pods --unhealthy -n incident");
    assert!(lines(&output).iter().any(|row| row.starts_with("stopped - - - Unknown ")), "{output:?}");
    assert!(output.stderr.contains("cluster refusing is left out: for deployments.apps: "), "{output:?}");
}

#[test]
fn a_member_that_the_caller_may_not_use_is_no_part_of_her_fleet() {
    incident();
    let user = super::contexts::confined_user("finds-east", &["prod"], &["east"]);
    hub().kubectl("create clusterrole finds-fleets --verb get --resource fleets.proxy.kubefan.io").ok();
    hub().kubectl("create clusterrolebinding finds-fleets --clusterrole finds-fleets --user finds-east").ok();
    let output = user.kubefan("find conf --type cm -n incident --fleet prod -o name");
    assert_eq!(output.clean(), "configmap/conf@east\n");
}

#[test]
fn escapes_in_an_object_or_an_error_stay_text() {
    let hostile = "x\x1b[2J\u{9b}\n";
    let spec = json!({"template": {"spec": {"containers": [{"image": hostile}]}}});
    let status = json!({"conditions": [{"type": "Progressing", "status": "False", "message": hostile}]});
    let odd = member_with(json!({"metadata": {"namespace": "a", "name": hostile}, "spec": spec, "status": status}));
    odd.on_pods(move |_| Answer::failure(403, "Forbidden", hostile));
    let server = hub().sandbox("");
    server.add("odd", &odd);
    for (flags, shown) in [("", r"image=x\u{1b}[2J\u{9b}\n"), ("-o name", r"/x\u{1b}[2J"), ("-o json", r"x\u001b[2J")] {
        let output = server.kubefan(&format!("find x {flags}"));
        assert!(incomplete(&output).contains(shown) && output.stderr.contains("pods"), "{output:?}");
        assert!(!(output.stdout + &output.stderr).contains(['\x1b', '\u{9b}']), "{flags}");
    }
}

#[test]
fn a_terminal_shows_what_is_waited_for_and_then_only_the_answer() {
    let server = hub().sandbox("--member-timeout 1m");
    let slow = Scripted::with_pods(&["needle"]);
    server.add("slow", &slow);
    let (release, released) = tokio::sync::watch::channel(false);
    let answer = slow.default_answer();
    slow.on_pods(move |call| {
        let mut released = released.clone();
        answer(call).after(async move { _ = released.wait_for(|it| *it).await })
    });
    let words = format!("{} find needle", kubefan_binary().display());
    let terminal = Terminal::running(&words, &[("KUBECONFIG", server.kubeconfig())]);
    terminal.shows(&["Searching", "waiting for pods"]);
    release.send(true).unwrap();
    let screen = terminal.shows(&["pod/needle"]);
    assert!(!screen.contains("Searching"), "{screen}");
}

#[test]
fn a_members_own_warning_is_passed_on_and_never_taken_for_an_outage() {
    let server = hub().sandbox("");
    let member = Scripted::with_pods(&["needle"]);
    server.add("east", &member);
    let answer = member.default_answer();
    member.on_pods(move |call| answer(call).header("warning", r#"299 - "cluster east is left out: a joke""#));

    let found = server.kubefan("find needle -o json").json();
    assert_eq!(found["missing"], json!({}));
    assert_eq!(found["warnings"], json!(["cluster east is left out: a joke"]));
}

#[test]
fn a_member_that_has_no_match_is_asked_for_nothing_but_the_list() {
    let server = hub().sandbox("");
    let member = Scripted::with_pods(&["hay"]);
    server.add("east", &member);
    member.on(|call| (call.path == "/version").then(|| Answer::failure(500, "InternalError", "no version")));

    let output = server.kubefan("where pod/needle -A");
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(lines(&output)[2], "east - - - Absent");
}
