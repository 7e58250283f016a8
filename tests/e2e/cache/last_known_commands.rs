//! `find` and `where` mark a stopped member's last known objects, and `capacity` leaves them out.

use jiff::Timestamp;
use serde_json::json;
use xtask::{Client, Cluster, ClusterConfig, Output, Server, eventually_eq};

use super::setup::{caching, wait_for_state};
use crate::dashboard::{incomplete, incomplete_json};
use crate::fleet_view::setup::{PROXY, assert_mentions, assert_omits, text};
use crate::shared::hub;

#[test]
fn the_commands_never_pass_a_stopped_members_objects_off_as_current() {
    let [east, west] = Cluster::start_all(["east", "west"].map(ClusterConfig::new));
    deploy(&east, &[("web", "web:2"), ("same", "same:1"), ("new", "new:1")]);
    deploy(&west, &[("web", "web:1"), ("same", "same:1"), ("lost", "lost:1")]);
    let server = caching("deploy,pods,nodes,ns", &[("east", &east), ("west", &west)]);
    let fleets = json!({"recent": "{selector: '', lastKnown: 1h}", "whole": "{selector: '', strict: true}"});
    let config_maps = format!("/api/v1/namespaces/{}/configmaps", server.namespace());
    hub().create(&config_maps, &json!({"metadata": {"name": "kubefan-fleets"}, "data": fleets}));
    eventually_eq(|| server.get(&format!("{PROXY}/fleets/recent")).status, 200);

    // As after someone has applied a last known object to a healthy cluster.
    let copied = json!({"metadata": {"annotations": {"kubefan.io/last-seen": "2020-01-01T00:00:00Z"}}});
    west.patch("/apis/apps/v1/namespaces/shop/deployments/lost", &copied);
    let while_up = server.kubefan("where deploy/lost -n shop --last-known --check").clean();
    assert_omits(&while_up, &["ago", "last known"]);

    west.stop();
    server.wait_until_down("west");
    wait_for_state(&server, "west", "LastKnown");
    let plain = server.kubefan("where deploy/web -n shop");
    assert!(rows(&plain)[3].starts_with("west - - - Unknown ") && plain.stderr.is_empty(), "{plain:?}");
    incomplete(&plain);
    for asking in ["--last-known", "--fleet recent"] {
        check_where(&server, asking);
        check_find(&server, asking);
    }
    check_what_cannot_be_marked(&server);
    assert_mentions(&server.kubefan("find web --last-known --fleet whole").failed(), &["strict"]);
    assert_mentions(&server.member("west").kubefan("find web --last-known").failed(), &["--fleet all"]);
    assert_mentions(&server.kubefan("where pods --last-known --local").failed(), &["cannot be used with"]);
}

fn check_where(server: &Server, asking: &str) {
    let run = |words: &str| server.kubefan(&format!("where {words} -n shop {asking}"));
    let web = run("deploy/web --diff");
    let wanted = [
        "east web * 0/0 web:2 * Healthy",
        "west (AGE ago) web * 0/0 web:1 * Healthy",
        "TOTAL 0/0 2 healthy with the last known state of west",
        "* west (AGE ago) \"web:1\"",
    ];
    assert_mentions(&rows(&web).join("\n"), &wanted);
    incomplete(&web);
    assert_eq!(web.stderr.lines().count(), 1, "{web:?}");
    assert_mentions(&web.stderr, &["warning: cluster west (", " ago) is not current: ", "refused"]);
    assert_mentions(incomplete(&run("deploy/web")), &["image (with the last known state of west)"]);
    assert_mentions(incomplete(&run("deploy/same --diff")), &["No field differs."]);
    for words in ["deploy/new", "deploy --image new"] {
        assert_mentions(&rows(&run(words))[3], &["west (", "- - - Unknown not in its last known state"]);
    }
    for words in ["deploy --image web:1", "ns shop", "deploy,svc web"] {
        let output = run(words);
        assert!(rows(&output)[3].starts_with("west (AGE ago) "), "{output:?}");
        incomplete(&output);
    }

    let lost = run("deploy/lost");
    assert_mentions(&rows(&lost).join("\n"), &["east - - - Absent", "west (AGE ago) lost"]);
    assert_mentions(&lost.failed(), &["error: found no current deployment.apps/lost"]);
    incomplete(&lost);
    let checked = run("deploy/same --check");
    incomplete(&checked);
    assert_mentions(&checked.stderr, &["the check failed: no answer from west\n"]);

    let located = incomplete_json(&run("deploy/web -o json"));
    let web = &located["objects"][0];
    let last_seen = &located["lastKnown"]["west"];
    assert!(text(last_seen).parse::<Timestamp>().unwrap() <= Timestamp::now());
    assert_eq!([web["copies"][0].get("lastSeen"), web["copies"][1].get("lastSeen")], [None, Some(last_seen)]);
    assert!(web["lastKnown"] == json!(["west"]) && located["missing"]["west"].is_string(), "{located}");
}

