//! The table of references against the schemas of real members.

use std::collections::{BTreeMap, BTreeSet};

use kubefan::references::{ANY_TYPE, Shape, TYPES, expand};
use xtask::ClusterConfig;
use xtask::programs::Version;

use super::exceptions::{NOT_IN_SCHEMAS, UNCHANGED};
use super::schemas::{self, Field};

const EVERY_API: &str = "--runtime-config=api/all=true --feature-gates=AllAlpha=true,AllBeta=true";

/// One whole path of the table, for one resource.
struct Entry {
    group: &'static str,
    path: String,
    shape: Shape,
    names_a_field: bool,
}

#[test]
#[ignore = "takes a minute: run by `cargo xtask test-extra`"]
fn every_reference_and_selector_in_the_members_openapi_is_in_the_table_or_excepted() {
    let mut fields = Vec::new();
    let mut kinds = BTreeSet::new();
    for version in [Version::Current, Version::V1_29, Version::V1_24] {
        let member = ClusterConfig::new("alpha").version(version).flags(EVERY_API).start();
        let served = schemas::served_by(&member, version);
        fields.extend(served.0);
        kinds.extend(served.1.iter().map(|kind| kind.to_lowercase()));
    }
    let mut entries = entries_by_resource();
    let mut unused: BTreeSet<_> = UNCHANGED.iter().flat_map(|(_, names)| names.split_whitespace()).collect();
    let exceptions = unused.clone();
    let mut faults = BTreeMap::new();
    for field in &fields {
        let mut is_in_table = false;
        for resource in [field.resource.as_str(), "*"] {
            for entry in entries.get_mut(resource).into_iter().flatten().filter(|entry| entry.applies_to(field)) {
                entry.names_a_field |= entry.names(field);
                is_in_table |= entry.covers(field);
            }
        }
        if !is_in_table && is_reference_shaped(field, &kinds) {
            let names = [format!("{}.{}", field.owner, field.key), format!("*.{}", field.key)];
            match names.iter().find_map(|name| exceptions.get(name.as_str())) {
                Some(exception) => _ = unused.remove(exception),
                None => {
                    let place = format!("is neither in the table nor excepted: {} {}", field.resource, field.path);
                    faults.insert(names[0].clone(), place);
                }
            }
        }
    }
    let mut unseen: BTreeSet<_> = NOT_IN_SCHEMAS.iter().flat_map(|(_, prefixes)| *prefixes).collect();
    let prefixes = unseen.clone();
    for (resource, entries) in &entries {
        for entry in entries.iter().filter(|entry| !entry.names_a_field) {
            let name = format!("{} {resource} {}", entry.group, entry.path);
            match prefixes.iter().find(|part| name.contains(**part)) {
                Some(part) => _ = unseen.remove(part),
                None => _ = faults.insert(name, format!("names no field of the shape {:?}", entry.shape)),
            }
        }
    }
    let needless = unused.into_iter().chain(unseen.into_iter().copied());
    faults.extend(needless.map(|name| (name.to_owned(), "is a needless exception".to_owned())));
    let lines: Vec<_> = faults.iter().map(|(name, fault)| format!("{name} {fault}")).collect();
    assert!(lines.is_empty(), "\n{}", lines.join("\n"));
}

/// A selector, or text whose key speaks of a name or a reference or ends in a kind, as `selectedNode` does.
fn is_reference_shaped(field: &Field, kinds: &BTreeSet<String>) -> bool {
    let key = field.key.to_lowercase();
    let ends_in = |word: &str| key.ends_with(word) || key.strip_suffix('s').is_some_and(|key| key.ends_with(word));
    match field.schema.as_str() {
        "boolean" | "integer" => false,
        _ if key.contains("selector") || field.schema.ends_with("Selector") => true,
        // Namespaces keep plain names.
        _ if ends_in("namespace") => false,
        "string" | "map" => {
            ["name", "ref", "reference"].into_iter().chain(kinds.iter().map(String::as_str)).any(ends_in)
        }
        _ => false,
    }
}

fn entries_by_resource() -> BTreeMap<&'static str, Vec<Entry>> {
    let mut entries: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &(group, resources, paths) in TYPES.iter().chain(&[("*", &["*"][..], ANY_TYPE)]) {
        for resource in resources {
            let entry = |(path, shape): (Vec<_>, _)| Entry { group, path: path.join(" "), shape, names_a_field: false };
            entries.entry(*resource).or_default().extend(expand(paths).into_iter().map(entry));
        }
    }
    entries
}

impl Entry {
    fn applies_to(&self, field: &Field) -> bool {
        let (group, version) = self.group.split_once('/').unwrap_or((self.group, &field.version));
        group == "*" || (group, version) == (&field.group, &field.version)
    }

    /// Whether it rewrites this field, or a part of it.
    fn covers(&self, field: &Field) -> bool {
        let is_part = self.path.strip_prefix(&field.path).is_some_and(|rest| rest.starts_with(' '));
        is_part || self.names(field)
    }

    /// Whether this is the field that it expects, and of the expected type.
    fn names(&self, field: &Field) -> bool {
        let is = |schema: &str| field.path == self.path && field.schema == schema;
        match self.shape {
            Shape::Name(_) | Shape::NameOrWildcard(_) | Shape::Namespace | Shape::SelectorText => {
                let is_of_map = || self.path.rsplit_once(' ').is_some_and(|(map, _)| map == field.path);
                is("string") || field.owner == "ObjectMeta" && field.schema == "map" && is_of_map()
            }
            Shape::Reference(_) | Shape::Subject => field.path.strip_suffix(" name") == Some(&self.path),
            Shape::Selector | Shape::NonEmptySelector => is("LabelSelector"),
            Shape::NamesAsKeys(_) | Shape::LabelMap => is("map"),
            Shape::PodLabels => is("PodTemplateSpec"),
            Shape::Fields(_) => false,
        }
    }
}
