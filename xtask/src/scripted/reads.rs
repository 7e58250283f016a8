//! Get, list and watch, as kube-apiserver answers them. Of selectors, only equalities are understood, and `!=` of a field.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::stream;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Type;
use super::store::{Store, key};
use crate::https::failure;
use crate::{Answer, ReceivedRequest};

const EXPIRED: &str = "too old resource version";

struct Read {
    served: Type,
    namespace: Option<String>,
    name: Option<String>,
    call: ReceivedRequest,
}

pub(super) fn answer(store: &watch::Sender<Store>, call: &ReceivedRequest) -> Answer {
    let receiver = store.subscribe();
    let store = store.borrow();
    match store.types.iter().find_map(|served| Read::parse(*served, call)) {
        None => Answer::not_found(),
        Some(read) if read.name.is_some() => read.get(&store),
        Some(read) if call.is_watch() => read.watch(&store, receiver),
        Some(read) => read.list(&store),
    }
}

impl Read {
    fn parse(served: Type, call: &ReceivedRequest) -> Option<Read> {
        let path = percent_encoding::percent_decode_str(&call.path).decode_utf8_lossy();
        let segments: Vec<_> = path.strip_prefix(&format!("{}/", served.root()))?.split('/').collect();
        let (namespace, plural, name) = match segments[..] {
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            ["namespaces", namespace, plural, name] => (Some(namespace), plural, Some(name)),
            [plural] => (None, plural, None),
            [plural, name] => (None, plural, Some(name)),
            _ => return None,
        };
        let namespace = namespace.map(String::from);
        let name = name.map(String::from);
        (plural == served.plural).then(|| Read { served, namespace, name, call: call.clone() })
    }

    fn selects(&self, object: &Value) -> bool {
        let terms = |parameter| self.call.parameter(parameter).split(',').filter_map(|term| term.split_once('='));
        let field = |path: &str| path.split('.').fold(object, |value, step| &value[step]);
        let metadata = &object["metadata"];
        self.namespace.as_ref().is_none_or(|namespace| metadata["namespace"] == *namespace)
            && self.name.as_ref().is_none_or(|name| metadata["name"] == *name)
            && terms("labelSelector").all(|(key, value)| metadata["labels"][key] == value.trim_start_matches('='))
            && terms("fieldSelector").all(|(path, value)| match path.strip_suffix('!') {
                Some(path) => field(path).as_str().unwrap_or_default() != value,
                None => field(path) == value.trim_start_matches('='),
            })
    }

