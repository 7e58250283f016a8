//! Divides a field selector between the members and kubefan.

use super::condition::{Condition, ELAPSED_COLUMNS, Term};
use super::field_query::{FieldQuery, SortKey};
use super::json_path::count_patterns;
use super::key::{Key, Source, asks_for_omitted_zero, column_key, is_plain};
use super::named::Named;
use super::pattern::MAX_PATTERNS;
use super::syntax::{
    AT, COUNT_BY, DIRECTIVES, LAST_KNOWN, LIVE, Operator, Problem, RawTerm, SELECT, SORT_BY, STRICT, SUM, invalid,
    split,
};
use crate::api::error::RequestError;
use crate::api::field_selector::{FieldSelector, FieldTerm, unescape};
use crate::api::label_selector::{self, Requirement};
use crate::api::names::{CLUSTER_LABEL, MEMBER_LABEL_PREFIX, is_dns_label, is_label_key, is_label_value};
use crate::api::path::ResourcePath;

/// Not counting those that members apply.
pub const MAX_TERMS: usize = 32;
const MAX_TOP: usize = 5000;
pub(super) const CHANGES_WITH_TIME: &str = "time alone changes it, with no event, so it cannot be watched";

#[derive(Debug, Default)]
pub struct ParsedSelector {
    /// For the members.
    pub fields: FieldSelector,
    /// The terms that mean the same in a label selector.
    pub labels: Vec<Requirement>,
    pub query: FieldQuery,
    /// The terms `live`, `lastKnown` and `strict`.
    pub is_live: Option<bool>,
    pub last_known: Option<bool>,
    pub strict: Option<bool>,
    /// The value of the term `at`.
    pub at: Option<String>,
}

pub fn parse(text: &str, of: &ResourcePath, is_watch: bool) -> Result<ParsedSelector, RequestError> {
    let mut parsed = ParsedSelector { query: FieldQuery { is_watch, ..FieldQuery::default() }, ..Default::default() };
    let mut terms = 0;
    let mut patterns = 0;
    for raw in split(text)? {
        let is_directive = DIRECTIVES.contains(&raw.key);
        let equal = raw.operator == Operator::Equals;
        let is_for_members = !is_directive && is_plain(raw.key) && !asks_for_omitted_zero(raw.key, raw.value, of);
        let outcome = if let Some(flag) = parsed.flag(raw.key) {
            *flag = raw.value.trim().parse().ok().filter(|_| equal);
            flag.map(drop).ok_or_else(|| format!("write {0}=true or {0}=false", raw.key).into())
        } else if raw.key == AT {
            let is_first = parsed.at.replace(raw.value.to_owned()).is_none();
            (equal && is_first).then_some(()).ok_or_else(|| "write at=TIME, once".into())
        } else if is_for_members && (equal || raw.operator == Operator::NotEquals) {
            let term = unescape(raw.value).map(|value| FieldTerm { field: raw.key.to_owned(), equal, value });
            term.map(|term| parsed.fields.0.push(term)).map_err(Problem::from)
        } else {
            terms += 1;
            patterns += usize::from(matches!(raw.operator, Operator::Matches | Operator::DoesNotMatch));
            patterns += count_patterns(if is_directive { raw.value } else { raw.key });
            match () {
                () if terms > MAX_TERMS => Err(format!("a query may have {MAX_TERMS} terms").into()),
                () if patterns > MAX_PATTERNS => {
                    Err(format!("a query may have {MAX_PATTERNS} regular expressions").into())
                }
                () if is_directive => add_directive(&mut parsed.query, &raw, of),
                () => parsed.add_term(&raw, of),
            }
        };
        outcome.map_err(|problem| invalid(raw.text, problem))?;
    }

    complete(&mut parsed.query, of)?;
    Ok(parsed)
}

/// Checks the directives against each other, and adds what they imply.
fn complete(query: &mut FieldQuery, of: &ResourcePath) -> Result<(), RequestError> {
    if let Some(sort) = query.sort_by.first().filter(|_| query.is_count()) {
        return Err(invalid(
            &format!("{SORT_BY}={}", sort.key.text),
            "counts come largest first, so they take no sortBy",
        ));
    }
    if let Some(key) = query.select.first().filter(|_| query.is_count()) {
        return Err(invalid(
            &format!("{SELECT}={}", key.text),
            "a count has no objects: name its columns with countBy and sum",
        ));
    }

    if query.is_sorted_list() {
        // A page begins after the last object of the one before, so no two may tie. A Namespace has one row for its name.
        let identity: &[&str] = if of.is_shared() { &["name"] } else { &["CLUSTER", "NAMESPACE", "name"] };
        for text in identity {
            let key = Key::parse(text, of, &mut query.columns).map_err(|problem| invalid(text, problem))?;
            query.sort_by.push(SortKey { key, is_descending: false });
        }
    }

    let is_health = |key: &Key| key.named() == Some(Named::Health);
    if query.is_watch && query.select.iter().flat_map(Key::alternatives).any(is_health) {
        // Every object meets this term. With a filter the watch knows which objects time alone will change.
        query.filter.append(&mut parse("health=~.", of, true)?.query.filter);
    }
    Ok(())
}

