//! `doctor` sums up the cache, and its advice gets a type cached.

use serde_json::json;
use xtask::{Client, Cluster, wait_for};

use crate::exclusive::exclusive_hub;
use crate::fleet_view::setup::{assert_mentions, assert_omits};
use crate::writable::{grant, rule};

/// Waits until doctor has a line that begins with each of `beginnings`. Returns its output and whether it succeeded.
#[track_caller]
fn wait_for_lines(hub: &Client, beginnings: &[&str]) -> (String, bool) {
    wait_for("doctor's findings", || {
        let said = hub.kubefan("doctor");
        let has_all = beginnings.iter().all(|beginning| said.stdout.lines().any(|line| line.starts_with(beginning)));
        if has_all { Ok((said.stdout, said.status.success())) } else { Err(said) }
    })
}

#[test]
fn doctor_says_what_is_cached_and_why_not() {
    let hub = exclusive_hub();
    let west = Cluster::start("west");
    let server = hub.install_and_serve("");
    server.add("west", &west);
    assert_omits(&wait_for_lines(&hub, &["ok    member west"]).0, &["cache"]);
    drop(server);

    for name in ["a", "b"] {
        west.create("/api/v1/namespaces/default/podtemplates", &pod_template(name));
    }
    grant(&west, "bob", None, &[rule("get,list", "namespaces", "")]);
    let server = hub.serve("--cache podtemplates,podz");
    server.add("narrow", &west.user("bob"));
    let (said, has_succeeded) = wait_for_lines(
        &hub,
        &[
            "ok    cache of podtemplates: current on 1 of 2 members, 2 objects in ",
            "warn  cache of podtemplates: not permitted on narrow (",
            "warn  cache of podz: no member is known to serve this type",
        ],
    );
    assert!(has_succeeded && said.ends_with("0 faults, 2 warnings\n"), "{said}");
    assert_mentions(&said, &["account list and watch podtemplates in all namespaces", "api-resources"]);

    grant(&west, "bob", None, &[rule("get,list,watch", "namespaces,podtemplates", "")]);
    wait_for_lines(&hub, &["ok    cache of podtemplates: current on 2 of 2 members, 4 objects in "]);

    west.stop();
    let last_known = "warn  cache of podtemplates: only the last known state (4 objects in ";
    let (said, _) = wait_for_lines(&hub, &[last_known, "FAULT member west", "FAULT member narrow"]);
    assert_mentions(&said, &["on narrow, west", "--last-known", "2 faults"]);
    assert_omits(&said, &["ok    cache"]);
}

fn pod_template(name: &str) -> serde_json::Value {
    json!({"metadata": {"name": name}, "template": {"spec": {"containers": [{"name": "web", "image": "web"}]}}})
}
