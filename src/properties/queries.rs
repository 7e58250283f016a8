//! Filter, top and count equal a plain evaluation of the whole list, in every form and however it is paged.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use axum::extract::State;
use http::{HeaderMap, StatusCode, Uri};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::local_fleet::{discovery, get, start};
use super::query_limits::{self, Answer};
use super::query_model::{KEYS, Key, Pod, TERMS, Term, compare, pod};
use super::seeded;
use crate::api::field_selector::FieldSelector;
use crate::api::query::Query;
use crate::client::Transport;
use crate::query::QueryLimit;

const MEMBERS: usize = 4;
const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/// An `Accept` header and an `includeObject`.
const FORMS: &[(&str, &str)] =
    &[("application/json", ""), (METADATA, ""), (TABLE, "None"), (TABLE, "Metadata"), (TABLE, "Object")];

type Pods = Arc<Mutex<Vec<Pod>>>;

/// Even members can select by `status.phase`, and the last sends its metadata after its items.
async fn member(State(pods): State<Pods>, uri: Uri, headers: HeaderMap) -> (StatusCode, String) {
    let ["", index, "api", "v1", "pods"] = uri.path().split('/').collect::<Vec<_>>()[..] else {
        return (StatusCode::OK, discovery(&uri));
    };
    let query = Query::parse(uri.query().unwrap_or_default());
    let index = index.parse::<usize>().unwrap();
    let fields = FieldSelector::parse(query.get("fieldSelector").unwrap_or("")).unwrap();
    if let Some(term) = fields.0.iter().find(|term| index % 2 == 1 || term.field != "status.phase") {
        let status = json!({"kind": "Status", "message": format!("field label not supported: {}", term.field)});
        return (StatusCode::BAD_REQUEST, status.to_string());
    }
    let mut pods = pods.lock().unwrap().clone();
    pods.retain(|pod| {
        pod.cluster == format!("m{index}") && fields.0.iter().all(|term| (pod.phase() == term.value) == term.equal)
    });
    let from = query.number("continue").unwrap().unwrap_or(0) as usize;
    let to = pods.len().min(from + query.number("limit").unwrap().unwrap() as usize);
    let metadata =
        json!({"resourceVersion": "7", "continue": if to < pods.len() { to.to_string() } else { String::new() }});
    let form = (headers["accept"].to_str().unwrap(), query.get("includeObject").unwrap_or_default());
    let items: Value = pods[from..to].iter().map(|pod| item(pod, form)).collect();
    let columns = json!([{"name": "Name", "format": "name"}, {"name": "Status"}, {"name": "Restarts"}]);
    let list = match form.0 {
        accept if accept.contains("Table") => {
            format!(r#"{{"kind":"Table","metadata":{metadata},"columnDefinitions":{columns},"rows":{items}}}"#)
        }
        accept if accept.contains("Metadata") => {
            format!(r#"{{"kind":"PartialObjectMetadataList","metadata":{metadata},"items":{items}}}"#)
        }
        _ if index == MEMBERS - 1 => format!(r#"{{"items":{items},"kind":"PodList","metadata":{metadata}}}"#),
        _ => format!(r#"{{"kind":"PodList","metadata":{metadata},"items":{items}}}"#),
    };
    (StatusCode::OK, list)
}

fn item(pod: &Pod, (accept, include): (&str, &str)) -> Value {
    let whole = pod.to_json();
    let partial =
        json!({"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": whole["metadata"]});
    match include {
        "" if accept.contains("Metadata") => partial,
        "" => whole,
        "None" => json!({"cells": pod.cells(), "object": null}),
        "Metadata" => json!({"cells": pod.cells(), "object": partial}),
        _ => json!({"cells": pod.cells(), "object": whole}),
    }
}

/// Each page's items or rows.
async fn pages(kubefan: &Transport, selector: &[String], form: (&str, &str), limit: usize) -> Vec<Vec<Value>> {
    let mut pages = Vec::new();
    let mut token = String::new();
    while pages.is_empty() || !token.is_empty() {
        let query = Query::default().with("fieldSelector", selector.join(",")).with("includeObject", form.1);
        let query = query.with("strict", true).with("limit", limit).with("continue", &token);
        let page = get(kubefan, &format!("/api/v1/pods{query}"), form.0).await;
        pages.push(
            page[if form.0 == TABLE { "rows" } else { "items" }].as_array().unwrap_or_else(|| panic!("{page}")).clone(),
        );
        token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
    }
    pages
}

#[derive(Debug)]
struct Case {
    terms: Vec<Term>,
    keys: Vec<(Key, bool)>,
    form: (&'static str, &'static str),
    limit: usize,
    top: usize,
}

/// Returns how many pods matched.
async fn check(kubefan: &Transport, pods: &[Pod], Case { terms, keys, form, limit, top }: Case) -> usize {
    let whole = pages(kubefan, &[], form, 0).await.concat();
    assert_eq!(whole.len(), pods.len());
    let mut matching: Vec<_> = pods.iter().zip(whole).filter(|(pod, _)| terms.iter().all(|term| term.1(pod))).collect();
    let items = |matching: &[(&Pod, Value)]| matching.iter().map(|(_, item)| item.clone()).collect::<Vec<_>>();
    let with_terms = |more: Vec<String>| terms.iter().map(|term| term.0.to_owned()).chain(more).collect::<Vec<_>>();

    let filtered = pages(kubefan, &with_terms(Vec::new()), form, limit).await;
    assert_eq!(filtered.concat(), items(&matching));
    // A page may be short if members apply all of its terms, as with a label selector.
    if terms.iter().any(|term| !term.0.starts_with("CLUSTER") && !term.0.starts_with("status.phase")) {
        assert!(filtered[..filtered.len() - 1].iter().all(|page| page.len() == limit), "{filtered:?}");
    }

    let mut counts = BTreeMap::<Vec<String>, u64>::new();
    for (pod, _) in &matching {
        let mut groups = vec![Vec::new()];
        for ((_, values), _) in &keys {
            let mut values: BTreeSet<String> = values(pod).into_iter().map(|(text, _)| text).collect();
            values.extend(values.is_empty().then(|| "<none>".to_owned()));
            groups = groups
                .iter()
                .flat_map(|group| values.iter().map(|it| [&group[..], std::slice::from_ref(it)].concat()))
                .collect();
        }
        groups.into_iter().for_each(|group| *counts.entry(group).or_default() += 1);
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let cells = |(group, count): (Vec<String>, u64)| group.into_iter().map(Value::from).chain([count.into()]).collect();
    let count_by = with_terms(keys.iter().map(|((key, _), _)| format!("countBy={key}")).collect());
    let counted: Vec<Value> =
        pages(kubefan, &count_by, (TABLE, ""), limit).await.concat().iter().map(|row| row["cells"].clone()).collect();
    assert_eq!(counted, counts.into_iter().map(cells).collect::<Vec<Value>>());

    let matched = matching.len();
    matching.sort_by(|a, b| {
        keys.iter().fold(Ordering::Equal, |order, (key, down)| order.then(compare(a.0, b.0, key, *down)))
    });
    matching.truncate(top);
    let sort_by = keys.iter().map(|((key, _), down)| format!("sortBy={}{key}", if *down { "-" } else { "" }));
    let first = pages(kubefan, &with_terms(sort_by.chain([format!("top={top}")]).collect()), form, limit).await;
    assert_eq!(first, [items(&matching)]);
    matched
}

#[test]
fn filter_top_and_count_equal_a_plain_evaluation_of_the_whole_list() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let shared = Pods::default();
    let kubefan = runtime.block_on(start(MEMBERS, axum::Router::new().fallback(member).with_state(shared.clone())));
    let case = (
        prop::collection::vec(select(TERMS), 0..3),
        prop::collection::vec((select(KEYS), any::<bool>()), 1..3),
        select(FORMS),
        0..8_usize,
        1..12_usize,
    );
    let case = case.prop_map(|(terms, keys, form, limit, top)| Case { terms, keys, form, limit, top });
    let cases = (prop::collection::vec(prop::collection::vec(pod(), 0..14), MEMBERS), case);
    let partly_matching = std::cell::Cell::new(0);
    let outcome = TestRunner::new(seeded(200)).run(&cases, |(mut members, case)| {
        for (index, pods) in members.iter_mut().enumerate() {
            for (number, pod) in pods.iter_mut().enumerate() {
                pod.cluster = format!("m{index}");
                pod.name = format!("p{number}");
            }
        }
        let pods = members.concat();
        shared.lock().unwrap().clone_from(&pods);
        let matched = runtime.block_on(check(&kubefan, &pods, case));
        partly_matching.set(partly_matching.get() + usize::from(matched > 0 && matched < pods.len()));
        Ok(())
    });
    outcome.unwrap();
    assert!(partly_matching.get() > 80, "only {} filters were put to the test", partly_matching.get());
}

#[test]
fn a_query_on_a_nested_object_stops_at_its_limits_and_can_be_interrupted() {
    let outcomes = std::cell::RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(seeded(150)).run(&prop::collection::vec(any::<u8>(), 4..14), |recipe| {
        // Only the fuzz target has an allocator that measures.
        let run = |job: &mut dyn FnMut()| {
            job();
            0
        };
        outcomes.borrow_mut().insert(match query_limits::check(&[&[0xff], &recipe[..]].concat(), &run) {
            Some(Ok(Answer::Counts(_))) => "counts",
            Some(Ok(Answer::Top(_))) => "top",
            Some(Err(QueryLimit::Work)) => "work",
            Some(Err(QueryLimit::Groups)) => "groups",
            Some(Err(QueryLimit::Memory(_))) => "memory",
            Some(Ok(Answer::NoMatch)) | None => "other",
        });
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(Vec::from_iter(outcomes.take()), ["counts", "groups", "memory", "other", "top", "work"]);
}
