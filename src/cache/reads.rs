//! What a query has read of a cached object. The replicas of a workload are neighbours, and mostly the same in all of that,
//! so the query's result for the first holds for them too.

use std::sync::Arc;

use super::cells;
use super::object::CachedObject;
use super::packed::Parts;

#[derive(Clone, Copy, Default)]
pub struct Reads {
    /// Something that no other object has: its name, or its JSON.
    pub identity: bool,
    pub namespace: bool,
    pub health: bool,
    pub common: bool,
    /// These two have a bit for each index.
    own_values: u64,
    cells: u64,
}

impl Reads {
    pub fn add_own_values(&mut self, index: usize) {
        self.own_values |= 1 << index;
    }

    pub fn add_cell(&mut self, object: &CachedObject, index: usize) {
        match index < 64 && !cells::is_name(object.cells(), index) {
            true => self.cells |= 1 << index,
            false => self.identity = true,
        }
    }

    /// How many objects at the start of `following` are the same as `object`.
    pub fn count_repeats(self, object: &CachedObject, following: &[Arc<CachedObject>]) -> usize {
        if self.identity {
            return 0;
        }
        let is_same = |other: &CachedObject| {
            (!self.common || Arc::ptr_eq(&object.common, &other.common))
                && (!self.health || object.health == other.health)
                && (!self.namespace || object.namespace() == other.namespace())
        };
        let mut count = following.iter().take_while(|other| is_same(other)).count();

        for index in indexes(self.own_values) {
            let values = object.values(index).0;
            count = following[..count].iter().take_while(|other| other.values(index).0 == values).count();
        }
        for index in indexes(self.cells) {
            let cell = Parts(object.cells()).nth(index);
            count = following[..count].iter().take_while(|other| Parts(other.cells()).nth(index) == cell).count();
        }
        count
    }
}

fn indexes(bits: u64) -> impl Iterator<Item = usize> {
    (0..(u64::BITS - bits.leading_zeros()) as usize).filter(move |index| (bits >> index) & 1 == 1)
}
