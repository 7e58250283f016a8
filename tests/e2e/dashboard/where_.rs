use std::sync::LazyLock;

use serde_json::json;
use xtask::{Answer, Scripted, Terminal, Type, kubefan, kubefan_binary, scratch_file};

use super::{Page, copies, deploy_web, each, kubeconfig, lines, member_with};
use crate::shared::{Fleet, fleet, hub};

/// In the namespace `spread`, east is healthy, west runs an older image on too few pods, and north has nothing.
fn spread() -> &'static Fleet {
    static SEEDED: LazyLock<&Fleet> = LazyLock::new(|| {
        deploy_web(&fleet().east, "spread", "web:2", 3);
        deploy_web(&fleet().west, "spread", "web:1", 2);
        fleet()
    });
    &SEEDED
}

const TABLE: [&str; 7] = [
    "deployment.apps/web in namespace spread",
    "CLUSTER NAME READY IMAGES HEALTH REASON",
    "east web * 3/3 web:2 * Healthy all pods are available",
    "north - - - Absent",
    "west web * 2/3 web:1 * Progressing 2 of 3 pods are available",
    "TOTAL 5/6 1 healthy, 1 progressing, 1 absent",
    "* differs in spec.template.spec.containers[web].image",
];

#[test]
fn each_cluster_gets_a_row_however_the_object_is_named() {
    for words in ["deploy/web -n spread", "Deployment web -n spread", "deployments.v1.apps -n spread -l app=web"] {
        let output = spread().hub.kubefan(&format!("where {words}"));
        assert!(!output.clean().contains('\x1b'));
        assert_eq!(lines(&output), TABLE, "{words}");
    }
    let everywhere = lines(&spread().hub.kubefan("where deploy/web -A"));
    assert!(everywhere.windows(TABLE.len()).any(|block| block == TABLE), "{everywhere:#?}");
}

#[test]
fn local_contexts_give_the_same_answer_in_the_current_contexts_namespace() {
    let mut merged = kubeconfig(&spread().members().map(|member| (member.name(), &**member)));
    merged["contexts"][0]["context"]["namespace"] = "spread".into();
    let output = kubefan("where deploy/web --local --kubeconfig").arg(scratch_file("config", merged.to_string())).run();
    output.clean();
    assert_eq!(lines(&output), TABLE);
}

