//! Takes what the fleet view added out of the body of a write, so that no member stores it.
//!
//! It follows the `Rule` that makes the additions, over a parsed tree. Whatever is found elsewhere cannot be undone.

mod json_patch;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

use super::rule::{Field, Replacement, Rule};
use crate::api::names::{
    API_VERSION_ANNOTATION, AT_ANNOTATION, CAUSE_ANNOTATION, CLUSTER_COUNT_ANNOTATION, CLUSTER_LABEL,
    LAST_SEEN_ANNOTATION, MISSING_CLUSTERS_ANNOTATION, NAME_ANNOTATION, OUTCOME_ANNOTATION, PLACEHOLDER_LABEL,
    SELECTED_ANNOTATION, TERMINATING_COUNT_ANNOTATION, is_dns_label,
};
use crate::fleet::cursor::{CursorId, VersionVector, is_bare};

const ADDED_KEYS: &[&str] = &[
    CLUSTER_LABEL,
    NAME_ANNOTATION,
    API_VERSION_ANNOTATION,
    LAST_SEEN_ANNOTATION,
    AT_ANNOTATION,
    MISSING_CLUSTERS_ANNOTATION,
    CLUSTER_COUNT_ANNOTATION,
    TERMINATING_COUNT_ANNOTATION,
    OUTCOME_ANNOTATION,
    PLACEHOLDER_LABEL,
    CAUSE_ANNOTATION,
    SELECTED_ANNOTATION,
];
/// In a strategic merge patch, these go before the key of a list, and have elements of that list.
const LIST_DIRECTIVES: [&str; 2] = ["$setElementOrder/", "$deleteFromPrimitiveList/"];
const ANNOTATIONS: &str = "/metadata/annotations";
const LAST_APPLIED: &str = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

/// Each error is a sentence about the body.
pub struct Undo {
    pub cluster: String,
    pub member_id: CursorId,
    /// The object's real name.
    pub name: String,
    pub rule: Rule,
    /// The object as the member has it. Null if it was not read.
    pub stored: Value,
}

impl Undo {
    /// For a whole object, a merge patch, a strategic merge patch or DeleteOptions.
    pub fn object(&self, body: &mut Value) -> Result<(), String> {
        let is_marked = |object: &Value| object["metadata"]["annotations"][SELECTED_ANNOTATION].is_string();
        if is_marked(body) && !is_marked(&self.stored) {
            return Err("its object was cut down by `select`, and would lose its other fields".to_owned());
        }
        self.undo_object(body, &self.stored)?;
        if let Some(Value::String(applied)) = body.pointer_mut(LAST_APPLIED) {
            self.undo_last_applied(applied)?;
        }
        self.check_nothing_is_left(body, &self.stored)
    }

    fn undo_object(&self, object: &mut Value, stored: &Value) -> Result<(), String> {
        // It describes the answer in which the object came.
        if let Some(Value::Object(annotations)) = object.pointer_mut(ANNOTATIONS) {
            annotations.remove(OUTCOME_ANNOTATION);
        }
        self.undo(&self.rule, object, stored)?;
        remove_empty_maps(&self.rule, object);
        Ok(())
    }

    /// `kubectl replace` writes a copy of the whole body into this annotation, if the object has it.
    fn undo_last_applied(&self, text: &mut String) -> Result<(), String> {
        if self.check_text(text, self.stored.pointer(LAST_APPLIED).unwrap_or_default()).is_ok() {
            return Ok(());
        }
        let Ok(mut applied) = serde_json::from_str(text) else { return Ok(()) };
        self.undo_object(&mut applied, &Value::Null)?;
        *text = format!("{applied}\n");
        Ok(())
    }

    /// `stored` is what the member has in the place of `value`.
    fn undo(&self, rule: &Rule, value: &mut Value, stored: &Value) -> Result<(), String> {
        match (rule, value) {
            (Rule::Object(fields), Value::Object(entries)) => self.undo_fields(fields, entries, stored)?,
            (Rule::Each(inner), Value::Array(elements)) => {
                elements.iter_mut().enumerate().try_for_each(|(index, it)| self.undo(inner, it, &stored[index]))?
            }
            (Rule::When(condition, inner), value) if condition.holds(value.to_string().as_bytes()) => {
                self.undo(inner, value, stored)?;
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

    fn undo_fields(&self, fields: &[Field], entries: &mut Map<String, Value>, stored: &Value) -> Result<(), String> {
        for Field { key, rule, .. } in fields {
            if let Rule::Set(replacement) = rule {
                let Some(value) = entries.remove(*key) else { continue };
                self.check_unchanged(key, replacement, &value)?;
                // The addition hid the member's own value of that key.
                entries.extend(stored.get(key).map(|own| ((*key).to_owned(), own.clone())));
                continue;
            }
            for directive in [""].into_iter().chain(LIST_DIRECTIVES) {
                if let Some(value) = entries.get_mut(&format!("{directive}{key}")) {
                    self.undo(rule, value, &stored[key])?;
                }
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

    /// Finds additions in texts too. What the member already has in that place, `stored`, is no addition.
    fn check_nothing_is_left(&self, value: &Value, stored: &Value) -> Result<(), String> {
        match value {
            Value::String(text) => self.check_text(text, stored),
            Value::Array(elements) => {
                elements.iter().enumerate().try_for_each(|(index, it)| self.check_nothing_is_left(it, &stored[index]))
            }
            Value::Object(entries) => entries.iter().try_for_each(|(key, value)| {
                if stored.get(key).is_none() {
                    self.check_text(key, &Value::Null)?;
                }
                self.check_nothing_is_left(value, &stored[key])
            }),
            _ => Ok(()),
        }
    }

    fn check_text(&self, text: &str, stored: &Value) -> Result<(), String> {
        let own_name = if text.contains('@') { Some(format!("{}@{}", self.name, self.cluster)) } else { None };
        let continues_name = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
        let has_word = |text: &str, word: &str| {
            text.match_indices(word).any(|(start, _)| {
                !text[..start].ends_with(continues_name) && !text[start + word.len()..].starts_with(continues_name)
            })
        };
        let is_new = |word: &&str| has_word(text, word) && !has_word(stored.as_str().unwrap_or_default(), word);
        match ADDED_KEYS.iter().copied().chain(own_name.as_deref()).find(is_new) {
            Some(word) => Err(format!("it would store {word}, which only the fleet view has")),
            None => Ok(()),
        }
    }
}

/// Removes the maps that held only additions. A member may count an empty map as a change, and start a new generation.
fn remove_empty_maps(rule: &Rule, value: &mut Value) {
    match (rule, value) {
        (Rule::Object(fields), Value::Object(entries)) => {
            for Field { key, rule, create } in fields.iter() {
                let Some(value) = entries.get_mut(*key) else { continue };
                remove_empty_maps(rule, value);
                if *create && value.as_object().is_some_and(Map::is_empty) {
                    entries.remove(*key);
                }
            }
        }
        (Rule::Each(inner), Value::Array(elements)) => elements.iter_mut().for_each(|it| remove_empty_maps(inner, it)),
        (Rule::When(_, inner), value) => remove_empty_maps(inner, value),
        _ => {}
    }
}
