//! One term of a filter.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::key::{Key, Source, column_key};
use super::magnitude::{Magnitude, ordered_part, without_remark};
use super::named::{HEALTH_VALUES, Named, wildcard_labels};
use super::pattern::Pattern;
use super::syntax::{Operator, RawTerm, invalid};
use super::uses::UsedObject;
use crate::api::error::RequestError;
use crate::api::field_selector::{FieldSelector, FieldTerm, unescape};
use crate::api::path::ResourcePath;
use crate::api::text::nearest;
use crate::workloads::quantity::Quantity;

/// The built-in columns that tell elapsed time. Those of custom resources have the type `date`.
pub const ELAPSED_COLUMNS: [&str; 5] = ["AGE", "LAST_SEEN", "FIRST_SEEN", "DURATION", "LAST_SCHEDULE"];

#[derive(Debug)]
pub struct Term {
    /// As the caller wrote it.
    pub text: String,
    pub key: Key,
    pub(super) condition: Condition,
    /// The term holds if no value meets the condition.
    pub is_negated: bool,
    /// If the key is `host`, how many labels a value's `*` may stand for.
    wildcard_labels: usize,
}

#[derive(Debug)]
pub enum Condition {
    Exists,
    Equals(String),
    Matches(Pattern),
    Compares(&'static [Ordering], Magnitude),
    /// `=` on the key `uses`.
    Uses(UsedObject),
}

impl Term {
    pub(super) fn parse(raw: &RawTerm<'_>, key: Key, of: &ResourcePath) -> Result<Self, String> {
        let compares = |accepted| {
            let problem = || format!("`{:.40}` is not a number, a quantity, a duration or a time", raw.value);
            Magnitude::parse(raw.value.trim()).map(|bound| Condition::Compares(accepted, bound)).ok_or_else(problem)
        };

        let condition = match raw.operator {
            Operator::Equals | Operator::NotEquals if matches!(key.source, Source::Uses(_)) => {
                Condition::Uses(UsedObject::parse(&equal_to(raw)?, of.namespace.as_deref())?)
            }
            Operator::Equals | Operator::NotEquals => Condition::Equals(equal_to(raw)?),
            Operator::Matches | Operator::DoesNotMatch => Condition::Matches(Pattern::compile(raw.value)?),
            Operator::Exists | Operator::DoesNotExist => Condition::Exists,
            Operator::Less => compares(&[Less])?,
            Operator::LessOrEqual => compares(&[Less, Equal])?,
            Operator::Greater => compares(&[Greater])?,
            Operator::GreaterOrEqual => compares(&[Greater, Equal])?,
        };

        let is_negated = matches!(raw.operator, Operator::NotEquals | Operator::DoesNotMatch | Operator::DoesNotExist);
        let mut term = Self::new(raw.text.to_owned(), key, condition, is_negated);
        if term.key.named() == Some(Named::Host) {
            term.wildcard_labels = wildcard_labels(of);
        }
        if let (Source::Named(named @ Named::QualifiedName, _), Condition::Equals(_)) =
            (&mut term.key.source, &term.condition)
        {
            *named = Named::Name;
        }
        term.check_value().map(|()| term)
    }

    /// The same condition, for a member that cannot select by the field.
    pub fn from_field_term(plain: &FieldTerm, of: &ResourcePath) -> Result<Self, RequestError> {
        let text = FieldSelector(vec![plain.clone()]).to_string();
        let key = Key::parse(&plain.field, of, &mut Vec::new()).map_err(|problem| invalid(&text, problem))?;
        Ok(Self::new(text, key, Condition::Equals(plain.value.clone()), !plain.equal))
    }

    fn new(text: String, key: Key, condition: Condition, is_negated: bool) -> Self {
        // These ask whether the field is there.
        let is_about_presence =
            matches!(&condition, Condition::Exists) || matches!(&condition, Condition::Equals(text) if text.is_empty());
        let key = if is_about_presence { key } else { key.with_omitted_zeros() };
        Self { text, key, condition, is_negated, wildcard_labels: 0 }
    }

