//! A local server has a memory budget, whichever process runs it.

use serde_json::json;
use xtask::{Answer, Client, Process, Scripted, eventually, scratch_folder};

use super::user::User;
use crate::configuration::setup::client_of;

const PODS: &str = "/api/v1/namespaces/shop/pods";

/// Its list of pods never ends.
fn endless_member() -> Scripted {
    let member = Scripted::start();
    let pod = json!({"metadata": {"namespace": "shop", "name": "a"}, "data": "x".repeat(1_000_000)});
    member.on_pods(move |_| {
        let items = futures::stream::repeat(format!("{pod},"));
        Answer::bytes(200, "application/json", r#"{"metadata":{"resourceVersion":"1"},"items":["#).then(items)
    });
    member
}

fn serving(user: &User, flags: &str) -> (Process, Client) {
    let written = scratch_folder("written").join("fleet");
    let local = user.shell(&format!("exec kubefan local {flags} --write-kubeconfig {}", written.display())).spawn();
    local.wait_for_output("Serving until");
    (local, client_of(&written))
}

fn metric(server: &Client, name: &str) -> usize {
    let metrics = server.get("/metrics").text();
    metrics.lines().find_map(|line| line.strip_prefix(&format!("kubefan_{name} "))).unwrap().parse().unwrap()
}

#[test]
fn the_default_budget_is_256_mebibytes_and_what_the_cache_may_take() {
    let member = Scripted::start();
    let user = User::with_contexts(&[("east", &member)]);
    for (flags, mebibytes) in [("", 256), ("--cache pods", 1280), ("--cache pods --memory-budget 100Mi", 100)] {
        let (_local, client) = serving(&user, flags);
        assert_eq!(metric(&client, "memory_budget_bytes"), mebibytes << 20, "{flags}");
    }
}

#[test]
fn stalled_lists_are_refused_or_shed() {
    let member = endless_member();
    let (_local, client) = serving(&User::with_contexts(&[("east", &member)]), "--memory-budget 32Mi");
    let unread: Vec<_> = (0..12).map(|_| client.fleet().stream(PODS)).collect();

    assert!(unread.iter().all(|list| matches!(list.status, 200 | 429)));
    let was_refused = unread.iter().any(|list| list.status == 429);
    eventually("a list to be shed", || was_refused || metric(&client, "shed_requests_total") > 0);
    eventually("the lists to be within the budget", || metric(&client, "memory_charged_bytes") <= 8 << 20);
}

#[test]
fn a_top_of_large_objects_is_refused_also_by_a_kept_server() {
    let member = endless_member();
    let user = User::with_contexts(&[("east", &member)]);
    for keep in ["0", "1m"] {
        let top = "kubectl get pods -n shop -o name --field-selector top=5000";
        let error = user.shell(&format!("kubefan local --keep {keep} --memory-budget 32Mi -- {top}")).run().failed();
        assert!(
            error.contains("BadRequest") && error.contains("the 8 MiB that the server's --memory-budget"),
            "{error}"
        );
    }
    user.shell("kubefan local --stop --memory-budget 32Mi").run().ok();
}
