//! What decides the health of one type's objects. A query, the cache and the commands all use it.

use std::sync::Arc;

use super::rules::{HealthRules, KindRules, Rule};
use crate::workloads::group_kind::GroupKind;
use crate::workloads::health::Health;

#[derive(Clone, Debug, Default)]
pub struct HealthCheck {
    rules: Vec<Arc<KindRules>>,
    pub(super) has_status: bool,
}

impl HealthCheck {
    /// `has_status` says whether the kind has a status subresource.
    pub fn new(rules: &HealthRules, group_kind: GroupKind<'_>, has_status: bool) -> Self {
        Self { rules: rules.of_kind(group_kind), has_status }
    }

    /// Whether some rule that is data can call an object anything but healthy.
    pub fn has_rule_for_faults(&self) -> bool {
        self.rules().any(|rule| rule.health != Health::Healthy)
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().flat_map(|of_kind| &of_kind.rules)
    }
}

impl PartialEq for HealthCheck {
    fn eq(&self, other: &Self) -> bool {
        self.has_status == other.has_status
            && self.rules.iter().map(Arc::as_ptr).eq(other.rules.iter().map(Arc::as_ptr))
    }
}
