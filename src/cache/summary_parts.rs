//! A set of the parts of a cached object: those that a query has read, or those in which it differs from the one before.
//!
//! The replicas of a workload are neighbours. Where the two sets have nothing in common, the query's result for one holds for
//! the next, whose memory is then never touched.

use std::ops::BitOr;
use std::sync::Arc;

use super::cells;
use super::object::CachedObject;
use super::packed::Parts;

const FIRST_OWN_VALUES_BIT: usize = 4;
const FIRST_CELL_BIT: usize = 16;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct SummaryParts(u64);

impl SummaryParts {
    /// The name, the JSON, and whatever has no bit of its own. Any two objects differ in it.
    pub const IDENTITY: Self = Self(1);
    pub const NAMESPACE: Self = Self(1 << 1);
    pub const HEALTH: Self = Self(1 << 2);
    pub const COMMON: Self = Self(1 << 3);
    pub const CELLS: Self = Self(u64::MAX << FIRST_CELL_BIT);
    pub const ALL: Self = Self(u64::MAX);

    pub fn own_values(index: usize) -> Self {
        let bit = FIRST_OWN_VALUES_BIT + index;
        if bit < FIRST_CELL_BIT { Self(1 << bit) } else { Self::IDENTITY }
    }

    pub fn cell(index: usize) -> Self {
        let bit = FIRST_CELL_BIT + index;
        if bit < 64 { Self(1 << bit) } else { Self::IDENTITY }
    }

    pub fn differing(before: &CachedObject, object: &CachedObject) -> Self {
        let only_if = |differs: bool, part| if differs { part } else { Self::default() };
        Self::IDENTITY
            | only_if(before.namespace() != object.namespace(), Self::NAMESPACE)
            | only_if(before.health != object.health, Self::HEALTH)
            | only_if(!Arc::ptr_eq(&before.common, &object.common), Self::COMMON)
            | differing_entries(before.all_values(), object.all_values(), Self::own_values, |_| false)
            | differing_entries(Parts(before.cells()), Parts(object.cells()), Self::cell, cells::is_name)
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for SummaryParts {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An entry for which `is_reference` is true stands for another value in each object.
fn differing_entries(
    mut before: Parts<'_>,
    mut entries: Parts<'_>,
    part_at: fn(usize) -> SummaryParts,
    is_reference: fn(&[u8]) -> bool,
) -> SummaryParts {
    let pairs = std::iter::from_fn(|| Some([before.next(), entries.next()]).filter(|pair| *pair != [None, None]));
    let differing = pairs.enumerate().filter(|(_, [before, entry])| before != entry || entry.is_some_and(is_reference));
    differing.fold(SummaryParts::default(), |parts, (index, _)| parts | part_at(index))
}
