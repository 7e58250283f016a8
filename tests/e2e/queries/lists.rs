//! Filters, top and counts.

use serde_json::json;
use xtask::{Reply, Scripted};

use super::setup::{ask, names, oncall, selecting};
use crate::configuration::setup::local_kubectl;
use crate::fleet_view::setup::{metadata_only, pages, pods, serving};

/// Other tests have pods in other namespaces.
const ALL: &str = "pods.fleet -A -l role";

#[test]
fn printed_columns_are_compared_whatever_the_output_is() {
    let selector = "STATUS!=Running,RESTARTS>3,NAMESPACE=oncall";
    let rows = ask(ALL, selector).rows();
    let shown: Vec<_> = rows[1..].iter().map(|row| [&row[1], &row[3], &row[4]].map(String::as_str)).collect();
    assert_eq!(shown, [["crashing@east", "CrashLoopBackOff", "7"], ["crashing@west", "CrashLoopBackOff", "12"]]);
    assert_eq!(
        names("pods.fleet -o name", selector),
        ["east", "west"].map(|it| format!("pod.fleet.kubefan.io/crashing@{it}"))
    );
    assert_eq!(names("pods.fleet", "IP=10.17.0.1,NOMINATED_NODE=<none>,READY>0"), ["web-0@north"]);
}

#[test]
fn an_image_is_found_in_every_kind_of_template() {
    let found = names("deployments.fleet,cronjobs.fleet", r"image=~log4j:2\.1[0-4]");
    let found: Vec<_> = found.iter().map(|name| name.replace(".fleet.kubefan.io", "")).collect();
    assert_eq!(
        found,
        ["deployment/search@east", "deployment/search@west", "cronjob/report@east", "cronjob/report@west"]
    );
}

#[test]
fn top_gives_the_first_of_the_whole_fleet_in_one_page() {
    let wanted = ["crashing@west", "crashing@east", "web-1@north", "web-1@east"];
    assert_eq!(names("pods.fleet --chunk-size 2", "sortBy=-restarts,top=4"), wanted);
    assert_eq!(names("pods.fleet", "sortBy=-RESTARTS,top=4"), wanted);
    assert_eq!(names("pods.fleet", "sortBy=-restarts,top=10").len(), 9);
    let by_memory = "sortBy=-spec.containers[*].resources.limits.memory,sortBy=-CLUSTER,top=2";
    assert_eq!(names("pods.fleet", by_memory), ["crashing@west", "crashing@north"]);
    assert_eq!(names("pods.fleet", "health=Healthy,top=3"), ["web-0@east", "web-1@east", "web-0@north"]);
}

#[test]
fn a_count_is_a_table_with_the_largest_group_first() {
    let printed = |words, selector| ask(words, selector).rows().iter().map(|row| row.join(" ")).collect::<Vec<_>>();
    let counts = printed(ALL, "countBy=CLUSTER,countBy=STATUS,metadata.namespace=oncall");
    assert_eq!(
        counts[..5],
        [
            "NAMESPACE CLUSTER STATUS COUNT",
            "east Running 2",
            "north Running 2",
            "west Running 2",
            "east CrashLoopBackOff 1"
        ]
    );
    assert_eq!(printed("pods.fleet", "countBy=owner,top=1"), ["OWNER COUNT", "web 6"]);
    assert_eq!(printed("namespaces.fleet", "countBy=name,name=oncall"), ["NAME COUNT", "oncall 3"]);
    let groups = json!([{"values": {"owner": "web"}, "count": 6}]);
    assert_eq!(ask("pods.fleet -o json", "countBy=owner,top=1").json()["items"][0]["groups"], groups);
    let waiting = oncall().hub.kubectl("wait pods.fleet -n oncall --for delete --field-selector countBy=owner");
    assert!(waiting.failed().contains("countBy and sum give no objects"));
}

