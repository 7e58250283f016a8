//! A named set of members.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::member::Member;
use super::record::LABELS_UNKNOWN_LABEL;
use crate::api::label_selector::LabelSelector;
use crate::api::names::{CLUSTER_LABEL, FLEET_OF_ALL, MEMBER_LABEL_PREFIX};

#[derive(Clone, Debug, PartialEq)]
pub struct NamedFleet {
    pub name: String,
    pub created: Option<Timestamp>,
    /// The error says why it cannot be read. Such a fleet has no members.
    pub definition: Result<FleetDefinition, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FleetDefinition {
    pub selector: LabelSelector,
    /// With `None` the request decides, or else the kind of client.
    pub strict: Option<bool>,
    /// Cached objects of up to this age stand in for a member that is down.
    pub last_known: Option<Duration>,
}

impl NamedFleet {
    pub fn of_all() -> Self {
        Self { name: FLEET_OF_ALL.to_owned(), created: None, definition: Ok(FleetDefinition::default()) }
    }

    pub fn includes(&self, member: &Member) -> bool {
        if member.record.stands_for_unlisted() {
            return self.definition.is_ok();
        }
        self.selects(member.name(), &member.record.labels)
    }

    /// Whether it has the member of this name and these labels.
    pub fn selects(&self, name: &str, labels: &BTreeMap<String, String>) -> bool {
        self.definition.as_ref().is_ok_and(|definition| {
            definition.selector.0.iter().all(|term| {
                let key = term.key.strip_prefix(MEMBER_LABEL_PREFIX).unwrap_or(&term.key);
                if key == CLUSTER_LABEL {
                    return term.operator.matches(Some(name));
                }
                !labels.contains_key(LABELS_UNKNOWN_LABEL) && term.operator.matches(labels.get(key).map(String::as_str))
            })
        })
    }
}
