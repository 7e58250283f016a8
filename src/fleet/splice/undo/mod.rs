//! Takes what the fleet view added out of the body of a write, so that no member stores it.
//!
//! It follows the `Rule` that makes the additions, over a parsed tree. Whatever is found elsewhere cannot be undone.

mod json_patch;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

use super::rule::{Field, Replacement, Rule};
use crate::api::names::{
    API_VERSION_ANNOTATION, CLUSTER_COUNT_ANNOTATION, CLUSTER_LABEL, LAST_SEEN_ANNOTATION, MISSING_CLUSTERS_ANNOTATION,
    NAME_ANNOTATION, TERMINATING_COUNT_ANNOTATION, is_dns_label,
};
use crate::fleet::cursor::{CursorId, VersionVector, is_bare};

const ADDED_KEYS: [&str; 7] = [
    CLUSTER_LABEL,
    NAME_ANNOTATION,
    API_VERSION_ANNOTATION,
    LAST_SEEN_ANNOTATION,
    MISSING_CLUSTERS_ANNOTATION,
    CLUSTER_COUNT_ANNOTATION,
    TERMINATING_COUNT_ANNOTATION,
];
/// In a strategic merge patch, these go before the key of a list, and have elements of that list.
const LIST_DIRECTIVES: [&str; 2] = ["$setElementOrder/", "$deleteFromPrimitiveList/"];

/// Each error is a sentence about the body.
pub struct Undo {
    pub cluster: String,
    pub member_id: CursorId,
    /// The object's real name.
    pub name: String,
    pub rule: Rule,
}

impl Undo {
    /// For a whole object, a merge patch, a strategic merge patch or DeleteOptions.
    pub fn object(&self, body: &mut Value) -> Result<(), String> {
        self.undo(&self.rule, body)?;
        self.check_nothing_is_left(body)
    }

    fn undo(&self, rule: &Rule, value: &mut Value) -> Result<(), String> {
        match (rule, value) {
            (Rule::Object(fields), Value::Object(entries)) => self.undo_fields(fields, entries)?,
            (Rule::Each(inner), Value::Array(elements)) => {
                elements.iter_mut().try_for_each(|it| self.undo(inner, it))?
            }
            (Rule::When(condition, inner), value) if condition.holds(value.to_string().as_bytes()) => {
                self.undo(inner, value)?;
            }
            (Rule::Name { .. }, Value::String(name)) if *name == self.name => {}
            (Rule::Qualify | Rule::Name { .. }, Value::String(name)) => *name = self.unqualified(name)?,
            (Rule::QualifyKeys, Value::Object(entries)) => {
                let undone = std::mem::take(entries).into_iter().map(|(key, it)| Ok((self.unqualified(&key)?, it)));
                *entries = undone.collect::<Result<_, String>>()?;
            }
            (Rule::AddClusterTerm, Value::String(selector)) => {
                let own = selector.strip_suffix(&format!(",{CLUSTER_LABEL}={}", self.cluster));
                selector.truncate(own.map_or(selector.len(), str::len));
            }
            (Rule::Version, Value::String(version)) if !version.is_empty() && !is_bare(version) => {
                *version = self.own_version(version)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn undo_fields(&self, fields: &[Field], entries: &mut Map<String, Value>) -> Result<(), String> {
        for Field { key, rule, .. } in fields {
            if let Rule::Set(replacement) = rule {
                entries.remove(*key).map_or(Ok(()), |value| self.check_unchanged(key, replacement, &value))?;
                continue;
            }
            for directive in [""].into_iter().chain(LIST_DIRECTIVES) {
                entries.get_mut(&format!("{directive}{key}")).map_or(Ok(()), |value| self.undo(rule, value))?;
            }
        }
        Ok(())
    }

    /// Removing an addition is no change, since the member does not have it.
    fn check_unchanged(&self, key: &str, replacement: &Replacement, value: &Value) -> Result<(), String> {
        let shown = if matches!(replacement, Replacement::Cluster) { &self.cluster } else { &self.name };
        if value.is_null() || value == shown {
            return Ok(());
        }
        Err(format!("it changes {key}, which only the fleet view has"))
    }

    fn unqualified(&self, name: &str) -> Result<String, String> {
        let cluster = &self.cluster;
        match name.rsplit_once('@') {
            Some((real, suffix)) if suffix == cluster && !real.is_empty() => Ok(real.to_owned()),
            Some((_, suffix)) if is_dns_label(suffix) => Err(format!(
                "{name:?} names an object outside cluster {cluster} (if that is its real name, append @{cluster})"
            )),
            _ => Ok(name.to_owned()),
        }
    }

    /// A watch gives objects the fleet's version. In it, the member's is that of the event's object unless it says otherwise.
    fn own_version(&self, version: &str) -> Result<String, String> {
        let vector = VersionVector::decode(version).map_err(|error| error.to_string())?;
        let own = vector.members.into_iter().find(|(id, version)| *id == self.member_id && !version.is_empty());
        let (_, of_member) = own.ok_or_else(|| format!("its resourceVersion is not of cluster {}", self.cluster))?;
        Ok(vector.object_version.filter(|version| !version.is_empty()).unwrap_or(of_member))
    }

    /// Finds additions in texts too, such as kubectl's copy of the last applied configuration.
    fn check_nothing_is_left(&self, value: &Value) -> Result<(), String> {
        match value {
            Value::String(text) => self.check_text(text),
            Value::Array(elements) => elements.iter().try_for_each(|element| self.check_nothing_is_left(element)),
            Value::Object(entries) => {
                entries.iter().try_for_each(|(key, value)| self.check_text(key).and(self.check_nothing_is_left(value)))
            }
            _ => Ok(()),
        }
    }

    fn check_text(&self, text: &str) -> Result<(), String> {
        let own_name = if text.contains('@') { Some(format!("{}@{}", self.name, self.cluster)) } else { None };
        let continues_name = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
        let is_in_text = |word: &&str| {
            text.match_indices(word).any(|(start, _)| {
                !text[..start].ends_with(continues_name) && !text[start + word.len()..].starts_with(continues_name)
            })
        };
        match ADDED_KEYS.into_iter().chain(own_name.as_deref()).find(is_in_text) {
            Some(word) => Err(format!("it would store {word}, which only the fleet view has")),
            None => Ok(()),
        }
    }
}