#[test]
fn each_key_finds_what_the_manual_says() {
    let crashing = ["crashing@east", "crashing@north", "crashing@west"];
    for (resource, selector, wanted) in [
        ("pods", "health=Degraded", &crashing[..]),
        ("pods", "spec.containers[*].image=shop/crashing", &crashing),
        ("pods", "metadata.annotations['a.example/b']=crashing", &crashing),
        ("pods", r#"status.conditions[?(@.type=="Ready")].status!=True"#, &crashing),
        ("pods", "spec.containers[*].resources.limits.memory>500Mi", &crashing),
        ("pods", "status.podIP=,age<1h,AGE<1h,kind=Pod,metadata.creationTimestamp>2020-01-01", &crashing),
        ("pods", "age>2d", &[]),
        ("pods", "owner=crashing,spec.dnsPolicy=ClusterFirst", &crashing),
        ("pods", "owner=crashing@west", &["crashing@west"]),
        ("pods", "name=crashing", &crashing),
        ("pods", "metadata.name=~^cra,CLUSTER=~st$", &["crashing@east", "crashing@west"]),
        ("pods", "metadata.labels.role=web-1,CLUSTER=north", &["web-1@north"]),
        ("pods", "ip=10.14.0.1", &["web-0@east"]),
        ("pods", "name|image|ip|host=~0.10$,restarts>=4", &["web-1@east", "web-1@north"]),
        ("services", "ip=192.0.2.17", &["shop@north"]),
        ("ingresses", r"host=~^west\.", &["shop@west"]),
    ] {
        assert_eq!(names(&format!("{resource}.fleet"), selector), wanted, "{selector}");
    }
}

#[test]
fn a_filtered_item_is_the_same_as_in_the_whole_list_in_every_form() {
    let view = oncall().hub.fleet();
    let path = pods("oncall");
    let forms = [
        (view.clone(), "items", ""),
        (metadata_only(&view, "PartialObjectMetadataList"), "items", ""),
        (view.tables(), "rows", "None"),
        (view.tables(), "rows", "Metadata"),
        (view.tables(), "rows", "Object"),
    ];
    for (client, key, include) in forms {
        let read = |selector: &str| {
            let mut list = client.get(&format!("{}&includeObject={include}", selecting(&path, selector))).ok();
            for item in list[key].as_array_mut().unwrap() {
                // The age moves on, and an object from a Table states its type.
                item.get_mut("cells").into_iter().for_each(|cells| cells[4] = json!(null));
                item.as_object_mut().unwrap().retain(|key, value| {
                    !matches!((key.as_str(), value.as_str()), ("kind", Some("Pod")) | ("apiVersion", Some("v1")))
                });
            }
            list.as_object_mut().unwrap().remove("metadata");
            list
        };
        let wanted = read("metadata.name!=web-0,metadata.name!=web-1");
        assert_eq!(wanted[key].as_array().unwrap().len(), 3);
        for selector in ["STATUS!=Running", "health=Degraded", "name=~^c", "STATUS!=Running,image=~crash"] {
            assert_eq!(read(selector), wanted, "{selector} as {key} with {include}");
        }
    }
}

#[test]
fn pages_are_filled_to_their_limit() {
    let pages = pages(&oncall().hub.fleet(), &format!("{}&limit=2", selecting(&pods("oncall"), "restarts>1")));
    let names: Vec<_> = pages.iter().map(Reply::names).collect();
    assert_eq!(names[..2], [["crashing@east", "web-1@east"], ["crashing@north", "web-1@north"]]);
    assert_eq!(names[2..], [["crashing@west"]]);
    assert_eq!(pages[0].ok()["metadata"].get("remainingItemCount"), None);
}

#[test]
fn local_mode_answers_queries() {
    let west = &oncall().west;
    let local = local_kubectl("", "get pods -n oncall -o name --field-selector sortBy=-restarts,top=1");
    assert_eq!(local.env("KUBECONFIG", west.kubeconfig()).run().clean(), "pod/crashing@lab\n");
}

#[test]
fn a_paged_filter_reads_each_small_member_in_one_request() {
    let members: Vec<_> = (0..4).map(|_| Scripted::with_pods(&["a", "b", "c", "d", "e"])).collect();
    let named: Vec<_> = ["m0", "m1", "m2", "m3"].into_iter().zip(members.iter().map(|member| &**member)).collect();
    let server = serving(&named);
    let found = server.fleet().get(&format!("{}&limit=8", selecting(&pods("shop"), "name=~e")));
    assert_eq!(found.names(), ["e@m0", "e@m1", "e@m2", "e@m3"]);
    assert_eq!(Vec::from_iter(members.iter().map(|member| member.calls("/pods").len())), [1; 4]);
}