    fn selected<'a>(&self, store: &'a Store, version: u64) -> Vec<&'a Value> {
        store.objects(self.served.plural, version).into_values().filter(|object| self.selects(object)).collect()
    }

    /// With the one column Name, if a Table is asked for.
    fn table(&self, objects: &[&Value], metadata: &Value) -> Option<Value> {
        let row = |object: &&Value| json!({"cells": [object["metadata"]["name"]], "object": object});
        self.call.header("accept").contains("as=Table").then(|| {
            json!({
                "kind": "Table",
                "apiVersion": "meta.k8s.io/v1",
                "metadata": metadata,
                "columnDefinitions": [{"name": "Name", "type": "string", "format": "name", "priority": 0}],
                "rows": objects.iter().map(row).collect::<Value>(),
            })
        })
    }

    fn typed(&self, object: &Value) -> Value {
        if let Some(table) = self.table(&[object], &json!({"resourceVersion": object["metadata"]["resourceVersion"]})) {
            return table;
        }
        let mut object = object.clone();
        object["apiVersion"] = self.served.api_version.into();
        object["kind"] = self.served.kind.into();
        object
    }

    fn get(&self, store: &Store) -> Answer {
        let found = self.selected(store, store.version);
        found.first().map_or_else(Answer::not_found, |object| Answer::json(&self.typed(object)))
    }

    fn list(&self, store: &Store) -> Answer {
        let start = match (self.call.parameter("continue"), self.call.parameter("resourceVersionMatch")) {
            ("", "Exact") => self.call.parameter("resourceVersion").parse().ok().zip(Some(0)),
            ("", _) => Some((store.version, 0)),
            (token, _) if store.has_real_tokens => self.read_real_token(store, token),
            (token, _) => token.split_once('-').and_then(|(version, done)| version.parse().ok().zip(done.parse().ok())),
        };
        let Some((version, done)) = start else { return Answer::failure(400, "BadRequest", "invalid continue token") };
        if version < store.oldest {
            return Answer::failure(410, "Expired", EXPIRED);
        }
        let limit = self.call.parameter("limit").parse().ok().filter(|limit| *limit > 0);
        let limit = limit.filter(|_| self.call.parameter("resourceVersion") != "0").unwrap_or(usize::MAX);
        let mut rest = self.selected(store, version).into_iter().skip(done);
        let page: Vec<_> = rest.by_ref().take(limit).collect();
        let mut metadata = json!({"resourceVersion": version.to_string()});
        if rest.len() > 0 {
            metadata["continue"] = match page.last().filter(|_| store.has_real_tokens) {
                Some(last) => {
                    let token = json!({"v": "meta.k8s.io/v1", "rv": version, "start": key(last) + "\0"});
                    URL_SAFE_NO_PAD.encode(token.to_string()).into()
                }
                None => format!("{version}-{}", done + page.len()).into(),
            };
            if self.call.parameter("labelSelector").is_empty() && self.call.parameter("fieldSelector").is_empty() {
                metadata["remainingItemCount"] = rest.len().into();
            }
        }
        if let Some(table) = self.table(&page, &metadata) {
            return Answer::json(&table);
        }
        let (kind, api_version, items) = match self.call.header("accept").contains("as=PartialObjectMetadataList") {
            true => (
                "PartialObjectMetadata",
                "meta.k8s.io/v1",
                page.iter().map(|it| json!({"metadata": it["metadata"]})).collect(),
            ),
            false => (self.served.kind, self.served.api_version, json!(page)),
        };
        let list =
            format!(r#"{{"kind":"{kind}List","apiVersion":"{api_version}","metadata":{metadata},"items":{items}}}"#);
        Answer::bytes(200, "application/json", list)
    }

    /// Returns the version, and how many objects come before the token's.
    fn read_real_token(&self, store: &Store, token: &str) -> Option<(u64, usize)> {
        let token: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let version = token["rv"].as_u64()?;
        let start = token["start"].as_str()?;
        Some((version, self.selected(store, version).partition_point(|object| key(object).as_str() < start)))
    }

    fn watch(self, store: &Store, changes: watch::Receiver<Store>) -> Answer {
        let asked = self.call.parameter("resourceVersion").parse::<u64>().ok().filter(|version| *version > 0);
        let initial = self.call.parameter("sendInitialEvents");
        let mut opening = String::new();
        let seen = match asked {
            Some(version) if initial != "true" && version < store.oldest => {
                return Answer::bytes(200, "application/json", event("ERROR", &failure(410, "Expired", EXPIRED)));
            }
            Some(version) if initial != "true" => version,
            _ if initial == "false" => store.version,
            _ => {
                let objects = self.selected(store, store.version);
                opening.extend(objects.into_iter().map(|object| event("ADDED", &self.typed(object))));
                store.version
            }
        };
        if initial == "true" {
            let metadata =
                json!({"resourceVersion": seen.to_string(), "annotations": {"k8s.io/initial-events-end": "true"}});
            opening += &event("BOOKMARK", &self.typed(&json!({"metadata": metadata})));
        }
        let events = stream::unfold((self, changes, seen), |(read, mut changes, seen)| async move {
            let (lines, seen) = {
                let store = changes.wait_for(|store| store.version > seen).await.ok()?;
                (read.events_since(&store, seen), store.version)
            };
            Some((lines, (read, changes, seen)))
        });
        Answer::bytes(200, "application/json", opening).then(events)
    }

    fn events_since(&self, store: &Store, seen: u64) -> String {
        let news = store.history.iter().filter(|change| change.version > seen && change.plural == self.served.plural);
        let selected = news.filter(|change| self.selects(&change.object));
        selected.map(|change| event(change.event, &self.typed(&change.object))).collect()
    }
}

fn event(kind: &str, object: &Value) -> String {
    format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n")
}
