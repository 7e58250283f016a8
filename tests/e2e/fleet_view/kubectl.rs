//! kubectl on members whose objects all have the same names.

use serde_json::json;
use xtask::eventually;

use super::real_pair::{real_pair, view};
use super::setup::*;
use crate::shared::fleet;

const PAIRS: [(&str, &str); 2] = [("east", "west"), ("west", "east")];

#[track_caller]
fn kubectl(words: &str) -> String {
    view().kubectl(&format!("-n shop {words}")).clean()
}

#[test]
fn get_shows_each_copy_in_every_output_format() {
    assert_eq!(
        kubectl("get deploy,svc,nodes -o name").replace('\n', " "),
        "deployment.apps/web@east deployment.apps/web@west service/web@east service/web@west node/node@east node/node@west "
    );
    let wide = view().kubectl("get pods -n shop -l app=solo -o wide --no-headers").rows();
    for (row, (here, there)) in wide.iter().zip(PAIRS) {
        assert_eq!([&row[0], &row[row.len() - 1]], [&format!("solo@{here}"), here]);
        assert_omits(&row.concat(), &[there]);
        let yaml = kubectl(&format!("get deploy web@{here} -o yaml"));
        assert_mentions(&yaml, &[&format!("name: web@{here}"), &format!("image: {here}-image")]);
        assert_omits(&yaml, &[there]);
    }
    assert_eq!(wide.len(), 2);
    assert_eq!(kubectl("get svc web@west -o jsonpath={.spec.clusterIP}"), "127.77.9.2");
    let sorted =
        view().kubectl("get pods -n shop -l app=solo --sort-by .spec.activeDeadlineSeconds --no-headers").rows();
    assert_eq!([&sorted[0][0], &sorted[1][0]], ["solo@west", "solo@east"]);
    let all = kubectl("get all");
    assert_mentions(&all, &["pod/solo@east", "service/web@west", "deployment.apps/web@east", "replicaset.apps/web-"]);
}

