//! `kubefan where` with several types, filters and `--fleet`, and its line diff.

use serde_json::json;
use xtask::Output;

use super::incident::{incident, run};
use super::{contexts, copies, counted, each, lines};

#[track_caller]
fn titles(output: &Output) -> Vec<String> {
    output.clean().lines().filter_map(|line| line.strip_suffix(" in namespace incident")).map(str::to_owned).collect()
}

#[test]
fn several_types_and_all_give_one_table_for_each_object() {
    for (words, wanted) in [
        ("deploy,sts,cronjobs", &["deployment.apps/till", "statefulset.apps/ledger"][..]),
        ("deploy,sts,svc till", &["deployment.apps/till", "service/till"]),
        ("sts/ledger cm/conf", &["statefulset.apps/ledger", "configmap/conf"]),
        ("all", &["pod/till-*", "service/till", "deployment.apps/till", "statefulset.apps/ledger"]),
    ] {
        assert_eq!(titles(&run(&format!("where {words}"))), wanted, "{words}");
    }
    let output = run("where sts/ledger cm/gone");
    assert_eq!(output.failed(), "error: found no configmap/gone in namespace incident\n");
    assert!(output.stdout.contains("ledger"), "{output:?}");
    assert_eq!(run("where deploy,sts --check").failed(), "error: the check failed: not healthy in west\n");
    assert_eq!(run("where all gone").failed(), "error: found nothing for \"all gone\" in namespace incident\n");
    assert!(run("where deploy,nonesuch").failed().contains(r#"no resource type "nonesuch""#));
}

#[test]
fn json_of_several_types_holds_the_json_of_each() {
    let each_alone = ["deploy", "sts"].map(|name| run(&format!("where {name} -o json")).json());
    assert_eq!(run("where deploy,sts -o json").json(), json!({"types": each_alone, "failed": {}}));
    let mut keys = Vec::from_iter(each_alone[0].as_object().unwrap().keys());
    keys.sort();
    assert_eq!(keys, ["missing", "objects", "type", "warnings"]);
}

#[test]
fn a_filter_chooses_objects_and_every_copy_of_them_is_shown() {
    let output = run("where all --unhealthy");
    assert_eq!(titles(&output), ["pod/till-*", "statefulset.apps/ledger"]);
    let rows = lines(&output);
    for row in [
        "east till-e * 1/1 acme/pay:1.2 * Healthy running",
        "east ledger 1/1 acme/db:9 Healthy all pods are available",
        "north - - - Absent",
        "west ledger 0/1 acme/db:9 Degraded no pod is available",
    ] {
        assert!(rows.iter().any(|it| it == row), "{row}: {rows:#?}");
    }
    assert_eq!(titles(&run(r"where all --image 'pay:1\.1'")), ["pod/till-*", "deployment.apps/till"]);
    assert_eq!(titles(&run("where all --image pay --unhealthy")), ["pod/till-*"]);
    let old = run(r"where deploy --image 'pay:1\.1' -o json").json();
    assert_eq!(copies(&old), ["east Healthy", "north Absent", "west Healthy"]);
    assert_eq!(titles(&run("where sts/ledger --unhealthy")), ["statefulset.apps/ledger"]);
    assert!(run("where deploy/till --unhealthy").failed().ends_with("till in namespace incident with --unhealthy\n"));
    let none = run("where deploy --unhealthy");
    assert!(none.ok().is_empty() && none.stderr.starts_with("warning: found no deployments.apps"), "{none:?}");
    assert!(run("where svc --image pay").failed().contains("services have no pod template"));
    assert!(run("where deploy --image (").failed().contains("bad regular expression"));
}

#[test]
fn more_matches_than_one_query_can_name_are_all_shown() {
    let fleet = incident();
    let count = 20;
    for (member, image) in [(&fleet.east, "new"), (&fleet.west, "old")] {
        member.create_namespace("crowd");
        for index in 0..count {
            let (name, containers) = (format!("{index:060}"), json!([{"name": "app", "image": image}]));
            let pod = json!({"metadata": {"name": name}, "spec": {"containers": containers}});
            member.create("/api/v1/namespaces/crowd/pods", &pod);
        }
    }
    let located = fleet.hub.kubefan("where pods -n crowd --image old -o json").json();
    assert_eq!(each(&located["objects"], "/copies/0/images/0"), vec!["new"; count]);
}

#[test]
fn the_fleet_flag_chooses_the_clusters_of_where_and_capacity() {
    incident();
    let server = contexts::server();
    for client in [&**server, &server.member("north")] {
        let located = client.kubefan("where sts --unhealthy -n incident --fleet prod -o json").json();
        assert_eq!(copies(&located), ["east Healthy", "idle Absent", "west Degraded"]);
        assert_eq!(counted(&client.kubefan("capacity --fleet prod -o json").json()), ["east", "idle", "west"]);
    }
    let on_member = server.member("west").kubefan("where deploy,sts --unhealthy -n incident");
    assert_eq!(titles(&on_member), ["statefulset.apps/ledger"]);
    assert!(server.kubefan("capacity --fleet gone").failed().contains(r#""gone" not found"#));
}

#[test]
fn one_changed_line_of_a_file_is_shown_as_that_line() {
    let rows = lines(&run("where cm/conf --diff"));
    let wanted = [
        "east, north (42 lines)",
        "* west @@ -18,5 +18,5 @@",
        "key18 = on",
        "key19 = on",
        "-key20 = on",
        "+key20 = off",
        "key21 = on",
        "key22 = on",
    ];
    assert_eq!(rows[8..], wanted, "{rows:#?}");
    let variants = run("where cm/conf -o json").json()["objects"][0]["differences"][0]["variants"].take();
    assert_eq!(each(&variants, "/value").iter().map(|text| text.lines().count()).collect::<Vec<_>>(), [42, 42]);
}

#[test]
fn a_secrets_lines_are_never_shown() {
    let fleet = incident();
    for member in [&fleet.east, &fleet.west] {
        let data = json!({"key": format!("private\nprivate-{}\n", member.name())});
        member.create("/api/v1/namespaces/incident/secrets", &json!({"metadata": {"name": "key"}, "stringData": data}));
    }
    let contexts = super::kubeconfig(&[("east", &fleet.east), ("west", &fleet.west)]);
    let file = xtask::scratch_file("config", contexts.to_string());
    for words in ["where secret/key --diff", "find key --type secrets -o json"] {
        let printed = xtask::kubefan(words).words("-n incident --local --kubeconfig").arg(&file).run().clean();
        // The second is the first in base64.
        assert!(printed.contains("west") && !printed.contains("private") && !printed.contains("cHJpdmF0"), "{printed}");
    }
}