    /// Whether one value of an object in `cluster` meets the condition.
    pub fn accepts(&self, value: &str, cluster: &str) -> bool {
        let is_cell = matches!(self.key.source, Source::Column(_));
        match &self.condition {
            Condition::Exists => true,
            Condition::Equals(wanted) if matches!(self.key.source, Source::Resource(_)) => {
                let [wanted, value] = [wanted, value].map(|text| Quantity::parse(text).map(Quantity::without_suffix));
                wanted.is_some() && wanted == value
            }
            Condition::Equals(wanted) => match wanted.strip_prefix(if is_cell { without_remark(value) } else { value })
            {
                Some("") => true,
                // The fleet view shows names with their cluster, so that is how people copy them.
                Some(suffix) if suffix.strip_prefix('@') == Some(cluster) => true,
                _ => wanted == value || self.is_covered_by_wildcard(wanted, value),
            },
            // It is met by a reference, which says more than its text.
            Condition::Uses(_) => false,
            Condition::Matches(pattern) => pattern.is_match(value),
            Condition::Compares(accepted, bound) => {
                let order = bound.order_of(if is_cell { ordered_part(value) } else { value });
                order.is_some_and(|order| accepted.contains(&order))
            }
        }
    }

    fn is_covered_by_wildcard(&self, host: &str, value: &str) -> bool {
        let covered = value.strip_prefix('*').and_then(|suffix| host.strip_suffix(suffix));
        covered.is_some_and(|labels| !labels.is_empty() && labels.split('.').count() <= self.wildcard_labels)
    }

    /// Whether a key with no value meets the condition. As in Kubernetes, `a=` finds the objects that lack `a`.
    pub fn accepts_absence(&self) -> bool {
        self.equal_to() == Some("")
    }

    pub fn used_object(&self) -> Option<&UsedObject> {
        if let Condition::Uses(used) = &self.condition { Some(used) } else { None }
    }

    pub fn equal_to(&self) -> Option<&str> {
        if let Condition::Equals(text) = &self.condition { Some(text) } else { None }
    }

    /// Refuses a value that the key can never have.
    fn check_value(&self) -> Result<(), String> {
        let is_elapsed = self.key.named() == Some(Named::Age)
            || matches!(self.key.source, Source::Column(_)) && ELAPSED_COLUMNS.contains(&&*column_key(&self.key.text));
        let is_resource = matches!(self.key.source, Source::Resource(_));
        let problem = match (self.key.named(), &self.condition) {
            (_, Condition::Compares(_, bound)) if is_elapsed && bound.seconds.is_none() => {
                "it takes a duration, such as 90s, 3h or 2d"
            }
            (Some(Named::Age), Condition::Equals(_) | Condition::Matches(_)) => "`age` is compared with < or >",
            (Some(Named::Restarts), Condition::Equals(text)) if text.parse::<u64>().is_err() => "it takes a number",
            (Some(Named::Restarts), Condition::Compares(_, bound)) if bound.quantity.is_none() => "it takes a number",
            (_, Condition::Compares(_, bound)) if is_resource && bound.quantity.is_none() => "it takes a quantity",
            (_, Condition::Equals(text)) if is_resource && !text.is_empty() && Quantity::parse(text).is_none() => {
                "it takes a quantity"
            }
            (Some(Named::Health), _) => return self.check_health(),
            _ => return Ok(()),
        };
        Err(problem.to_owned())
    }

    fn check_health(&self) -> Result<(), String> {
        if HEALTH_VALUES.iter().any(|health| self.accepts(health, "")) {
            return Ok(());
        }
        let offer = self.equal_to().and_then(|text| nearest(text, HEALTH_VALUES));
        let offer = offer.map(|health| format!(". Did you mean `{health}`?")).unwrap_or_default();
        Err(format!("`health` is one of {}{offer}", HEALTH_VALUES.join(", ")))
    }
}

/// A mistyped operator would otherwise be an equality that nothing meets.
fn equal_to(raw: &RawTerm<'_>) -> Result<String, String> {
    let meant = match (raw.operator, raw.value.split_at_checked(1)) {
        (Operator::NotEquals, Some(("~", _))) => "!~",
        (Operator::Equals, Some(("~", _))) => "=~",
        (Operator::Equals, Some((">", bound))) if Magnitude::parse(bound.trim()).is_some() => ">=",
        (Operator::Equals, Some(("<", bound))) if Magnitude::parse(bound.trim()).is_some() => "<=",
        _ => return unescape(raw.value).map_err(str::to_owned),
    };
    Err(format!("the operator is written {meant}"))
}
