//! Keeps what was computed from shared, immutable inputs.
//!
//! An entry is found by the addresses of its inputs. A changed input is another allocation, so nothing is ever
//! invalidated. An entry holds its inputs weakly: that keeps their addresses from being reused, and lets their contents
//! be freed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

const MAX_ENTRIES: usize = 32;
/// In resources, each of which takes about a kilobyte. The newest entry is kept whatever it weighs.
const MAX_WEIGHT: usize = 20_000;

/// `S` stands for the settings, which are compared by value.
pub struct Memo<I, S, V> {
    /// The most recently used first.
    entries: Mutex<Vec<Entry<I, S, V>>>,
    weigh: fn(&V) -> usize,
}

struct Entry<I, S, V> {
    inputs: Vec<Weak<I>>,
    settings: S,
    value: Arc<V>,
    weight: usize,
}

impl<I, S: PartialEq, V> Memo<I, S, V> {
    pub const fn new(weigh: fn(&V) -> usize) -> Self {
        Self { entries: Mutex::new(Vec::new()), weigh }
    }

    pub fn get(&self, inputs: &[Arc<I>], settings: &S) -> Option<Arc<V>> {
        Self::find(&mut self.lock(), inputs, settings)
    }

    pub fn get_or_compute(&self, inputs: &[Arc<I>], settings: S, compute: impl FnOnce() -> V) -> Arc<V> {
        if let Some(known) = self.get(inputs, &settings) {
            return known;
        }
        // Without the lock, so that one large input does not hold up the others.
        let value = Arc::new(compute());
        let weight = (self.weigh)(&value);
        let mut entries = self.lock();
        if let Some(known) = Self::find(&mut entries, inputs, &settings) {
            return known;
        }

        let mut total = weight;
        entries.retain(|entry| entry.inputs.iter().all(|input| input.strong_count() > 0));
        entries.truncate(MAX_ENTRIES - 1);
        entries.retain(|entry| {
            total += entry.weight;
            total <= MAX_WEIGHT
        });
        let inputs = inputs.iter().map(Arc::downgrade).collect();
        entries.insert(0, Entry { inputs, settings, value: value.clone(), weight });
        value
    }

    fn find(entries: &mut [Entry<I, S, V>], inputs: &[Arc<I>], settings: &S) -> Option<Arc<V>> {
        let index = entries.iter().position(|entry| {
            entry.inputs.iter().map(Weak::as_ptr).eq(inputs.iter().map(Arc::as_ptr)) && entry.settings == *settings
        })?;
        entries[..=index].rotate_right(1);
        Some(entries[0].value.clone())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Entry<I, S, V>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first_by_number_and_by_weight() {
        let memo = Memo::new(|weight: &usize| *weight);
        let inputs = [Arc::new(())];
        for settings in 0..=MAX_ENTRIES {
            memo.get_or_compute(&inputs, settings, || 1);
            memo.get_or_compute(&inputs, 0, || panic!("computed again"));
        }
        assert_eq!([0, 1, 2].map(|settings| memo.get(&inputs, &settings).is_some()), [true, false, true]);
        memo.get_or_compute(&inputs, 100, || MAX_WEIGHT - 1);
        assert_eq!([100, 2, 0].map(|settings| memo.get(&inputs, &settings).is_some()), [true, true, false]);
        memo.get_or_compute(&inputs, 101, || MAX_WEIGHT + 1);
        assert_eq!([101, 100].map(|settings| memo.get(&inputs, &settings).is_some()), [true, false]);
    }

    #[test]
    fn an_input_is_not_kept_alive_and_its_value_goes_with_the_next_change() {
        let memo = Memo::new(|_: &u8| 1);
        let old = [Arc::new(1)];
        let input = Arc::downgrade(&old[0]);
        let value = Arc::downgrade(&memo.get_or_compute(&old, (), || 1));
        drop(old);
        assert_eq!(*memo.get_or_compute(&[Arc::new(1)], (), || 2), 2);
        assert!(input.upgrade().is_none() && value.upgrade().is_none());
    }
}
