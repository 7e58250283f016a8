//! The exact sum of one key's values.

use std::ops::AddAssign;

use super::field_query::is_elapsed;
use super::magnitude::{is_empty_cell, ordered_part, tells_duration};
use super::{Key, QueryLimit, Source, Subject};
use crate::workloads::quantity::Quantity;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    /// `None` if no value was a number.
    pub total: Option<Quantity>,
    /// The values that were no numbers.
    pub not_summed: u64,
    /// The objects that had no value.
    pub without_value: u64,
}

impl Sum {
    /// Of one item's values.
    pub fn of(whole_key: &Key, subject: &Subject<'_>) -> Result<Self, QueryLimit> {
        let mut sum = Self::default();
        for key in whole_key.alternatives() {
            subject.for_each_value(key, |value| {
                let number = match key.source {
                    Source::Column(_) if is_empty_cell(value) => return Ok(()),
                    Source::Column(_) => ordered_part(value),
                    _ => value,
                };
                // There `5m` is five minutes.
                let is_duration =
                    number.ends_with('m') && (is_elapsed(key, subject.context.columns) || tells_duration(&key.text));
                let total = Quantity::parse(number).filter(|_| !is_duration);
                sum += Self { total, not_summed: total.is_none().into(), without_value: 0 };
                Ok(())
            })?;
        }
        sum.without_value = (sum == Self::default()).into();
        Ok(sum)
    }

    /// Of this many items with the same values.
    pub fn times(self, items: u64) -> Self {
        let total = self.total.map(|total| total.times(items));
        Self { total, not_summed: self.not_summed * items, without_value: self.without_value * items }
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.total = self.total.into_iter().chain(other.total).reduce(|total, more| total + more);
        self.not_summed += other.not_summed;
        self.without_value += other.without_value;
    }
}
