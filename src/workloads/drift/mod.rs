//! The fields in which the clusters' copies of one object differ.

mod env;
mod normalize;
mod quantities;
mod suffixes;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

pub use self::normalize::normalize;
use super::fields::UNREADABLE;
use super::group_kind::GroupKind;

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Difference {
    /// As in `spec.template.spec.containers[web].image`.
    pub path: String,
    /// The most common first.
    pub variants: Vec<Variant>,
}

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Variant {
    /// Null where the field is not set.
    pub value: Value,
    pub clusters: Vec<String>,
    /// False for a value that more clusters have than any other, or might have if all had answered.
    pub drifted: bool,
}

/// `copies` pairs each cluster's name with its copy.
pub fn differences(group_kind: GroupKind, copies: &[(&str, &Value)]) -> Vec<Difference> {
    let copies: Vec<_> = copies.iter().filter(|(_, object)| object[UNREADABLE].is_null()).collect();
    let normalized: Vec<_> = copies.iter().map(|(_, object)| normalize(group_kind, object)).collect();
    let clusters = copies.iter().map(|(cluster, _)| *cluster);
    let mut found = differences_of_normalized(&clusters.zip(&normalized).collect::<Vec<_>>());
    if (group_kind.group, group_kind.kind) == ("", "Secret") {
        found.iter_mut().filter(|difference| !difference.path.starts_with("metadata.labels")).for_each(redact);
    }
    found
}

/// Redacts nothing.
pub fn differences_of_normalized(copies: &[(&str, &Value)]) -> Vec<Difference> {
    let (clusters, normalized): (Vec<_>, Vec<_>) = copies.iter().copied().unzip();
    let mut found = Vec::new();
    compare("", &normalized, &mut |path, values| {
        let variants = variants(clusters.iter().copied().zip(values.iter().copied()));
        found.push(Difference { path: path.to_owned(), variants });
    });
    found
}

/// Takes the mark off each value that the clusters that did not answer could make the most common one. An outage
/// would otherwise turn a majority into a tie, and mark copies that have not changed.
pub fn allow_for_unanswered(differences: &mut [Difference], unanswered: usize) {
    for Difference { variants, .. } in differences {
        let most = variants.first().map_or(0, |variant| variant.clusters.len());
        variants.iter_mut().for_each(|variant| variant.drifted &= variant.clusters.len() + unanswered <= most);
    }
}

pub fn drifted_clusters(differences: &[Difference]) -> BTreeSet<&str> {
    let drifted = differences.iter().flat_map(|difference| &difference.variants).filter(|variant| variant.drifted);
    drifted.flat_map(|variant| &variant.clusters).map(String::as_str).collect()
}

/// Groups clusters by the value that they have.
pub fn variants<'a>(values: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Vec<Variant> {
    let mut variants: Vec<Variant> = Vec::new();
    for (cluster, value) in values {
        match variants.iter_mut().find(|variant| variant.value == *value) {
            Some(variant) => variant.clusters.push(cluster.to_owned()),
            None => variants.push(Variant { value: value.clone(), clusters: vec![cluster.to_owned()], drifted: true }),
        }
    }

    variants.sort_by_key(|variant| std::cmp::Reverse(variant.clusters.len()));
    if let [first, rest @ ..] = variants.as_mut_slice() {
        first.drifted = rest.first().is_some_and(|second| second.clusters.len() == first.clusters.len());
    }
    variants
}

fn redact(difference: &mut Difference) {
    for (index, variant) in difference.variants.iter_mut().filter(|variant| !variant.value.is_null()).enumerate() {
        variant.value = format!("(secret value {})", index + 1).into();
    }
}

fn compare(path: &str, values: &[&Value], report: &mut impl FnMut(&str, &[&Value])) {
    if are_equal(values) {
        return;
    }
    let values = &quantities::in_one_notation(path, values);
    if are_equal(values) {
        return;
    }

    // A list element that some copies lack is reported once, not field by field.
    let is_missing_element = path.ends_with(']') && values.iter().any(|value| value.is_null());
    let set = || values.iter().filter(|value| !value.is_null());
    let same_type = set().all(|value| value.is_object()) || set().all(|value| value.is_array());
    let children = values.iter().map(|value| children(value)).collect::<Option<Vec<_>>>();
    let Some(children) = children.filter(|_| same_type && !is_missing_element) else { return report(path, values) };
    let segments: BTreeSet<_> = children.iter().flat_map(BTreeMap::keys).collect();

    // An empty object can differ in meaning from an absent one, as with `emptyDir: {}`.
    if segments.is_empty() && !path.contains("metadata") {
        return report(path, values);
    }

    for segment in segments {
        let inner: Vec<_> =
            children.iter().map(|children| children.get(segment).copied().unwrap_or(&Value::Null)).collect();
        compare(format!("{path}{segment}").trim_start_matches('.'), &inner, report);
    }
    // Elements are matched by name, which ignores their order.
    if path.ends_with(".initContainers") {
        compare_order(path, values, |_| true, report);
    } else if path.ends_with(".env") {
        let disputed = env::names_in_disputed_order(values);
        compare_order(path, values, |name| name.as_str().is_some_and(|name| disputed.contains(name)), report);
    }
}

fn are_equal(values: &[&Value]) -> bool {
    values.windows(2).all(|pair| pair[0] == pair[1])
}

/// The fields or elements of a value, by path segment. `None` for a value that is compared as a whole.
fn children(value: &Value) -> Option<BTreeMap<String, &Value>> {
    match value {
        Value::Null => Some(BTreeMap::new()),
        Value::Object(fields) => Some(fields.iter().map(|(key, value)| (field_segment(key), value)).collect()),
        Value::Array(elements) if elements.iter().all(Value::is_object) => {
            let by_index = || elements.iter().enumerate().map(|(index, it)| (format!("[{index}]"), it)).collect();
            Some(by_name(elements).unwrap_or_else(by_index))
        }
        _ => None,
    }
}

/// `None` unless each has a name. The second of one name is `[NAME#2]`, so that a repeat shifts no other element.
fn by_name(elements: &[Value]) -> Option<BTreeMap<String, &Value>> {
    let mut counts = BTreeMap::new();
    let mut named = BTreeMap::new();
    for element in elements {
        let name = element["name"].as_str()?;
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        named.insert(if *count == 1 { format!("[{name}]") } else { format!("[{name}#{count}]") }, element);
    }
    Some(named)
}

fn field_segment(key: &str) -> String {
    let plain = key.chars().all(|character| character.is_alphanumeric() || "-_".contains(character));
    if plain && !key.is_empty() { format!(".{key}") } else { format!(".{key:?}") }
}

fn compare_order(
    path: &str,
    lists: &[&Value],
    matters: impl Fn(&Value) -> bool,
    report: &mut impl FnMut(&str, &[&Value]),
) {
    let names =
        |list: &&Value| list.as_array().into_iter().flatten().map(|it| it["name"].clone()).filter(&matters).collect();
    let mut orders: Vec<Vec<Value>> = lists.iter().map(names).collect();
    let all = orders.clone();
    orders.iter_mut().for_each(|order| order.retain(|name| all.iter().all(|other| other.contains(name))));
    let orders: Vec<_> = orders.into_iter().map(Value::Array).collect();
    compare(&format!("{path}[*].name"), &orders.iter().collect::<Vec<_>>(), report);
}

#[cfg(test)]
mod tests;