fn add_directive(query: &mut FieldQuery, raw: &RawTerm<'_>, of: &ResourcePath) -> Result<(), Problem> {
    let value = raw.value.trim();
    let mut key = |text| Key::parse(text, of, &mut query.columns).map(Key::with_omitted_zeros);
    match raw.key {
        name if raw.operator != Operator::Equals => return Err(format!("{name} takes =").into()),
        SELECT => query.select.push(key(value)?),
        name if query.is_watch => return Err(format!("{name} is for lists, and cannot be watched").into()),
        SORT_BY => {
            let text = value.strip_prefix('-').unwrap_or(value);
            // The cell is rounded, and changes between two pages.
            let key = key(if text == "AGE" { "age" } else { text })?;
            query.sort_by.push(SortKey { key, is_descending: value.starts_with('-') });
        }
        COUNT_BY if value == "age" => return Err("every object has its own age: count by AGE".into()),
        COUNT_BY => query.count_by.push(key(value)?),
        SUM => {
            let key = key(value)?;
            key.alternatives().iter().try_for_each(check_summable)?;
            query.sums.push(key);
        }
        _ if query.top.is_some() => return Err("top is given twice".into()),
        _ => {
            let top = value.parse().ok().filter(|top| (1..=MAX_TOP).contains(top));
            query.top = Some(top.ok_or_else(|| format!("top takes a number from 1 to {MAX_TOP}"))?);
        }
    }
    Ok(())
}

impl ParsedSelector {
    fn flag(&mut self, key: &str) -> Option<&mut Option<bool>> {
        match key {
            LIVE => Some(&mut self.is_live),
            LAST_KNOWN => Some(&mut self.last_known),
            STRICT => Some(&mut self.strict),
            _ => None,
        }
    }

    fn add_term(&mut self, raw: &RawTerm<'_>, of: &ResourcePath) -> Result<(), Problem> {
        let term = Term::parse(raw, Key::parse(raw.key, of, &mut self.query.columns)?, of)?;
        if self.query.is_watch {
            term.key.alternatives().iter().try_for_each(|key| check_watchable(key, &term))?;
        }

        let label = term.key.label().filter(|label| is_label_key(label) && !label.starts_with(MEMBER_LABEL_PREFIX));
        match (&term.key.source, term.equal_to(), label) {
            (Source::Cluster, Some(cluster), _) if is_dns_label(cluster) => {
                self.add_label(CLUSTER_LABEL, cluster, &term)
            }
            (Source::Cluster | Source::ClusterLabel(_), ..) => self.query.cluster_terms.push(term),
            (_, Some(value), Some(label)) if is_label_value(value) => self.add_label(label, value, &term),
            (Source::Named(Named::Name, _), Some(name), _) if !name.is_empty() && !name.contains(['@', '/', '%']) => {
                let field = "metadata.name".to_owned();
                let value = name.to_owned();
                self.query.member_fields.push(FieldTerm { field, equal: !term.is_negated, value });
            }
            _ => self.query.filter.push(term),
        }
        Ok(())
    }

    fn add_label(&mut self, key: &str, value: &str, term: &Term) {
        let operator =
            if term.is_negated { label_selector::Operator::NotEquals } else { label_selector::Operator::Equals };
        self.labels.push(Requirement { key: key.to_owned(), operator: operator(value.to_owned()) });
    }
}

/// The schema, or else the values, decide of a path or a column.
fn check_summable(key: &Key) -> Result<(), String> {
    match key.source {
        Source::Column(_) if !ELAPSED_COLUMNS.contains(&&*column_key(&key.text)) => Ok(()),
        Source::Path(_) | Source::Resource(_) | Source::ClusterLabel(_) | Source::Named(Named::Restarts, _) => Ok(()),
        _ => Err(format!("`{}` is no number, so it cannot be summed", key.text)),
    }
}

/// A custom resource's columns are checked once they are known.
fn check_watchable(key: &Key, term: &Term) -> Result<(), String> {
    let column = matches!(key.source, Source::Column(_)).then(|| column_key(&key.text)).unwrap_or_default();
    let sees_remark =
        matches!(term.condition, Condition::Matches(_)) || term.equal_to().is_some_and(|it| it.contains('('));
    if key.named() == Some(Named::Age) || ELAPSED_COLUMNS.contains(&column.as_str()) {
        Err(CHANGES_WITH_TIME.to_owned())
    } else if column == "RESTARTS" && sees_remark {
        Err(format!("the cell says how long ago, and {CHANGES_WITH_TIME}: compare it with a number"))
    } else {
        Ok(())
    }
}
