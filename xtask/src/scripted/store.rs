//! A scripted member's objects, as a history of changes.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Type;

pub struct Store {
    pub types: Vec<Type>,
    pub version: u64,
    /// Versions below this one have expired.
    pub oldest: u64,
    pub history: Vec<Change>,
    /// By plural and key, the index of each object's last change.
    latest: HashMap<(String, String), usize>,
    pub has_real_tokens: bool,
}

pub struct Change {
    pub version: u64,
    /// As a watch event's type.
    pub event: &'static str,
    pub plural: String,
    pub object: Value,
}

impl Store {
    pub fn new() -> Store {
        let namespaces = Type { namespaced: false, ..Type::namespaced("v1", "namespaces", "Namespace") };
        let types =
            vec![namespaces, Type::namespaced("v1", "pods", "Pod"), Type::namespaced("v1", "configmaps", "ConfigMap")];
        Store { types, version: 100, oldest: 1, history: Vec::new(), latest: HashMap::new(), has_real_tokens: false }
    }

    pub fn put(&mut self, plural: &str, object: Value) {
        let event = if self.find(plural, &key(&object)).is_some() { "MODIFIED" } else { "ADDED" };
        self.record(event, plural, object);
    }

    pub fn remove(&mut self, plural: &str, namespace: &str, name: &str) {
        let object = self.find(plural, &format!("{namespace}/{name}")).expect("an object to remove");
        self.record("DELETED", plural, object.clone());
    }

    pub fn compact(&mut self) {
        self.version += 1;
        self.oldest = self.version;
    }

    /// The objects as they were at that version, by key.
    pub fn objects(&self, plural: &str, version: u64) -> BTreeMap<String, &Value> {
        let mut objects = BTreeMap::new();
        for change in self.history.iter().filter(|change| change.plural == plural && change.version <= version) {
            match change.event {
                "DELETED" => objects.remove(&key(&change.object)),
                _ => objects.insert(key(&change.object), &change.object),
            };
        }
        objects
    }

    fn find(&self, plural: &str, wanted: &str) -> Option<&Value> {
        let last = &self.history[*self.latest.get(&(plural.to_owned(), wanted.to_owned()))?];
        (last.event != "DELETED").then_some(&last.object)
    }

    fn record(&mut self, event: &'static str, plural: &str, mut object: Value) {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.latest.insert((plural.to_owned(), key(&object)), self.history.len());
        self.history.push(Change { version: self.version, event, plural: plural.to_owned(), object });
    }
}

pub fn key(object: &Value) -> String {
    let field = |name| object["metadata"][name].as_str().unwrap_or_default();
    format!("{}/{}", field("namespace"), field("name"))
}
