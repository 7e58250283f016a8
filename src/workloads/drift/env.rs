//! A container's `env`, in which the last entry of a name wins, and `$(NAME)` stands for an earlier entry's value.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::workloads::fields::Fields;

/// Removes the entries that have no effect, because a later one has the same name and none refers to that name.
pub fn remove_overridden(entries: &mut Vec<Value>) {
    let referenced: HashSet<&str> = entries.iter().flat_map(references).collect();
    let mut later = HashSet::new();
    let mut has_effect = |entry| match name_of(entry) {
        Some(name) => later.insert(name) || referenced.contains(name),
        None => true,
    };

    let mut kept: Vec<bool> = entries.iter().rev().map(&mut has_effect).collect();
    entries.retain(|_| kept.pop() == Some(true));
}

/// The names whose order matters in these copies of a list: where one refers to the other, and that other comes first in
/// some copies only.
pub fn names_in_disputed_order<'a>(lists: &[&'a Value]) -> BTreeSet<&'a str> {
    let mut resolved = HashSet::new();
    let mut unresolved = HashSet::new();
    for entries in lists.iter().filter_map(|list| list.as_array()) {
        let all: HashSet<&str> = entries.iter().filter_map(name_of).collect();
        let mut earlier = HashSet::new();
        for entry in entries {
            let name = name_of(entry).unwrap_or_default();
            for target in references(entry).filter(|target| all.contains(target)) {
                let pairs = if earlier.contains(target) { &mut resolved } else { &mut unresolved };
                pairs.insert([name, target]);
            }
            earlier.insert(name);
        }
    }
    resolved.intersection(&unresolved).flatten().copied().collect()
}

fn name_of(entry: &Value) -> Option<&str> {
    entry["name"].as_str()
}

/// `$$(NAME)` is no reference.
fn references(entry: &Value) -> impl Iterator<Item = &str> {
    let parts = entry.text("/value").split("$$").flat_map(|part| part.split("$(").skip(1));
    parts.filter_map(|part| part.split_once(')')).map(|(name, _)| name)
}
