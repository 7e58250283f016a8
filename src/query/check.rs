//! Refuses a key that the type cannot have, so that a typo never reads as "nothing found".

use std::collections::BTreeSet;

use super::condition::{Condition, Term};
use super::field_query::{FieldQuery, KeyUse};
use super::json_path;
use super::key::{Key, Source, column_key};
use super::named::{NAMED_KEYS, Named, is_known_to_have_images};
use super::parse::CHANGES_WITH_TIME;
use super::resource_key::is_known_to_have_resources;
use super::schema::{Leaf, Mismatch, TypeSchema};
use super::sum::Sum;
use super::syntax::{DIRECTIVES, Problem, SUM, invalid};
use crate::api::error::RequestError;
use crate::api::path::ResourcePath;
use crate::api::table::Columns;
use crate::api::text::nearest;

const OTHER_KEYS: [&str; 5] = ["CLUSTER", "cluster", "limits", "requests", "uses"];
const TEMPLATE_CONTAINERS: &str = "spec.template.spec.containers";

/// A key that only the type's schema can confirm.
pub struct SchemaCheck<'a> {
    pub key: &'a Key,
    used_as: KeyUse<'a>,
}

pub fn schema_checks<'a>(keys: impl Iterator<Item = (&'a Key, KeyUse<'a>)>, of: &ResourcePath) -> Vec<SchemaCheck<'a>> {
    let mut checks = Vec::new();
    for (whole, used_as) in keys {
        // As an alternative, `image` may be asked of any type.
        let asks_image = matches!(whole.named(), Some(Named::Image | Named::Registry)) && !is_known_to_have_images(of);
        let is_unchecked = |key: &&Key| match key.source {
            Source::Path(_) => true,
            Source::Resource(_) => !is_known_to_have_resources(of),
            _ => asks_image,
        };
        checks.extend(whole.alternatives().iter().filter(is_unchecked).map(|key| SchemaCheck { key, used_as }));
    }
    checks
}

pub fn check_path(check: &SchemaCheck<'_>, schema: &TypeSchema<'_>, of: &ResourcePath) -> Result<(), RequestError> {
    let key = &check.key.text;
    let types = of.type_name();
    let filter = if let KeyUse::Filter(term) = check.used_as { Some(term) } else { None };
    let is_summed = matches!(check.used_as, KeyUse::Sum);
    let term = &if is_summed { format!("{SUM}={key}") } else { filter.map_or(key, |term| &term.text).clone() };
    let no_such_key = |text| Err(invalid(term, Problem::NoSuchKey(text)));
    let problem = match &check.key.source {
        Source::Path(path) => match (schema.follow(path), filter.map(|term| &term.condition)) {
            (Err(mismatch), _) => return no_such_key(describe(&mismatch, schema, &types)),
            _ if matches!(check.used_as, KeyUse::Select) => return Ok(()),
            (Ok(Leaf::Time | Leaf::Boolean), _) if is_summed => format!("`{key}` is no number, so it cannot be summed"),
            // An object's JSON can be searched, and it can be absent.
            (Ok(Leaf::Object { example }), condition)
                if !matches!(condition, Some(Condition::Matches(_) | Condition::Exists))
                    && !filter.is_some_and(Term::accepts_absence) =>
            {
                let column = if key == "status" { ", or the printed column `STATUS`" } else { "" };
                format!("`{key}` is an object: name one of its fields, such as `{key}.{example}`{column}")
            }
            (Ok(Leaf::Time), Some(Condition::Compares(_, bound))) if bound.time.is_none() => {
                format!("`{key}` is a time: compare it with one, such as 2026-01-31T12:00:00Z")
            }
            (Ok(Leaf::Number), Some(Condition::Compares(_, bound))) if bound.quantity.is_none() => {
                format!("`{key}` is a number")
            }
            (Ok(Leaf::Boolean), Some(Condition::Compares(..))) => format!("`{key}` is true or false"),
            (Ok(Leaf::Boolean), Some(Condition::Equals(text))) if !matches!(text.as_str(), "" | "true" | "false") => {
                format!("`{key}` is true or false")
            }
            _ => return Ok(()),
        },
        Source::Resource(_) if json_path::parse(TEMPLATE_CONTAINERS).is_ok_and(|path| schema.follow(&path).is_ok()) => {
            return Ok(());
        }
        Source::Resource(_) => {
            return no_such_key(format!("{types} have no pod template in `spec`, and so no `{key}`"));
        }
        Source::Named(_, paths) if paths.iter().any(|path| schema.follow(path).is_ok()) => return Ok(()),
        _ => {
            return no_such_key(match schema.find("image") {
                Some(path) => format!("{types} have no pod template. Did you mean `{path}`?"),
                None => format!("{types} have no pod template, and so no `{key}`"),
            });
        }
    };
    Err(invalid(term, problem))
}