#[test]
fn get_watch_prints_changes_from_every_member_on_the_fleet_view_and_the_mirror() {
    let pair = real_pair();
    create_pods(&pair.east.cluster, "printed", ["first"]);
    let watches = [view().kubectl_command("get pods"), pair.hub.kubectl_command("get pods.fleet")];
    let watches = watches.map(|command| command.words("-n printed -w --output-watch-events").spawn());
    watches.iter().for_each(|watch| watch.wait_for_output("first@east"));
    create_pods(&pair.west.cluster, "printed", ["first"]);
    for watch in &watches {
        watch.wait_for_output("first@west");
        let printed = watch.stdout();
        let ends = |line: &str| {
            line.split_whitespace()
                .enumerate()
                .filter(|(at, _)| [0, 1, 6].contains(at))
                .map(|(_, word)| word)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let rows: Vec<_> = printed.lines().map(ends).collect();
        assert_eq!(rows, ["EVENT NAME CLUSTER", "ADDED first@east east", "ADDED first@west west"]);
    }
}

#[test]
fn describe_follows_references_within_one_cluster() {
    let pair = real_pair();
    for (member, (here, there)) in [&pair.east, &pair.west].into_iter().zip(PAIRS) {
        let slice = json!({
            "metadata": {"name": "web", "labels": {"kubernetes.io/service-name": "web"}},
            "addressType": "FQDN",
            "endpoints": [{"addresses": [format!("{here}.example.com")]}],
            "ports": [{"name": "", "port": 80}],
        });
        member.cluster.create("/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices", &slice);
        let image = format!("{here}-image");
        let event = format!("noticed in {here}");
        let node = format!("node@{here}");
        let web_pod = format!("{}@{here}", member.web_pod);
        let cases = [
            ("pod solo", vec![image.as_str(), &event, &node]),
            ("deployment web", vec![&image, "NewReplicaSet:   web-", "Scaled up replica set"]),
            ("node node", vec![&web_pod, &event]),
        ];
        for (object, wanted) in cases {
            let described = kubectl(&format!("describe {object}@{here}"));
            assert_mentions(&described, &wanted);
            assert_omits(&described, &[there]);
        }
    }
    for (here, there) in PAIRS {
        let described = kubectl(&format!("describe service web@{here}"));
        assert_mentions(&described, &[&format!("{here}.example.com")]);
        assert_omits(&described, &[there]);
    }
}

#[test]
fn logs_come_from_the_cluster_that_was_named() {
    let pair = real_pair();
    for (member, (here, _)) in [&pair.east, &pair.west].into_iter().zip(PAIRS) {
        assert_eq!(kubectl(&format!("logs solo@{here}")), format!("{here} says hello from solo\n"));
        for owner in ["deploy", "svc"] {
            assert_eq!(
                kubectl(&format!("logs {owner}/web@{here}")),
                format!("{here} says hello from {}\n", member.web_pod)
            );
        }
    }
    // kubectl takes the pods in the order of a Go map.
    let mut selected: Vec<_> = kubectl("logs -l app=solo").lines().map(str::to_owned).collect();
    selected.sort();
    assert_eq!(selected, ["east says hello from solo", "west says hello from solo"]);

    let through_fleet = view().kubectl_command("logs -n shop -f solo@west").spawn();
    let through_member = pair.hub.member("west").kubectl_command("logs -n shop -f solo").spawn();
    for following in [through_fleet, through_member] {
        following.wait_for_output("west says hello");
        pair.west.kubelet.say(&format!("more to {}", following.id()));
        following.wait_for_output(&format!("west says more to {} from solo", following.id()));
    }
}

#[test]
fn events_belong_to_their_own_copy() {
    assert_mentions(&kubectl("events"), &["Pod/solo@east", "Pod/solo@west"]);
    assert_mentions(&kubectl("get events"), &["noticed in east", "noticed in west"]);
    for (here, there) in PAIRS {
        let events = kubectl(&format!("events --for pod/solo@{here}"));
        assert_mentions(&events, &[&format!("noticed in {here}")]);
        assert_omits(&events, &[there]);
    }
}

#[test]
fn top_gives_each_copy_a_row_and_skips_a_member_without_metrics() {
    let pair = real_pair();
    let server = serving(&[("east", &pair.east.cluster), ("north", &fleet().north), ("west", &pair.west.cluster)]);
    let top = server.fleet().kubectl("top pods -n shop --no-headers");
    assert_eq!(top.stderr, "");
    assert_eq!(top.rows(), [["solo@east", "10m", "64Mi"], ["solo@west", "20m", "64Mi"]]);
    let nodes = view().kubectl("top nodes --no-headers").rows();
    assert_eq!([&nodes[0][..3], &nodes[1][..3]], [["node@east", "100m", "2%"], ["node@west", "200m", "5%"]]);
    assert_mentions(&kubectl("top pod solo@west"), &["20m"]);
}

#[test]
fn wait_ends_only_when_the_named_copy_has_changed() {
    let pair = real_pair();
    create_pods(&pair.east.cluster, "awaited", ["twin", "single"]);
    create_pods(&pair.west.cluster, "awaited", ["twin"]);
    pair.east.kubelet.run_pods("awaited");
    let wait = |words: &str| view().kubectl_command(&format!("wait -n awaited {words}"));
    wait("pod/twin@east pod/single --for condition=Ready").run().clean();
    for unmet in ["pod/twin@west --for condition=Ready", "pod/single --for delete", "pod/twin@east --for delete"] {
        assert_mentions(&wait(unmet).arg("--timeout=2s").run().failed(), &["timed out"]);
    }
    let waiting = ["pod/twin@west --for condition=Ready", "pod/single --for delete"];
    let waiting = waiting.map(|words| wait(words).words("--timeout=2m -v 6").spawn());
    waiting.iter().for_each(|wait| wait.wait_for_output("watch=true"));
    pair.west.kubelet.run_pods("awaited");
    pair.east.cluster.delete(&format!("{}/single?gracePeriodSeconds=0", pods("awaited")));
    waiting.iter().for_each(|wait| _ = wait.wait().ok());
}

#[test]
fn rollout_status_follows_the_named_copy() {
    let pair = real_pair();
    for member in [&pair.east, &pair.west] {
        member.cluster.create_namespace("rolling");
        member.cluster.kubectl("create deployment app -n rolling --image app").ok();
        eventually("its pod", || !member.cluster.get(&pods("rolling")).names().is_empty());
    }
    let status = |name: &str| view().kubectl_command(&format!("rollout status -n rolling deploy/{name}"));
    let west = status("app@west").spawn();
    west.wait_for_output("Waiting for deployment");
    pair.east.kubelet.run_pods("rolling");
    assert_mentions(&status("app@east").run().clean(), &["\"app@east\" successfully rolled out"]);
    assert!(west.is_running());
    pair.west.kubelet.run_pods("rolling");
    assert_mentions(&west.wait().clean(), &["\"app@west\" successfully rolled out"]);
}

#[test]
fn explain_knows_built_in_types_and_those_of_a_single_member() {
    assert_mentions(&kubectl("explain deployments.spec.replicas"), &["Number of desired pods"]);
    assert_mentions(&kubectl("explain gadgets"), &["A Gadget for tests."]);
}
