//! `kubefan changes`, and the API below it.

use serde_json::{Value, json};

use super::setup::{changes, config_map, config_maps, moment, shared_recorder, summary};
use crate::fleet_view::setup::{assert_mentions, assert_omits, create_pods, entries, escaped, pods, text};
use crate::shared::fleet;

#[test]
fn changes_are_listed_with_their_managers_and_diffs_and_can_be_narrowed() {
    let server = shared_recorder();
    let path = config_maps("edits");
    let (east, west) = (&fleet().east, &fleet().west);
    [east, west].iter().for_each(|member| member.create_namespace("edits"));
    let since = moment(server, &path);
    let mut moments = Vec::new();
    for (member, command) in [
        (east, "create cm app --from-literal mode=slow"),
        (west, "create cm app --from-literal mode=slow"),
        (east, r#"patch cm app --field-manager alice -p '{"data":{"mode":"fast\u001b[2J"}}'"#),
        (west, "label cm app tier=front"),
        (east, "delete cm app"),
    ] {
        member.kubectl(&format!("-n edits {command}")).ok();
        moments.push(moment(server, &path));
    }

    let listed = |words: &str| {
        let (timeline, status) = changes(server, &format!("{words} -n edits --since {since}"));
        assert_eq!(status, 0, "{timeline}");
        timeline
    };
    let all = ["Created app@east", "Created app@west", "Changed app@east", "Changed app@west", "Deleted app@east"];
    let timeline = listed("");
    assert_eq!(summary(&timeline), all);
    let managers = Vec::from_iter(entries(&timeline["changes"]).iter().map(|it| it["managers"].clone()));
    let by = |manager: &str| json!([manager]);
    assert_eq!(managers, [by("kubectl-create"), by("kubectl-create"), by("alice"), by("kubectl-label"), Value::Null]);
    assert_eq!(summary(&listed("cm/app@west")), [all[1], all[3]]);
    assert_eq!(summary(&listed("cm -l tier=front")), [all[3]]);
    assert_eq!(summary(&listed("cm -l kubefan.io/cluster=east")), [all[0], all[2], all[4]]);
    assert_eq!(summary(&listed(&format!("cm --until {}", moments[2]))), all[..3]);
    assert!(summary(&listed("pods")).is_empty() && summary(&listed("cm/other")).is_empty());
    let (newest, status) = changes(server, &format!("cm -n edits --since {since} --limit 2"));
    assert_eq!(
        (summary(&newest), &newest["isCut"], status),
        (all[3..].iter().map(|it| it.to_string()).collect(), &json!(true), 3)
    );

    let printed = server.kubefan(&format!("changes cm -n edits --since {since} --diff")).clean();
    assert_mentions(
        &printed,
        &["configmap/app   Changed   alice", "-  mode: slow", "+  mode: \"fast", "+    tier: front"],
    );
    assert_omits(&printed, &["\x1b", "resourceVersion", "managedFields", "+kind"]);
    let of_one = server.kubefan(&format!("changes cm/app@east -n edits --since {since} --diff")).clean();
    assert_mentions(&of_one, &["+kind: ConfigMap", "-kind: ConfigMap"]);

    let mut paged = Vec::new();
    let mut token = String::new();
    while paged.is_empty() || !token.is_empty() {
        let page = server.fleet().get(&format!("{path}?changesSince={since}&limit=2&continue={token}")).ok();
        paged.splice(..0, summary(&page).into_iter().rev());
        token = page["continue"].as_str().unwrap_or_default().to_owned();
    }
    assert_eq!(paged, all);
}

#[test]
fn status_and_heartbeats_are_left_out_unless_asked_for_but_a_change_of_health_is_not() {
    let server = shared_recorder();
    let east = &fleet().east;
    create_pods(east, "beats", ["web"]);
    let leases = "/apis/coordination.k8s.io/v1/namespaces/beats/leases";
    east.create(leases, &json!({"metadata": {"name": "leader"}, "spec": {"holderIdentity": "a"}}));
    let status = format!("{}/web/status", pods("beats"));
    moment(server, leases);
    let since = moment(server, &pods("beats"));

    east.patch(&status, &json!({"status": {"podIP": "10.0.0.1"}}));
    east.patch(&status, &json!({"status": {"phase": "Failed", "reason": "Evicted"}}));
    east.patch(&format!("{leases}/leader"), &json!({"spec": {"renewTime": "2026-01-01T00:00:00.000000Z"}}));
    east.patch(&format!("{leases}/leader"), &json!({"spec": {"holderIdentity": "b"}}));
    moment(server, leases);
    moment(server, &pods("beats"));

    let listed = |words: &str| changes(server, &format!("{words} -n beats --since {since}")).0;
    let timeline = listed("");
    assert_eq!(summary(&timeline), ["Changed web@east"]);
    let change = &timeline["changes"][0];
    assert_eq!((text(&change["formerHealth"]), text(&change["health"])), ("Progressing", "Degraded"));
    assert_mentions(text(&change["reason"]), &["Evicted"]);
    assert_eq!(summary(&listed("pods --status")), ["StatusChanged web@east", "Changed web@east"]);
    assert_eq!(summary(&listed("leases")), ["Changed leader@east"]);
    assert_eq!(summary(&listed("leases --status")), ["StatusChanged leader@east", "Changed leader@east"]);
}

#[test]
fn a_period_that_is_not_all_on_record_is_incomplete_and_a_wrong_one_is_refused() {
    let server = shared_recorder();
    let path = config_maps("early");
    fleet().east.create_namespace("early");
    fleet().east.create(&path, &config_map("a", "1"));
    moment(server, &path);

    let (timeline, status) = changes(server, "cm -n early --since 30d");
    assert_eq!((summary(&timeline), status), (vec!["Created a@east".to_owned()], 3));
    assert_eq!(
        (&timeline["gaps"][0]["from"], text(&timeline["gaps"][0]["cause"])),
        (&Value::Null, "its record begins")
    );
    assert_mentions(&server.kubefan("changes -n early").ok(), &["Gap", "its record begins", "configmap/a"]);

    for (words, cause) in [
        ("cm --since soon", "cannot read the time"),
        ("cm --since 31d --until 30d", "before the record begins"),
        ("cm --since 0s --until 1s", "before"),
        ("services", "services are not recorded"),
        ("cm/", "TYPE/NAME"),
        ("cm --local", "--history pods"),
    ] {
        assert_mentions(&server.kubefan(&format!("changes {words}")).failed(), &[cause]);
    }
    let with_query = format!("{path}?changesSince=1h&fieldSelector={}", escaped("data.key=~1"));
    for wrong in [with_query, format!("{path}/a?changesSince=1h"), format!("{path}?changesSince=1h&continue=x")] {
        server.fleet().get(&wrong).refused(400);
    }
}
