//! The incident of `docs/guides/history.md`, told afterwards by a server that has restarted while the member is down.

use jiff::Timestamp;
use serde_json::json;
use xtask::programs::{self, Tool, Version};
use xtask::{Cluster, Server, Terminal, eventually, kubefan_binary, scratch_file};

use super::setup::{changes, config_maps, fleet_at, moment, new_file, recording, summary};
use crate::fleet_view::setup::{PROXY, assert_mentions, assert_omits, create_pods, pods, text};
use crate::shared::{fleet, hub};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/incident/deployments";
const EVENTS: &str = "/api/v1/namespaces/incident/events";
const EVENTS_OF_K9S: &str = "/apis/events.k8s.io/v1/namespaces/incident/events";

struct Incident {
    server: Server,
    west: Cluster,
    began: Timestamp,
    pod_died: Timestamp,
}

fn incident() -> Incident {
    let west = Cluster::start("west");
    let kubectl = |words: &str| west.kubectl(&format!("-n incident {words}")).ok();
    create_pods(&west, "incident", ["web-0"]);
    kubectl("create configmap settings --from-literal cacheSize=64Mi");
    kubectl("create deployment web --image web:1.4");
    let first = recording("pods,events,configmaps,deployments.apps", &new_file());
    first.join(&west, "");
    first.add("east", &fleet().east);
    let settle = |server: &Server| {
        let paths = [&config_maps("incident"), DEPLOYMENTS, EVENTS, EVENTS_OF_K9S, &pods("incident")];
        paths.map(|path| moment(server, path))[4]
    };
    let began = settle(&first);

    kubectl(r#"patch configmap settings --field-manager alice -p '{"data":{"cacheSize":"4Gi"}}'"#);
    settle(&first);
    kubectl("set image deployment/web web=web:1.5");
    settle(&first);
    let terminated = json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}});
    let container =
        json!({"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": 0, "state": terminated});
    let status = json!({"status": {"phase": "Failed", "containerStatuses": [container]}});
    let pod = west.patch(&format!("{}/web-0/status", pods("incident")), &status);
    let about = json!({"kind": "Pod", "apiVersion": "v1", "namespace": "incident", "name": "web-0", "uid": pod["metadata"]["uid"]});
    let event = json!({"metadata": {"name": "web-0.1"}, "involvedObject": about, "type": "Warning", "reason": "OOMKilling", "message": "Memory cgroup out of memory"});
    west.create(EVENTS, &event);
    let pod_died = settle(&first);
    kubectl("delete pod/web-0 event/web-0.1");
    settle(&first);

    west.stop();
    eventually("the outage on record", || {
        let gaps = changes(&first, &format!("pods,events,cm,deploy -n incident --since {began}")).0["gaps"].take();
        gaps.to_string().matches("it was not ready").count() == 4
    });
    first.process().kill();
    let server = first.start_replica(hub());
    server.wait_until_down("west");
    server.wait_until_ready("east");
    Incident { server, west, began, pod_died }
}

#[test]
fn changes_and_describe_tell_the_story_after_a_restart_during_the_outage() {
    let Incident { server, west, began, pod_died } = incident();
    let of_west = format!("-n incident --since {began} -l kubefan.io/cluster=west");
    let told = server.kubefan(&format!("changes {of_west} --diff"));
    assert_eq!(told.status.code(), Some(3), "{told:?}");
    let words = told.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = words.as_str();
    for part in [
        "configmap/settings Changed alice",
        "- cacheSize: \"64Mi\"",
        "+ cacheSize: \"4Gi\"",
        "deployment.apps/web Changed kubectl-set",
        "image: web:1.4",
        "image: web:1.5",
        "pod/web-0 Changed",
        "Progressing -> Degraded: ",
        "OOMKilled",
        "pod/web-0 Deleted",
        "Gap",
        "it was not ready",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in\n{}", told.stdout)).1;
    }

    let kubectl = programs::kubernetes(Version::Current).unwrap().kubectl;
    let at =
        |moment: Timestamp, words: &str| server.kubefan(&format!("at {moment} -- '{}' {words}", kubectl.display()));
    for name in ["web-0@west", "web-0"] {
        let described = at(pod_died, &format!("describe pod {name} -n incident"));
        assert_mentions(&described.ok(), &["OOMKilled", "Memory cgroup out of memory"]);
        assert_mentions(&described.stderr, &["this is the past"]);
    }
    assert_eq!(at(began, "get configmap settings -n incident -o jsonpath={.data.cacheSize}").ok(), "64Mi");
    let found = server.kubefan(&format!(
        "at {pod_died} -- '{}' find --unhealthy --type pods -n incident -o name",
        kubefan_binary().display()
    ));
    assert_eq!(found.lines(), ["pod/web-0@west"]);

    // The outage began before this process did.
    let gap = fleet_at(&server, Timestamp::now()).get(&pods("incident")).refused(503);
    assert_mentions(&gap, &["cluster west: its record has a gap from", "it was not ready"]);
    let last_known = server.fleet().get(&format!("{}?lastKnown=true", config_maps("incident")));
    assert_eq!(last_known.header("kubefan-last-known-clusters"), "west");
    assert_mentions(&last_known.text(), &["4Gi", "kubefan.io/last-seen"]);
    let cluster = server.get(&format!("{PROXY}/clusters/west")).ok();
    let down_since: Timestamp = text(&cluster["status"]["conditions"][0]["lastTransitionTime"]).parse().unwrap();
    assert!(down_since.as_second() >= pod_died.as_second() && down_since < Timestamp::now());

    server.process().kill();
    west.restart();
    west.kubectl("-n incident delete configmap settings").ok();
    let server = server.start_replica(hub());
    moment(&server, &config_maps("incident"));
    let (timeline, _) = changes(&server, &format!("cm {of_west}"));
    assert_eq!(summary(&timeline), ["Changed settings@west", "Deleted settings@west"]);
    let (found_later, gap) = (&timeline["changes"][1], &timeline["gaps"][0]);
    assert_eq!(found_later["gap"], json!({"from": gap["from"], "to": gap["to"]}));
    assert!(found_later["time"].is_null() && gap["to"].is_string(), "{timeline}");
}

#[test]
#[ignore = "needs k9s: run by `cargo xtask test-extra`"]
fn k9s_shows_the_deleted_pod_with_its_events() {
    let Incident { server, west: _west, pod_died, .. } = incident();
    let folder = scratch_file("config.yaml", "k9s:\n  skipLatestRevCheck: true\n").with_file_name("");
    let variables = [("KUBECONFIG", server.kubeconfig()), ("K9S_CONFIG_DIR", folder.clone()), ("K9S_LOGS_DIR", folder)];
    let [kubefan, k9s] = [kubefan_binary(), Tool::K9s.path().unwrap()].map(|path| path.display().to_string());
    let k9s = Terminal::running(
        &format!("'{kubefan}' at {pod_died} -- '{k9s}' -n incident -c pods --splashless"),
        &variables,
    );

    assert_omits(&k9s.shows(&["web-0@west", "OOMKilled", "fleet-at-20"]), &["cluster-unreachable"]);
    k9s.press("d");
    k9s.shows(&["Exit Code:", "OOMKilling", "Memory cgroup out of memory"]);
    k9s.press("Escape");
    k9s.shows(&["pods(incident)[1]"]);
    k9s.press(": events Enter");
    k9s.shows(&["events(incident)[1]", "OOMKilling"]);
    // It would show an error as an empty list.
    k9s.press(": statefulsets Enter");
    k9s.shows(&["cluster-unreachable@west"]);
}
