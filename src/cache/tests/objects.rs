//! Objects in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::api::path::Path;
use crate::cache::continue_token::MemberToken;
use crate::cache::describe::own_request;
use crate::cache::dictionary::Dictionaries;
use crate::cache::object::{CachedObject, Row};
use crate::cache::render::Renderer;
use crate::cache::sorted_objects::SortedObjects;
use crate::cache::summary::SummaryPaths;
use crate::cache::summary_parts::SummaryParts;
use crate::cache::type_info::{ServedType, TypeInfo};
use crate::cache::usage::Usage;

struct Pods {
    info: TypeInfo,
    dictionaries: Arc<Dictionaries>,
    usage: Arc<Usage>,
}

impl Pods {
    fn new() -> Self {
        let path = Path::parse("/api/v1/pods").unwrap().resource().unwrap();
        let usage = Usage::new(1 << 30);
        let info = TypeInfo {
            summary: SummaryPaths::of(&path),
            served: ServedType {
                path,
                kind: "Pod".into(),
                is_namespaced: true,
                has_status: true,
                server_version: String::new(),
            },
            health: Default::default(),
            list_kind: None,
            columns: Default::default(),
            cell_rules: Some(Vec::new()),
            crd: None,
            warnings: Vec::new(),
        };
        Self { info, dictionaries: Arc::new(Dictionaries::new(usage.clone())), usage }
    }

    fn cache(&self, row: &Value, neighbour: Option<&CachedObject>) -> Arc<CachedObject> {
        let json = row.to_string();
        CachedObject::new(
            &Row::parse(json.as_bytes(), true).unwrap(),
            &self.info,
            &self.dictionaries,
            &self.usage,
            [neighbour, None],
        )
        .unwrap()
    }
}

fn row(number: u16, version: usize) -> Value {
    let metadata = json!({"namespace": "a", "name": format!("{number:04}"), "resourceVersion": version.to_string()});
    let env: Value =
        (0..20).map(|index| json!({"name": format!("SETTING_{}", index * 7919), "value": index * 104_729})).collect();
    json!({"cells": [metadata["name"], 3, null, "é\""], "conditions": [], "object": {"metadata": metadata, "spec": {"env": env}}})
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sorted_objects_and_their_snapshots_behave_as_maps(changes in prop::collection::vec((0..400_u16, prop::bool::weighted(0.7)), 600), bounds in (0..400_u16, 0..400_u16)) {
        let pods = Pods::new();
        let key = |number: u16| format!("a/{number:04}").into_bytes();
        let mut objects = SortedObjects::default();
        let mut model = BTreeMap::new();
        let mut snapshots = Vec::new();
        for (index, (number, is_present)) in changes.into_iter().enumerate() {
            let object = is_present.then(|| pods.cache(&row(number, index + 1), objects.last()));
            let former = objects.set(&key(number), object);
            let expected = if is_present { model.insert(number, index as u64 + 1) } else { model.remove(&number) };
            prop_assert_eq!(former.map(|former| former.version), expected);
            snapshots.extend((index % 100 == 99).then(|| (objects.clone(), model.clone())));
        }
        for (objects, model) in snapshots {
            let found = objects.range(&key(bounds.0), Some(&key(bounds.1))).flat_map(|(chunk, part)| &chunk[part]);
            let expected = model.iter().filter(|(number, _)| (bounds.0..bounds.1).contains(number));
            prop_assert_eq!(Vec::from_iter(found.map(|it| it.object.version)), Vec::from_iter(expected.map(|(_, version)| *version)));
            prop_assert_eq!(objects.count, model.len());
            for (chunk, _) in objects.range(b"", None) {
                prop_assert!(chunk[0].differences == SummaryParts::ALL);
                prop_assert!(chunk.windows(2).all(|pair| pair[1].differences == SummaryParts::differing(&pair[0].object, &pair[1].object)));
            }
        }
        let usage = pods.usage.clone();
        drop((objects, pods));
        prop_assert_eq!(usage.bytes(), 0);
    }
}

#[tokio::test]
async fn objects_read_back_whole_with_a_dictionary_a_base_or_neither() {
    let pods = Pods::new();
    let mut objects: Vec<Arc<CachedObject>> = Vec::new();
    for number in 0..600 {
        let neighbour = objects.last().filter(|_| number % 2 == 1);
        objects.push(pods.cache(&row(number, 1), neighbour.map(|it| &**it)));
        if let Some(training) = pods.dictionaries.train_if_due() {
            training.await.unwrap();
        }
    }
    let [alone, with_base, with_dictionary] = [0, 1, 598].map(|index| objects[index].bytes());
    assert!(with_dictionary + 100 < alone && with_base + 100 < with_dictionary);
    for (number, object) in (0..).zip(&objects) {
        let mut json = Vec::new();
        Renderer::new(&own_request(&pods.info.served.path), true, None)
            .write(&**object, Timestamp::now(), &mut json)
            .unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&json).unwrap(), row(number, 1));
    }
}

#[test]
fn a_row_with_no_usable_identity_is_refused() {
    for (pointer, value) in [
        ("/object", json!(null)),
        ("/object/metadata", json!([])),
        ("/object/metadata/name", json!("a/b")),
        ("/object/metadata/namespace", json!("")),
        ("/object/metadata/namespace", json!("n".repeat(300))),
        ("/object/metadata/resourceVersion", json!("007")),
    ] {
        let mut row = row(1, 1);
        *row.pointer_mut(pointer).unwrap() = value;
        assert!(Row::parse(row.to_string().as_bytes(), true).is_err(), "{pointer}");
    }
}

#[test]
fn a_token_that_the_member_would_refuse_is_left_to_it() {
    assert_eq!(MemberToken::decode(&MemberToken::after("a/b", 7).encode()), Some(MemberToken::after("a/b", 7)));
    for (key, version) in [("../secrets/a", 7), ("/a", 7), ("a//b", 7), ("a", 0)] {
        assert_eq!(MemberToken::decode(&MemberToken::after(key, version).encode()), None, "{key}");
    }
}
