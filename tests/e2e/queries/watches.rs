//! A filtered watch behaves as one under a label selector.

use super::setup::{crashing, create_pod, running, selecting, set_status};
use crate::fleet_view::setup::{column, metadata_only, pods, version_of};
use crate::shared::fleet;

#[test]
fn kubectl_sees_pods_begin_and_cease_to_be_degraded() {
    let fleet = fleet();
    let namespace = "query-kubectl";
    for member in [&fleet.east, &fleet.west] {
        member.create_namespace(namespace);
        create_pod(member, namespace, "web", &running(0));
    }
    set_status(&fleet.west, namespace, "web", &crashing(1));
    let words = format!("get pods.fleet -n {namespace} --field-selector health=Degraded --watch --output-watch-events");
    let kubectl = fleet.hub.kubectl_command(&words).spawn();
    kubectl.wait_for_output("web@west");
    set_status(&fleet.east, namespace, "web", &running(1));
    set_status(&fleet.east, namespace, "web", &crashing(2));
    kubectl.wait_for_output("web@east");
    set_status(&fleet.west, namespace, "web", &running(2));
    kubectl.wait_for_output("DELETED");
    let printed = kubectl.stdout();
    let events: Vec<_> =
        printed.lines().skip(1).map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" ")).collect();
    assert_eq!(events, ["ADDED web@west", "ADDED web@east", "DELETED web@west"]);
}

#[test]
fn a_watch_from_a_lists_version_knows_what_the_list_held() {
    let fleet = fleet();
    let namespace = "query-resume";
    let view = fleet.hub.fleet();
    let path = pods(namespace);
    // East has no watch cache.
    for member in [&fleet.east, &fleet.west] {
        member.create_namespace(namespace);
        for (name, status) in
            [("heals", crashing(1)), ("stays", crashing(1)), ("breaks", running(0)), ("fine", running(0))]
        {
            create_pod(member, namespace, name, &status);
        }
        let version = version_of(&view.get(&path).ok());
        set_status(member, namespace, "fine", &running(1));
        set_status(member, namespace, "heals", &running(1));
        set_status(member, namespace, "heals", &running(2));
        set_status(member, namespace, "stays", &crashing(2));
        set_status(member, namespace, "breaks", &crashing(1));
        member.delete(&format!("{path}/fine"));
        member.delete(&format!("{path}/stays"));
        create_pod(member, namespace, "last", &crashing(1));

        let cluster = member.name();
        // A pod that is deleted is changed first, and is then Progressing.
        let wanted = |stays_until: &[&str]| {
            let events =
                [&["DELETED heals", "MODIFIED stays", "ADDED breaks"], stays_until, &["DELETED stays", "ADDED last"]];
            events.concat().iter().map(|event| format!("{event}@{cluster}")).collect::<Vec<_>>()
        };
        let watch = |selector| format!("{}&watch=true&resourceVersion={version}", selecting(&path, selector));
        let metadata = metadata_only(&view, "PartialObjectMetadata");
        for (client, selector, more) in [
            (&view, "health=Degraded", &[][..]),
            (&metadata, "STATUS=CrashLoopBackOff", &[]),
            (&view, "spec.dnsPolicy=ClusterFirst,status.containerStatuses[*].ready=false", &["MODIFIED stays"]),
        ] {
            let mut stream = client.stream(&watch(selector));
            assert_eq!(Vec::from_iter(wanted(more).iter().map(|_| stream.change())), wanted(more), "{selector}");
        }
        let first = view.tables().stream(&format!("{}&includeObject=None", watch("health=Degraded"))).event();
        assert_eq!(
            (first["type"].as_str(), &first["object"]["rows"][0]["object"]),
            (Some("DELETED"), &serde_json::Value::Null)
        );
        assert_eq!(column(&first["object"], "Name"), [format!("heals@{cluster}")]);
    }
}

#[test]
fn what_cannot_be_watched_is_refused() {
    for selector in ["sortBy=name,top=1", "countBy=STATUS", "age>1h", "AGE<5m"] {
        let reply = fleet().hub.fleet().get(&format!("{}&watch=true", selecting("/api/v1/pods", selector)));
        assert!(reply.refused(400).contains("cannot be watched"), "{selector}");
    }
}
