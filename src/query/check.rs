//! Refuses a key that the type cannot have, so that a typo never reads as "nothing found".

use super::condition::{Condition, Term};
use super::field_query::FieldQuery;
use super::key::{Key, Source, column_key};
use super::named::{NAMED_KEYS, Named, is_known_to_have_images};
use super::parse::CHANGES_WITH_TIME;
use super::schema::{Leaf, Mismatch, TypeSchema};
use super::syntax::{COUNT_BY, Problem, SORT_BY, TOP, invalid};
use crate::api::error::RequestError;
use crate::api::path::ResourcePath;
use crate::api::table::Columns;
use crate::api::text::nearest;

/// A key that only the type's schema can confirm.
pub struct SchemaCheck<'a> {
    pub key: &'a Key,
    term: Option<&'a Term>,
}

pub fn schema_checks<'a>(
    keys: impl Iterator<Item = (&'a Key, Option<&'a Term>)>,
    of: &ResourcePath,
) -> Vec<SchemaCheck<'a>> {
    let mut checks = Vec::new();
    for (whole, term) in keys {
        // As an alternative, `image` may be asked of any type.
        let asks_image = whole.named() == Some(Named::Image) && !is_known_to_have_images(of);
        let unchecked = whole.alternatives().iter().filter(|key| asks_image || matches!(key.source, Source::Path(_)));
        checks.extend(unchecked.map(|key| SchemaCheck { key, term }));
    }
    checks
}

pub fn check_path(check: &SchemaCheck<'_>, schema: &TypeSchema<'_>, of: &ResourcePath) -> Result<(), RequestError> {
    let key = &check.key.text;
    let types = of.type_name();
    let term = check.term.map_or(key, |term| &term.text);
    let no_such_key = |text| Err(invalid(term, Problem::NoSuchKey(text)));
    let problem = match &check.key.source {
        Source::Path(path) => match (schema.follow(path), check.term.map(|term| &term.condition)) {
            (Err(mismatch), _) => return no_such_key(describe(&mismatch, schema, &types)),
            // An object's JSON can be searched, and it can be absent.
            (Ok(Leaf::Object { example }), condition)
                if !matches!(condition, Some(Condition::Matches(_) | Condition::Exists))
                    && !check.term.is_some_and(Term::accepts_absence) =>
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
            let own_keys = NAMED_KEYS.iter().map(|(name, _)| *name).chain([SORT_BY, COUNT_BY, TOP, "CLUSTER"]);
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
