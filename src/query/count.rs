//! Counts items, and sums their amounts, by the values of some keys. Each distinct value is held once, and a group is the
//! numbers of its values.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::subject::{ChargeTotal, Subject};
use super::sum::Sum;
use super::{FieldQuery, Key, MAX_GROUP_BYTES, MAX_GROUPS, QueryLimit, Work};
use crate::workloads::quantity::Quantity;

/// As kubectl prints it.
pub const NO_VALUE: &str = "<none>";
/// An entry of a map, three times because a growing map holds its old and its new table, and the entry's own allocation.
const ENTRY_BYTES: usize = 3 * 56 + 24;
/// What each of a group's values counts towards `MAX_GROUP_BYTES`, besides its text.
const CELL_BYTES: usize = 48;
/// Finding one group.
const GROUP_WORK: usize = 128;

type ValueId = u32;

pub struct Counts<'q> {
    keys: &'q [Key],
    summed_keys: &'q [Key],
    /// The current item's.
    sums: Vec<Sum>,
    groups: Groups,
    /// For each key, the current item's distinct values.
    of_item: Vec<Vec<ValueId>>,
    /// One choice among them.
    group: Vec<ValueId>,
    /// Numbers each time that a key is read from an item.
    reading: u64,
}

#[derive(Default)]
pub struct Groups {
    /// With the last reading that had the value.
    values: IndexMap<Box<str>, u64>,
    counts: IndexMap<Box<[ValueId]>, Totals>,
    /// Of every item once.
    pub sums_of_all: Vec<Sum>,
    /// Of each value once.
    text_bytes: usize,
    /// Of the values of every group, as the answer repeats them.
    cell_bytes: usize,
    held_bytes: usize,
}

pub struct Totals {
    pub count: u64,
    pub sums: Box<[Sum]>,
}

impl<'q> Counts<'q> {
    pub fn new(query: &'q FieldQuery) -> Self {
        let keys = &query.count_by[..];
        let sums = vec![Sum::default(); query.sums.len()];
        let groups = Groups { sums_of_all: sums.clone(), ..Groups::default() };
        let of_item = vec![Vec::new(); keys.len()];
        Self { keys, summed_keys: &query.sums, sums, groups, of_item, group: vec![0; keys.len()], reading: 0 }
    }

    /// An item with several values counts once under each.
    pub fn add(&mut self, subject: &Subject<'_>, charge: &mut ChargeTotal<'_>) -> Result<(), QueryLimit> {
        let choices = self.read_values(subject, charge)?;
        for (sum, key) in self.sums.iter_mut().zip(self.summed_keys) {
            *sum = Sum::of(key, subject)?;
        }
        // All at once, so that the item is counted in all of its groups or in none.
        subject.work.spend(choices * (GROUP_WORK + (self.keys.len() + self.sums.len()) * Work::STEP))?;
        let items = 1 + subject.item.repeats() as u64;
        self.sums.iter_mut().for_each(|sum| *sum = sum.times(items));
        add_sums(&mut self.groups.sums_of_all, &self.sums);

        for mut choice in 0..choices {
            for (chosen, ids) in self.group.iter_mut().zip(&self.of_item) {
                *chosen = ids[choice % ids.len()];
                choice /= ids.len();
            }
            self.groups.count(&self.group, items, &self.sums, charge)?;
        }
        Ok(())
    }

    /// Fills `of_item`, and returns the number of the item's groups.
    fn read_values(&mut self, subject: &Subject<'_>, charge: &mut ChargeTotal<'_>) -> Result<usize, QueryLimit> {
        let mut choices = 1;
        for (key, ids) in self.keys.iter().zip(&mut self.of_item) {
            self.reading += 1;
            ids.clear();
            subject.for_each_value(key, |value| {
                ids.extend(self.groups.id_if_unseen(value, self.reading, charge)?);
                if choices * ids.len() > MAX_GROUPS { Err(QueryLimit::Groups) } else { Ok(()) }
            })?;

            if ids.is_empty() {
                ids.extend(self.groups.id_if_unseen(NO_VALUE, self.reading, charge)?);
            }
            choices *= ids.len();
        }
        Ok(choices)
    }

    pub fn into_groups(self) -> Groups {
        self.groups
    }

