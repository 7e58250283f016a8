//! Applies the rules that are data to one object, and passes their result on to the rules in code.

use jiff::Timestamp;
use serde_json::Value;

use super::check::HealthCheck;
use super::rules::Rule;
use crate::query::{JsonItem, Key, MAX_WORK, QueryContext, QueryLimit, Subject, Work};
use crate::workloads::fields::Fields;
use crate::workloads::group_kind::GroupKind;
use crate::workloads::health::{Assessment, Health, HealthStatus, describe_condition};

impl HealthCheck {
    /// For an object of the fleet view, or of a member.
    pub fn assess(&self, group_kind: GroupKind<'_>, object: &Value) -> HealthStatus {
        self.assess_at(group_kind, object, Timestamp::now())
    }

    pub fn assess_at(&self, group_kind: GroupKind<'_>, object: &Value, now: Timestamp) -> HealthStatus {
        let by_rule = if self.rules().next().is_none() {
            Ok(None)
        } else {
            let json = object.with_real_name().to_string();
            with_subject(group_kind, json.as_bytes(), &Work::new(MAX_WORK), |subject| {
                let rule = self.first_match(subject)?;
                rule.map(|rule| Ok(rule.health.with_reason(reason(rule, subject)?))).transpose()
            })
        };

        let by_rule = by_rule.unwrap_or_else(|limit: QueryLimit| Some(Health::Unknown.with_reason(limit.to_string())));
        Assessment { group_kind, has_status: self.has_status, now, by_rule }.of(object)
    }

    /// For a member's own object. The result has no reason.
    pub fn assess_json(
        &self,
        group_kind: GroupKind<'_>,
        json: &[u8],
        now: Timestamp,
        work: &Work,
    ) -> Result<HealthStatus, QueryLimit> {
        let rule = with_subject(group_kind, json, work, |subject| self.first_match(subject))?;
        let by_rule = rule.map(|rule| rule.health.with_reason(""));
        Ok(Assessment { group_kind, has_status: self.has_status, now, by_rule }.of_json(json))
    }

    fn first_match(&self, subject: &Subject<'_>) -> Result<Option<&Rule>, QueryLimit> {
        for rule in self.rules() {
            if rule.when.as_ref().map_or(Ok(true), |when| subject.matches_all(&when.value))? {
                return Ok(Some(rule));
            }
        }
        Ok(None)
    }
}

/// A rule's keys need no cluster, columns, time or memory.
fn with_subject<T>(group_kind: GroupKind<'_>, json: &[u8], work: &Work, read: impl FnOnce(&Subject<'_>) -> T) -> T {
    let health = &HealthCheck::default();
    let context = QueryContext::new(group_kind, health, "", Timestamp::UNIX_EPOCH);
    read(&Subject::new(&JsonItem { json, is_row: false }, context, work, &|_| Ok(())))
}

/// From `reason`, or else `message`, or else what the first term has found.
fn reason(rule: &Rule, subject: &Subject<'_>) -> Result<String, QueryLimit> {
    if let Some(key) = &rule.reason
        && let Some(value) = first_value(&key.value, subject)?
    {
        return Ok(as_condition(&value).unwrap_or(value));
    }
    if let Some(message) = &rule.message {
        return Ok(message.clone());
    }

    let Some(when) = &rule.when else { return Ok(format!("a rule calls it {}", rule.health.name())) };
    let key = &when.value[0].key;
    Ok(match first_value(key, subject)? {
        Some(value) => as_condition(&value).unwrap_or_else(|| format!("{} is {value}", key.text)),
        None => when.text.clone(),
    })
}

fn first_value(key: &Key, subject: &Subject<'_>) -> Result<Option<String>, QueryLimit> {
    let mut first = None;
    subject.for_each_value(key, |value| {
        if first.is_none() && !value.trim().is_empty() {
            first = Some(value.trim().to_owned());
        }
        Ok(())
    })?;
    Ok(first)
}

fn as_condition(json: &str) -> Option<String> {
    let condition: Value = serde_json::from_str(json).ok()?;
    let is_condition = ["/type", "/reason", "/message"].iter().any(|field| !condition.text(field).is_empty());
    is_condition.then(|| describe_condition(&condition))
}
