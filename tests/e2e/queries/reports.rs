//! Sums, chosen fields, sorted pages and `uses`, by kubectl on the mirror, live and from the cache.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Output};

use super::setup::{running, selecting, set_status};
use crate::cache::setup::{CACHED, caching, contents};
use crate::fleet_view::setup::{assert_mentions, entries, headings, pages, pods, token_of, version_of};
use crate::shared::{Fleet, fleet};

const NAMESPACE: &str = "billing";

/// Four pods, of which one has finished and one waits for a node, three workloads, and the Secret `db`.
pub fn populate(member: &Client, namespace: &str, restarts: u32) {
    member.create_namespace(namespace);
    member.apply(&include_str!("billing.yaml").replace("namespace: shop", &format!("namespace: {namespace}")));
    set_status(member, namespace, "db-0", &running(restarts));
    set_status(member, namespace, "migrate", &json!({"phase": "Succeeded"}));
}

/// East is `env=prod`, and north is `env=dev`.
fn billing() -> &'static Fleet {
    static BILLING: LazyLock<&Fleet> = LazyLock::new(|| {
        populate(&fleet().east, NAMESPACE, 2);
        populate(&fleet().north, NAMESPACE, 9);
        fleet()
    });
    &BILLING
}

fn ask(words: &str, selector: &str) -> Output {
    billing().hub.kubectl_command(&format!("get -n {NAMESPACE} {words} --field-selector")).arg(selector).run()
}

#[track_caller]
fn printed(words: &str, selector: &str) -> Vec<String> {
    ask(words, selector).rows().iter().map(|row| row.join(" ")).collect()
}

#[test]
fn requests_are_summed_by_labels_of_pods_and_of_clusters() {
    let by_team = "countBy=metadata.labels.team,countBy=cluster.env,sum=requests.cpu";
    let wanted = [
        "METADATA.LABELS.TEAM CLUSTER.ENV COUNT REQUESTS.CPU",
        "data dev 2 1500m",
        "data prod 2 1500m",
        "checkout dev 1 300m",
        "checkout prod 1 300m",
        "<none> dev 1 100m",
        "<none> prod 1 100m",
    ];
    assert_eq!(printed("pods.fleet", by_team), wanted);
    let largest = json!({"values": {"metadata.labels.team": "data", "cluster.env": "dev"}, "count": 2, "sums": {"requests.cpu": 1.5}});
    assert_eq!(ask("pods.fleet -o json", by_team).json()["items"][0]["groups"][0], largest);

    assert_eq!(printed("pods.fleet", "cluster.env=dev,sum=restarts,sum=RESTARTS")[1..], ["4 9 9"]);
    assert_eq!(printed("pods.fleet", "name=absent,sum=requests.cpu")[1..], ["0 0"]);
    // The limit of a template's container is its request too.
    assert_eq!(
        printed("deployments.fleet", "cluster.env=~^d,sum=requests.cpu,sum=requests.memory")[1..],
        ["2 900m 2560Mi"]
    );
    assert_eq!(printed("pods.fleet --no-headers", "requests.cpu=0.3,CLUSTER=east,select=name"), ["web-0@east east"]);
}

#[test]
fn what_cannot_be_summed_is_refused_or_counted_and_never_zero() {
    for (resource, selector, wanted) in [
        ("pods", "sum=spec.nodeName", "no value of `spec.nodeName` is a number"),
        ("pods", "sum=STATUS", "no value of `STATUS` is a number"),
        ("pods", "sum=status.startTime", "`status.startTime` is no number"),
        ("pods", "sum=spec.overhed", "Did you mean `spec.overhead`?"),
        ("pods", "select=spec.nodName", "Did you mean `spec.nodeName`?"),
        ("services", "sum=requests.cpu", "services have no pod template"),
        ("pods", "uses=secert/db", "Did you mean `secret`?"),
    ] {
        assert_mentions(&ask(&format!("{resource}.fleet"), selector).failed(), &["BadRequest", wanted]);
    }

    let limits = ask("pods.fleet", "CLUSTER=east,countBy=metadata.labels.team,sum=limits.memory");
    assert_eq!(limits.rows()[1..], [["data", "2", "2Gi"], ["checkout", "1", "512Mi"], ["<none>", "1", "<none>"]]);
    assert_mentions(&limits.stderr, &["the sum of limits.memory leaves out objects that have no value: 2"]);

    let mixed = ask("pods.fleet -o json", "CLUSTER=east,sum=restarts|spec.nodeName");
    assert_mentions(&mixed.stderr, &["leaves out values that are no numbers: 3"]);
    assert_eq!(mixed.json()["items"][0]["groups"][0]["notSummed"], json!({"restarts|spec.nodeName": 3}));
    assert_mentions(&ask("pods.fleet", "cluster.evn=dev").stderr, &["no cluster of this fleet has the label evn"]);
}