#[test]
fn the_diff_holds_what_people_set_and_nothing_that_servers_did() {
    let fleet = spread();
    let wanted = ["", "spec.template.spec.containers[web].image", r#"* east "web:2""#, r#"* west "web:1""#];
    assert_eq!(lines(&fleet.hub.kubefan("where deploy/web -n spread --diff"))[6..], wanted);
    for member in [&fleet.east, &fleet.west] {
        member.kubectl("create service nodeport front --tcp 80 -n spread --save-config").ok();
        member.kubectl("create job once --image once -n spread").ok();
        member.kubectl("create ingress door --rule shop.example/=front:80 -n spread").ok();
    }
    for target in ["svc/front", "job/once", "ing/door"] {
        let printed = fleet.hub.kubefan(&format!("where {target} -n spread --diff")).clean();
        assert!(printed.ends_with("No field differs.\n"), "{printed}");
    }
}

#[test]
fn json_is_for_scripts() {
    let answer = spread().hub.kubefan("where deploy/web -n spread -o json").json();
    let west = json!({
        "cluster": "west", "name": "web", "health": "Progressing", "reason": "2 of 3 pods are available",
        "ready": 2, "desired": 3, "images": ["web:1"], "drifted": true,
    });
    let web = &answer["objects"][0];
    assert_eq!(
        (&answer["type"]["kind"], &answer["missing"], &web["copies"][2]),
        (&json!("Deployment"), &json!({}), &west)
    );
    assert_eq!(web["differences"][0]["variants"][1], json!({"value": "web:1", "clusters": ["west"], "drifted": true}));
}

#[test]
fn the_check_passes_only_on_healthy_copies_and_a_cluster_that_was_not_chosen_is_not_absent() {
    let run = |words: &str| spread().hub.kubefan(&format!("where --check {words}"));
    assert_eq!(run("deploy/web -n spread").failed(), "error: the check failed: not healthy in west\n");
    assert_eq!(run("deploy/api -n spread").failed(), "error: found no deployment.apps/api in namespace spread\n");
    assert!(run("statefulsets -n spread").failed().contains("found no statefulsets.apps"));
    run("deploy/web -n spread -l kubefan.io/cluster!=west").clean();
    let east_alone = "-n spread -l 'cluster.kubefan.io/env=prod,kubefan.io/cluster notin (west)'";
    for words in ["deploy/web@east -n spread", "deploy/web -n spread@east", &format!("deploy {east_alone}")] {
        let output = run(words);
        output.clean();
        assert_eq!(lines(&output)[2..], ["east web 3/3 web:2 Healthy all pods are available", "TOTAL 3/3 1 healthy"]);
    }
}

#[test]
fn a_namespace_is_looked_for_in_each_cluster_although_the_fleet_shows_it_once() {
    let rows = spread().hub.kubefan("where ns/spread").rows();
    let health: Vec<_> = rows[2..5].iter().map(|row| format!("{} {}", row[0], row[4])).collect();
    assert_eq!(health, ["east Healthy", "north Absent", "west Healthy"]);
}

#[test]
fn the_label_that_says_whose_namespace_is_shown_is_no_drift_and_not_in_its_yaml() {
    let fleet = spread();
    let printed = fleet.hub.kubefan("where ns/spread --diff").clean();
    assert!(printed.ends_with("No field differs.\n"), "{printed}");
    let qualified = fleet.hub.kubefan("where ns/spread@west -o json").json();
    assert_eq!(copies(&qualified), ["west Healthy"]);
    assert_eq!(qualified["objects"][0]["copies"][0]["name"], "spread");

    let page = Page::through(fleet.hub);
    let shown = fleet.hub.fleet().get("/api/v1/namespaces?fieldSelector=metadata.name=spread").ok();
    assert_eq!(each(&shown["items"], "/metadata/labels/kubefan.io~1cluster"), ["east"]);
    for (name, member) in [("spread", &fleet.east), ("spread@west", &fleet.west)] {
        let yaml =
            page.ask("Manifest", json!({"type": "ns", "namespace": "", "name": name})).summary["yaml"].to_string();
        let uid = member.get("/api/v1/namespaces/spread").ok()["metadata"]["uid"].take();
        assert!(yaml.contains(uid.as_str().unwrap()) && !yaml.contains("kubefan.io"), "{yaml}");
    }
}

#[test]
fn a_cluster_that_cannot_be_asked_is_unknown_never_absent() {
    let server = hub().sandbox("");
    let refusing = member_with(json!({"metadata": {"name": "x"}}));
    let older = Scripted::start();
    let stopped = Scripted::start();
    refusing.on(|call| call.path.ends_with("/deployments").then(|| Answer::failure(403, "Forbidden", "not for you")));
    older.offer(Type::namespaced("apps/v1beta2", "deployments", "Deployment"));
    for (name, member) in [("east", &*spread().east), ("older", &older), ("refusing", &refusing), ("stopped", &stopped)]
    {
        server.add(name, member);
    }
    drop(stopped);
    server.wait_until_down("stopped");
    for target in ["deploy/web", "deploy"] {
        let output = server.kubefan(&format!("where {target} -n spread --check"));
        assert_eq!(output.failed(), "error: the check failed: no answer from older, refusing, stopped\n");
        let rows = lines(&output);
        for (row, cause) in rows[3..6].iter().zip(["v1beta2", "not for you", "refused"]) {
            assert!(row.contains(" - - - Unknown ") && row.contains(cause), "{rows:#?}");
        }
    }
}

#[test]
fn a_cluster_that_the_caller_may_not_reach_is_never_absent() {
    let hub = spread().hub;
    for words in [
        "clusterrole where-doors --verb get,list --resource clusters.proxy.kubefan.io,deployments.apps",
        "clusterrole where-fleet --verb get --resource fleets.proxy.kubefan.io/proxy",
        "clusterrole where-east --verb get --resource clusters.proxy.kubefan.io/proxy --resource-name east",
    ] {
        hub.kubectl(&format!("create {words}")).ok();
        let role = words.split(' ').nth(1).unwrap();
        hub.kubectl(&format!("create clusterrolebinding {role} --clusterrole {role} --user wanda")).ok();
    }
    let printed = hub.user("wanda").kubefan("where deploy/web -n spread").ok();
    assert!(printed.contains("web:2") && !printed.contains("web:1") && !printed.contains("Absent"), "{printed}");
    let refusal = hub.user("wanda").kubefan("where pods -n spread").failed();
    assert!(refusal.contains("forbidden") && refusal.contains("wanda"), "{refusal}");
}

#[test]
fn a_malformed_copy_hides_no_other_and_escapes_stay_text() {
    let spec =
        json!({"replicas": "many", "template": {"spec": {"containers": [{"name": "web", "image": "\x1b[2J\u{9b}"}]}}});
    let odd = member_with(json!({"metadata": {"namespace": "spread", "name": "web"}, "spec": spec}));
    let server = hub().sandbox("");
    server.add("east", &spread().east);
    server.add("odd", &odd);
    let rows = lines(&server.kubefan("where deploy -n spread"));
    assert!(rows[2].contains("3/3 web:2 * Healthy"), "{rows:#?}");
    assert_eq!(rows[3], r"odd web * - \u{1b}[2J\u{9b} * Unknown malformed: spec.replicas is not a count");
    for flags in ["--diff", "-o json"] {
        assert!(!server.kubefan(&format!("where deploy -n spread {flags}")).ok().contains(['\x1b', '\u{9b}']));
    }
}

#[test]
fn bad_input_is_named() {
    for (words, cause) in [
        ("deplyoment/web", r#"no resource type "deplyoment"; the nearest: deployments.apps"#),
        ("deploy/", "the object's name is empty"),
        ("deploy -l 'a b'", "invalid label selector"),
        ("deploy -n ..", r#"".." cannot be a name"#),
    ] {
        let refusal = fleet().hub.kubefan(&format!("where {words}")).failed();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(fleet().east.kubefan("where pods").failed().contains("kubefan is not installed on this cluster"));
    assert!(fleet().hub.user("stranger").kubefan("where pods").failed().contains("kubefan grant --user=stranger"));
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    for (setting, coloured) in [("", true), ("1", false)] {
        let variables = [("KUBECONFIG", spread().hub.kubeconfig()), ("NO_COLOR", setting.into())];
        let terminal =
            Terminal::running(&format!("{} where deploy/web -n spread", kubefan_binary().display()), &variables);
        terminal.shows(&["TOTAL"]);
        assert_eq!(terminal.with_styles().contains("\x1b[32mHealthy"), coloured);
    }
}
