//! Counts items by the values of some keys.

use std::collections::HashMap;

use super::subject::Subject;
use crate::api::field_query::Key;

const MAX_GROUPS: usize = 50_000;
const MAX_BYTES: usize = 32 << 20;
/// As kubectl prints it.
const NO_VALUE: &str = "<none>";

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("a count may have {MAX_GROUPS} groups, whose values take {} MiB: add a filter, or count by fewer keys", MAX_BYTES >> 20)]
pub struct TooManyGroups;

pub struct Counts<'q> {
    keys: &'q [Key],
    groups: HashMap<Vec<String>, u64>,
    /// The current item's distinct values for each key, and one choice among them.
    values: Vec<Vec<String>>,
    group: Vec<String>,
    /// What the groups hold.
    pub bytes: usize,
}

impl<'q> Counts<'q> {
    pub fn new(keys: &'q [Key]) -> Self {
        let (values, group) = (vec![Vec::new(); keys.len()], vec![String::new(); keys.len()]);
        Self { keys, groups: HashMap::new(), values, group, bytes: 0 }
    }

    /// An item with several values counts once under each.
    pub fn add(&mut self, subject: &Subject<'_>) -> Result<(), TooManyGroups> {
        for (key, values) in self.keys.iter().zip(&mut self.values) {
            values.clear();
            subject.for_each_value(key, |value| values.push(value.to_owned()));
            values.sort_unstable();
            values.dedup();
            values.extend(values.is_empty().then(|| NO_VALUE.to_owned()));
        }
        let choices = self.values.iter().try_fold(1_usize, |choices, values| choices.checked_mul(values.len()));
        for mut choice in 0..choices.filter(|choices| *choices <= MAX_GROUPS).ok_or(TooManyGroups)? {
            for (chosen, values) in self.group.iter_mut().zip(&self.values) {
                chosen.clone_from(&values[choice % values.len()]);
                choice /= values.len();
            }
            if let Some(count) = self.groups.get_mut(&self.group) {
                *count += 1;
                continue;
            }
            self.bytes += self.group.iter().map(|value| value.len() + 2 * size_of::<String>()).sum::<usize>();
            if self.groups.len() == MAX_GROUPS || self.bytes > MAX_BYTES {
                return Err(TooManyGroups);
            }
            self.groups.insert(self.group.clone(), 1);
        }
        Ok(())
    }

    /// The largest first, and then in order of their values.
    pub fn into_sorted(self) -> Vec<(Vec<String>, u64)> {
        let mut groups: Vec<_> = self.groups.into_iter().collect();
        groups.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        groups
    }
}