    /// Adds what the same query has counted of other items. The result holds no more than the two have been charged.
    pub fn merge(&mut self, other: Groups) -> Result<(), QueryLimit> {
        if self.groups.counts.is_empty() {
            self.groups = other;
            return Ok(());
        }

        add_sums(&mut self.groups.sums_of_all, &other.sums_of_all);
        let mut ids = Vec::with_capacity(other.values.len());
        for value in other.values.into_keys() {
            let known = self.groups.values.get_index_of(&value).map(|index| index as ValueId);
            ids.push(known.map_or_else(|| self.groups.add_value(&value, 0, &mut |_| Ok(())), Ok)?);
        }
        for (group, Totals { count, sums }) in other.counts {
            let group: Vec<ValueId> = group.iter().map(|id| ids[*id as usize]).collect();
            self.groups.count(&group, count, &sums, &mut |_| Ok(()))?;
        }
        Ok(())
    }

    /// The largest first, by the first sum and by the count, and then in order of their values.
    pub fn into_sorted(self) -> Groups {
        let mut groups = self.groups;
        if self.keys.is_empty() && groups.counts.is_empty() {
            let zero = Sum { total: Some(Default::default()), ..Sum::default() };
            groups.counts.insert(Box::default(), Totals { count: 0, sums: vec![zero; self.sums.len()].into() });
        }

        let values = &groups.values;
        let size = |totals: &Totals| {
            let first_sum = totals.sums.first().and_then(|sum| sum.total);
            Reverse((first_sum.map(Quantity::without_suffix), totals.count))
        };
        groups.counts.sort_unstable_by(|group, totals, other_group, other_totals| {
            size(totals).cmp(&size(other_totals)).then_with(|| {
                let difference = group.iter().zip(other_group).find(|(id, other_id)| id != other_id);
                let texts = difference.map(|(id, other_id)| [text(values, *id), text(values, *other_id)]);
                texts.map_or(std::cmp::Ordering::Equal, |[text, other_text]| text.cmp(other_text))
            })
        });
        groups
    }
}

impl Groups {
    pub fn bytes(&self) -> usize {
        self.held_bytes
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// The value of the key at index `key`, in the group at index `group`.
    pub fn value(&self, group: usize, key: usize) -> &str {
        self.counts.get_index(group).map_or("", |(ids, _)| text(&self.values, ids[key]))
    }

    pub fn totals(&self, group: usize) -> &Totals {
        &self.counts[group]
    }

    /// `None` if this reading has had the value already.
    fn id_if_unseen(
        &mut self,
        value: &str,
        reading: u64,
        charge: &mut ChargeTotal<'_>,
    ) -> Result<Option<ValueId>, QueryLimit> {
        if let Some((index, _, last_reading)) = self.values.get_full_mut(value) {
            let is_unseen = std::mem::replace(last_reading, reading) != reading;
            return Ok(is_unseen.then_some(index as ValueId));
        }
        self.add_value(value, reading, charge).map(Some)
    }

    fn add_value(&mut self, value: &str, reading: u64, charge: &mut ChargeTotal<'_>) -> Result<ValueId, QueryLimit> {
        // Every value will be in some group.
        if self.text_bytes + value.len() > MAX_GROUP_BYTES {
            return Err(QueryLimit::Groups);
        }
        self.hold(value.len(), charge)?;
        self.text_bytes += value.len();
        let (index, _) = self.values.insert_full(value.into(), reading);
        Ok(index as ValueId)
    }

    fn count(
        &mut self,
        group: &[ValueId],
        items: u64,
        sums: &[Sum],
        charge: &mut ChargeTotal<'_>,
    ) -> Result<(), QueryLimit> {
        if let Some(totals) = self.counts.get_mut(group) {
            totals.count += items;
            add_sums(&mut totals.sums, sums);
            return Ok(());
        }

        self.cell_bytes += group.iter().map(|id| text(&self.values, *id).len() + CELL_BYTES).sum::<usize>();
        if self.counts.len() == MAX_GROUPS || self.cell_bytes > MAX_GROUP_BYTES {
            return Err(QueryLimit::Groups);
        }
        self.hold(size_of_val(group) + size_of_val(sums), charge)?;
        self.counts.insert(group.into(), Totals { count: items, sums: sums.into() });
        Ok(())
    }

    fn hold(&mut self, key_bytes: usize, charge: &mut ChargeTotal<'_>) -> Result<(), QueryLimit> {
        let total = self.held_bytes + ENTRY_BYTES + key_bytes;
        charge(total)?;
        self.held_bytes = total;
        Ok(())
    }
}

fn add_sums(sums: &mut [Sum], more: &[Sum]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += *more);
}

fn text(values: &IndexMap<Box<str>, u64>, id: ValueId) -> &str {
    values.get_index(id as usize).map_or("", |(text, _)| text)
}