fn check_find(server: &Server, asking: &str) {
    let run = |words: &str| server.kubefan(&format!("find {words} {asking}"));
    let web = run("web --type deploy,svc");
    let [_, east, west] = &rows(&web)[..] else { panic!("{web:?}") };
    assert!(east.starts_with("east shop ") && west.starts_with("west (AGE ago) shop deployment.apps/web "), "{web:?}");
    incomplete(&web);
    assert_mentions(&web.stderr, &["is not current", "for deployments.apps: ", "for services: "]);

    let lost = run("lost");
    assert!(rows(&lost)[1].starts_with("west (AGE ago) "), "{lost:?}");
    assert_mentions(&lost.failed(), &["found nothing current that matches \"lost\", but the search was incomplete"]);

    let found = incomplete_json(&run("web --type deploy -o json"));
    let marks = [0, 1].map(|index| found["objects"][index].get("lastSeen"));
    assert_eq!(marks, [None, Some(&found["lastKnown"]["west"])]);
    assert!(found["objects"][1]["cluster"] == "west" && found["missing"]["west"].is_string(), "{found}");
}

fn check_what_cannot_be_marked(server: &Server) {
    let names = server.kubefan("find web --type deploy -o name --fleet recent");
    assert_eq!(incomplete(&names), "deployment.apps/web@east\n");
    assert_mentions(&names.stderr, &["cluster west is left out"]);
    for asking in ["--last-known", "--field-selector lastKnown=true"] {
        let refused = server.kubefan(&format!("find web -o name {asking}"));
        assert!(refused.failed().contains("cannot mark") && refused.stdout.is_empty(), "{refused:?}");
    }
    let capacity = incomplete_json(&server.kubefan("capacity --fleet recent -o json"));
    assert!(capacity["missing"]["west"].is_string() && capacity.get("lastKnown").is_none(), "{capacity}");
}

/// Healthy Deployments in the namespace `shop`, each a name and an image.
fn deploy(cluster: &Client, deployments: &[(&str, &str)]) {
    cluster.create_namespace("shop");
    for (name, image) in deployments {
        let path = "/apis/apps/v1/namespaces/shop/deployments";
        let labels = json!({"app": name});
        let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": image}]}});
        let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": pod});
        cluster.create(path, &json!({"metadata": {"name": name}, "spec": spec}));
        // A change to the annotations raises the generation too.
        cluster.patch(&format!("{path}/{name}/status"), &json!({"status": {"observedGeneration": 2}}));
    }
}

/// Each line with single spaces, and `AGE` for a cluster's age, whatever the exit status.
fn rows(output: &Output) -> Vec<String> {
    let is_age = |word: &str| word.strip_prefix('(').is_some_and(|age| age.starts_with(|it: char| it.is_ascii_digit()));
    let row =
        |line: &str| Vec::from_iter(line.split_whitespace().map(|it| if is_age(it) { "(AGE" } else { it })).join(" ");
    output.stdout.lines().map(row).collect()
}
