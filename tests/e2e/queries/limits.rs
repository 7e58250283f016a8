//! What a query may take of work and memory. The benchmark measures real sizes, and the probes meanwhile.

use serde_json::{Value, json};
use xtask::{Scripted, Server, eventually_eq};

use super::setup::selecting;
use crate::fleet_view::setup::{SHOP_PODS, column, version_of};

const WORK_LIMIT: &str = "shop/deep in cluster east takes too much work: a query may read 64 MiB for one object";

fn serving(flags: &str, member: &Scripted) -> Server {
    let server = crate::shared::hub().sandbox(&format!("--member-timeout 1m {flags}"));
    server.add("east", member);
    server
}

fn object(name: &str, spec: Value) -> Value {
    json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec})
}

/// `..a` selects `bytes` a hundred times over.
fn deep(bytes: usize) -> Value {
    object("deep", (0..100).fold(json!("x".repeat(bytes)), |inner, _| json!({"a": inner})))
}

fn repeated(term: &str, times: usize) -> String {
    vec![term; times].join(",")
}

#[test]
fn an_object_past_the_work_limit_fails_a_list_a_top_and_a_count_live_and_cached() {
    let member = Scripted::with_pods(&["a", "z"]);
    member.use_real_tokens();
    member.put("pods", deep(900_000));
    let server = serving("--memory-budget 256Mi --cache pods", &member);
    let view = server.fleet().tables();
    eventually_eq(|| view.get(SHOP_PODS).header("kubefan-cached-clusters"), "1".to_owned());

    for live in ["live=true", "live=false"] {
        let ask = |selector: &str| view.get(&selecting(SHOP_PODS, &format!("{selector},{live}")));
        for selector in [repeated("..a!=y", 32), "sortBy=..a,top=1".to_owned(), "..a!=y,countBy=name".to_owned()] {
            let refusal = ask(&selector).refused(400);
            assert!(refusal.starts_with(WORK_LIMIT), "{selector}: {refusal}");
        }
        assert_eq!(column(&ask("spec.a.a.b!~y").ok(), "Name"), ["a@east", "deep@east", "z@east"]);
    }
}

#[test]
fn an_object_past_the_work_limit_aborts_a_list_that_has_begun() {
    let member = Scripted::start();
    member.put("pods", object("ahead", json!("x".repeat(200_000))));
    member.put("pods", deep(900_000));
    let server = serving("", &member);

    let list = server.fleet().stream(&selecting(SHOP_PODS, "..a!=y"));
    assert_eq!(list.status, 200);
    assert!(list.finish().is_err());
}

#[test]
fn an_object_past_the_work_limit_ends_a_watch_with_the_cause() {
    let member = Scripted::with_pods(&["a"]);
    let server = serving("", &member);
    let view = server.fleet();
    let path = format!("{}&watch=true", selecting(SHOP_PODS, "..a!=y"));
    let mut open = view.stream(&path);
    assert_eq!(open.change(), "ADDED a@east");
    member.put("pods", deep(20_000));
    assert_eq!(open.change(), "ADDED deep@east");

    member.put("pods", deep(900_000));
    let resumed = view.stream(&format!("{path}&resourceVersion={}", version_of(&view.get(SHOP_PODS).ok())));
    for mut watch in [open, resumed, view.stream(&path)] {
        let status = std::iter::repeat_with(|| watch.event()).find(|event| event["type"] == "ERROR").unwrap();
        assert_eq!(status["object"]["code"], 400);
        assert!(status["object"]["message"].as_str().unwrap().starts_with(WORK_LIMIT), "{status}");
    }
}

#[test]
fn a_costly_object_within_the_limit_is_counted_once() {
    let member = Scripted::start();
    let mut namespace = deep(20_000);
    namespace["metadata"] = json!({"name": "deep"});
    member.put("namespaces", namespace);
    let server = serving("", &member);

    let counted = server.fleet().tables().get(&selecting("/api/v1/namespaces", "countBy=..a,countBy=name")).ok();
    let counts = Vec::from_iter(counted["rows"].as_array().unwrap().iter().map(|row| row["cells"][2].as_u64()));
    assert_eq!(counts, [Some(1); 100]);
}

#[test]
fn a_count_of_a_deep_object_is_refused_while_it_is_collected() {
    let member = Scripted::start();
    member.put("pods", deep(900_000));
    // The smaller budget has no room for the 32 MiB that a count may have.
    for (budget, limit) in [("256Mi", "whose values take 32 MiB"), ("64Mi", "19 MiB that the server's --memory-budget")]
    {
        let server = serving(&format!("--memory-budget {budget}"), &member);
        let refusal = server.fleet().tables().get(&selecting(SHOP_PODS, &repeated("countBy=..a", 16))).refused(400);
        assert!(refusal.contains(limit), "{refusal}");
    }
}

#[test]
fn a_query_that_could_never_fit_the_budget_is_not_told_to_retry() {
    let member = Scripted::start();
    for index in 0..6 {
        member.put("pods", object(&format!("large-{index}"), json!({"a": index.to_string().repeat(1_000_000)})));
    }
    member.put("pods", object("wide", json!({"b": Vec::from_iter(0..220)})));
    let server = serving("--memory-budget 32Mi", &member);
    let ask = |selector: &str| {
        server.fleet().tables().get(&format!("{}&includeObject=Object", selecting(SHOP_PODS, selector)))
    };

    let sort_keys = format!("{},top=1", repeated("sortBy=-spec.a", 5));
    for selector in ["top=5000", &sort_keys, "countBy=spec.a", "countBy=spec.b,countBy=spec.b"] {
        let reply = ask(selector);
        assert!(reply.refused(400).contains("the 4 MiB that the server's --memory-budget allows"), "{reply:?}");
        assert_eq!(reply.header("retry-after"), "", "{selector}");
    }
    assert_eq!(column(&ask("top=3").ok(), "Name").len(), 3);
}
