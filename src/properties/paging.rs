//! Pages give every object exactly once, however the members page and whatever limits the client asks for.

use http::Uri;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::local_fleet::{discovery, get, start};
use super::seeded;
use crate::api::query::Query;
use crate::client::Transport;

const MEMBERS: usize = 5;

/// How a member pages.
#[derive(Clone, Copy, Debug, serde::Deserialize, serde::Serialize)]
struct Habits {
    size: usize,
    tells_the_rest: bool,
    /// As for custom resources.
    metadata_last: bool,
    /// As with a selector, a page may be short or even empty and still have a successor.
    short_pages: bool,
}

/// The members keep nothing: the namespace of the request spells the habits of them all.
async fn member(uri: Uri) -> String {
    let segments: Vec<&str> = uri.path().split('/').collect();
    let (index, namespace) = match segments[..] {
        ["", index, "api", "v1", "namespaces", namespace, "pods"] => (index.parse::<usize>().unwrap(), namespace),
        _ => return discovery(&uri),
    };
    let all: Vec<Habits> =
        serde_json::from_slice(&Vec::from_iter(percent_encoding::percent_decode_str(namespace))).unwrap();
    let habits = all[index];
    let query = Query::parse(uri.query().unwrap_or_default());
    let token = query.get("continue").unwrap_or("0-0").split_once('-').unwrap();
    let from = token.0.parse::<usize>().unwrap();
    let turn = token.1.parse::<usize>().unwrap();
    let limit = query.number("limit").unwrap().unwrap() as usize;
    let to = habits.size.min(from + if habits.short_pages { limit.min([2, 0, 5][turn % 3]) } else { limit });
    let mut metadata = json!({"resourceVersion": format!("{}", 100 + index)});
    if to < habits.size {
        metadata["continue"] = json!(format!("{to}-{}", turn + 1));
        metadata["remainingItemCount"] = json!(habits.tells_the_rest.then_some(habits.size - to));
    }
    let items: Value = (from..to).map(|number| json!({"metadata": {"name": number.to_string()}})).collect();
    match habits.metadata_last {
        true => format!(r#"{{"items":{items},"kind":"PodList","metadata":{metadata}}}"#),
        false => format!(r#"{{"kind":"PodList","metadata":{metadata},"items":{items}}}"#),
    }
}

async fn check(kubefan: &Transport, habits: &[Habits], limits: &[usize]) {
    let namespace =
        percent_encoding::utf8_percent_encode(&json!(habits).to_string(), percent_encoding::NON_ALPHANUMERIC)
            .to_string();
    let wanted: Vec<String> = habits
        .iter()
        .enumerate()
        .flat_map(|(index, it)| (0..it.size).map(move |number| format!("{number}@m{index}")))
        .collect();
    let mut names = Vec::new();
    let mut token = String::new();
    let mut versions = Vec::new();
    for limit in limits.iter().cycle().take(wanted.len() + 2) {
        let path = format!("/api/v1/namespaces/{namespace}/pods?strict&limit={limit}&continue={token}");
        let page = get(kubefan, &path, "application/json").await;
        let items = page["items"].as_array().unwrap_or_else(|| panic!("{page}"));
        assert!(*limit == 0 || items.len() <= *limit, "{page}");
        names.extend(items.iter().map(|item| item["metadata"]["name"].as_str().unwrap().to_owned()));
        // kube-apiserver tells the rest only of a full page, and the count relies on that.
        let is_exact = !habits.iter().any(|it| it.short_pages && it.tells_the_rest);
        if let Some(remaining) = page["metadata"]["remainingItemCount"].as_u64().filter(|_| is_exact) {
            assert_eq!(remaining as usize, wanted.len() - names.len(), "{page}");
        }
        versions.push(page["metadata"]["resourceVersion"].as_str().unwrap().to_owned());
        token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        if token.is_empty() {
            break;
        }
    }
    assert_eq!((names, token), (wanted, String::new()));
    let first = crate::fleet::cursor::VersionVector::decode(&versions[0]).unwrap();
    assert_eq!(
        first.members.iter().map(|(_, version)| version.as_str()).collect::<Vec<_>>(),
        ["100", "101", "102", "103", "104"]
    );
    assert!(versions.iter().all(|version| *version == versions[0]), "{versions:?}");
}

fn check_cases(count: u32, size: impl Strategy<Value = usize>, limits: impl Strategy<Value = Vec<usize>>) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let kubefan = runtime.block_on(start(MEMBERS, axum::Router::new().fallback(member)));
    let habits = (size, any::<[bool; 2]>(), prop::bool::weighted(0.25)).prop_map(
        |(size, [tells_the_rest, metadata_last], short_pages)| Habits {
            size,
            tells_the_rest,
            metadata_last,
            short_pages,
        },
    );
    let cases = (prop::collection::vec(habits, MEMBERS), limits);
    let outcome = TestRunner::new(seeded(count)).run(&cases, |(habits, limits)| {
        runtime.block_on(check(&kubefan, &habits, &limits));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn pages_give_every_object_exactly_once() {
    let limits = prop::collection::vec(prop_oneof![9 => 1..12usize, 2 => 0..60usize], 1..4);
    check_cases(300, prop_oneof![0..3usize, 0..25usize], limits);
}

/// Where the limit changes, the token of a page that was read ahead is used as another replica would use it.
#[test]
fn pages_that_are_read_ahead_give_every_object_exactly_once() {
    let limits = (prop_oneof![Just(100), Just(500), 100..130usize], 1..12usize, 100..300usize);
    let limits = limits.prop_map(|(limit, pages, other)| [vec![limit; pages], vec![other]].concat());
    check_cases(40, prop_oneof![0..3usize, Just(100), Just(500), 0..700usize], limits);
}