fn describe(mismatch: &Mismatch, schema: &TypeSchema<'_>, types: &str) -> String {
    match mismatch {
        Mismatch::NoSuchField { parent, name, siblings } => {
            let dot = if parent.is_empty() { "" } else { "." };
            let own_keys = NAMED_KEYS.iter().map(|(name, _)| *name).chain(DIRECTIVES).chain(OTHER_KEYS);
            let candidates = siblings.iter().map(String::as_str).chain(own_keys.filter(|_| parent.is_empty()));
            let is_close = |near: &str| strsim::osa_distance(&near.to_lowercase(), &name.to_lowercase()) <= 1;
            let beside = nearest(name, candidates).map(|near| (is_close(near), format!("{parent}{dot}{near}")));
            let offer = match beside {
                Some((true, path)) => Some(path),
                other => schema.find(name).or(other.map(|(_, path)| path)),
            };
            let offer = offer.map(|path| format!(". Did you mean `{path}`?")).unwrap_or_default();
            let columns = if parent.is_empty() { " A printed column is written in capitals." } else { "" };
            format!("{types} have no field `{parent}{dot}{name}`{offer}{columns}")
        }
        Mismatch::IsList(path) => format!("`{path}` is a list. Did you mean `{path}[*]`?"),
        Mismatch::IsNoList(path) => format!("`{path}` is not a list"),
        Mismatch::HasNoFields(path) => format!("`{path}` has no fields. A key with dots is written ['a.example/b']"),
    }
}

/// Refuses a key of which no value was a number. Returns a warning for each sum that leaves something out.
pub fn check_sums(keys: &[Key], sums: &[Sum]) -> Result<Vec<String>, RequestError> {
    let mut warnings = Vec::new();
    for (Key { text, .. }, &Sum { total, not_summed, without_value }) in keys.iter().zip(sums) {
        if total.is_none() && not_summed > 0 {
            return Err(invalid(&format!("{SUM}={text}"), format!("no value of `{text}` is a number or a quantity")));
        }
        let left_out = [(not_summed, "values that are no numbers"), (without_value, "objects that have no value")];
        for (count, what) in left_out.into_iter().filter(|(count, _)| *count > 0) {
            warnings.push(format!("the sum of {text} leaves out {what}: {count}"));
        }
    }
    Ok(warnings)
}

/// Returns a warning for each key whose answer may be empty for another reason than the caller thinks.
pub fn check_meaning(query: &FieldQuery, of: &ResourcePath, has_label: impl Fn(&str) -> bool) -> Vec<String> {
    let is_built_in = !of.group.contains('.') || of.group.ends_with(".k8s.io");
    let warning = |source: &Source| match source {
        Source::ClusterLabel(label) if !has_label(label) => {
            Some(format!("no cluster of this fleet has the label {label}"))
        }
        Source::Uses(fields) if fields.are_in_metadata() && !is_built_in => Some(format!(
            "`uses` finds only the owners of {}: for their other references, write a path",
            of.type_name()
        )),
        _ => None,
    };
    Vec::from_iter(query.sources().filter_map(warning).collect::<BTreeSet<_>>())
}

/// `of_members` has the columns of each member that answered. Returns a warning for each column that only some have.
pub fn check_columns<'a>(
    query: &FieldQuery,
    of_members: impl Iterator<Item = (&'a str, &'a Columns)>,
    of: &ResourcePath,
) -> Result<Vec<String>, RequestError> {
    let mut united = Columns::default();
    let mut lacking = vec![Vec::new(); query.columns.len()];
    let mut members = 0;
    for (cluster, columns) in of_members.filter(|(_, columns)| !columns.0.is_empty()) {
        united.unite(columns);
        members += 1;
        for (index, binding) in query.bind(columns).into_iter().enumerate() {
            match binding {
                None => lacking[index].push(cluster),
                Some(it) if it.is_elapsed && query.is_watch => {
                    return Err(invalid(&query.columns[index], CHANGES_WITH_TIME));
                }
                Some(_) => {}
            }
        }
    }

    let mut warnings = Vec::new();
    for (column, clusters) in query.columns.iter().zip(lacking).filter(|(_, clusters)| !clusters.is_empty()) {
        if clusters.len() == members {
            return Err(invalid(column, Problem::NoSuchKey(no_such_column(column, united, of))));
        }
        warnings.push(format!("the column {column} has no value in {}", clusters.join(", ")));
    }
    Ok(warnings)
}

fn no_such_column(column: &str, united: Columns, of: &ResourcePath) -> String {
    let known: Vec<String> =
        united.with_cluster().names().take(100).map(|it| it.to_uppercase().replace(' ', "_")).collect();
    let offer = nearest(&column_key(column), known.iter().map(String::as_str).chain(NAMED_KEYS.map(|(name, _)| name)));
    let offer = offer.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
    format!("{} have no such column.{offer} They have {}", of.type_name(), known.join(", "))
}