#[test]
fn chosen_fields_come_as_columns_or_as_a_marked_object() {
    let selector = "select=image,select=restarts,sortBy=-restarts";
    let rows = printed("pods.fleet", selector);
    let images = "ghcr.io/acme/restore:2,postgres:17";
    let first = [format!("db-0@north {images} 9 north"), format!("db-0@east {images} 2 east")];
    assert_eq!((rows[0].as_str(), &rows[1..3], rows.len()), ("NAME IMAGE RESTARTS CLUSTER", &first[..], 9));
    assert_eq!(printed("pods.fleet --chunk-size 3", selector), rows);
    assert_eq!(printed("pods.fleet -L team", "name=db-0,CLUSTER=east,select=STATUS")[1], "db-0@east Running east data");

    let selector = "name=web-0,CLUSTER=east,select=spec.containers[?(@.name=='proxy')].image,select=requests.cpu";
    let mut pod = ask("pods.fleet -o json", selector).json()["items"][0].take();
    let metadata = pod.as_object_mut().unwrap().remove("metadata").unwrap();
    assert_eq!(
        Vec::from_iter(metadata.as_object().unwrap().keys()),
        ["annotations", "labels", "name", "namespace", "resourceVersion", "uid"]
    );
    assert_eq!(metadata["annotations"]["kubefan.io/selected"], "true");
    let spec = json!({"containers": [{"name": "proxy", "image": "envoyproxy/envoy:v1.31"}]});
    let selected = json!({"requests.cpu": ["300m"]});
    assert_eq!(
        pod,
        json!({"apiVersion": "fleet.kubefan.io/v1alpha1", "kind": "Pod", "spec": spec, "selected": selected})
    );
}

#[test]
fn a_watch_has_the_chosen_fields() {
    let member = &billing().west;
    member.create_namespace("billing-watch");
    let path = selecting(&pods("billing-watch"), "select=status.phase,select=restarts");
    let view = billing().hub.fleet();
    let watch = format!("{path}&watch=true&resourceVersion={}", version_of(&view.get(&path).ok()));
    let [mut objects, mut rows] = [view.stream(&watch), view.tables().stream(&watch)];

    super::setup::create_pod(member, "billing-watch", "web", &running(4));
    assert_eq!(objects.event()["object"]["status"], json!({"phase": "Pending"}));
    let changed = objects.event();
    assert_eq!((&changed["type"], &changed["object"]["spec"]), (&json!("MODIFIED"), &Value::Null));
    assert_eq!(changed["object"]["selected"], json!({"restarts": ["4"]}));
    assert_eq!(headings(&rows.event()["object"]), ["Name", "status.phase", "restarts", "Cluster"]);
    assert_eq!(rows.event()["object"]["rows"][0]["cells"], json!(["web@west", "Running", "4", "west"]));
}

#[test]
fn uses_finds_a_secret_in_every_template_and_not_a_config_map_of_its_name() {
    let found = printed("deployments.fleet,cronjobs.fleet -o name", "uses=secret/db,CLUSTER=east");
    assert_eq!(found, ["deployment.fleet.kubefan.io/web@east", "cronjob.fleet.kubefan.io/report@east"]);
    assert_eq!(printed("deployments.fleet -o name", "uses=cm/db@north"), ["deployment.fleet.kubefan.io/search@north"]);
    assert_eq!(printed("pods.fleet -o name", "uses!=node/billing,CLUSTER=east"), ["pod.fleet.kubefan.io/debug@east"]);
    assert_eq!(printed("pods.fleet", "CLUSTER=east,countBy=uses,top=1")[1], "node/billing 3");
}

#[test]
fn a_sorted_page_counts_the_rest_and_its_token_fits_no_other_query() {
    let view = billing().hub.fleet();
    let list = |selector, token: &str| {
        view.get(&format!("{}&limit=3&continue={token}", selecting(&pods(NAMESPACE), selector)))
    };
    let paged =
        pages(&view, &format!("{}&limit=3", selecting(&pods(NAMESPACE), "name!=debug,sortBy=-restarts,sortBy=AGE")));
    let remaining: Vec<_> = paged.iter().map(|page| page.ok()["metadata"]["remainingItemCount"].take()).collect();
    assert_eq!(remaining, [json!(3), Value::Null]);
    assert_eq!(version_of(&paged[0].ok()), version_of(&paged[1].ok()));

    for (first, other) in
        [("sortBy=name", "sortBy=-name"), ("sortBy=name", ""), ("", "sortBy=name"), ("", "restarts=0")]
    {
        let token = token_of(&list(first, "")).unwrap();
        assert_mentions(&list(other, &token).refused(400), &["the continue token is of another query"]);
    }
}

#[test]
fn the_cache_answers_as_the_members_do() {
    let Fleet { east, north, .. } = billing();
    let server = caching("pods,deployments", &[("east", east), ("north", north)]);
    let deployments = format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments");
    for (path, selector) in [
        (pods(NAMESPACE), "countBy=metadata.labels.team,countBy=registry,sum=requests.cpu,sum=limits.memory"),
        (pods(NAMESPACE), "sortBy=-requests.memory,sortBy=-name"),
        (pods(NAMESPACE), "select=STATUS,select=requests.cpu,select=uses,select=metadata.labels,sortBy=-restarts"),
        (pods(NAMESPACE), "uses=secret/db,select=containers[*].name"),
        (deployments, "select=requests.cpu,select=limits.memory,sortBy=-limits.memory,top=3"),
    ] {
        for client in [server.fleet(), server.fleet().tables()] {
            let [cached, live] = ["", ",live=true"]
                .map(|more| pages(&client, &format!("{}&limit=3", selecting(&path, &format!("{selector}{more}")))));
            assert_eq!([&cached, &live].map(|pages| pages[pages.len() - 1].header(CACHED)), ["2", "0"], "{selector}");
            let without_ages = |pages: &[xtask::Reply]| match pages[0].ok()["groups"].take() {
                Value::Null if selector.starts_with("sortBy") && pages[0].ok()["kind"] == "Table" => {
                    entries(&contents(pages)[3]).iter().map(|row| row["object"].clone()).collect()
                }
                Value::Null => contents(pages),
                groups => groups,
            };
            assert_eq!(without_ages(&cached), without_ages(&live), "{selector}");
        }
    }
}
