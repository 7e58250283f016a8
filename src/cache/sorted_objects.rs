//! Objects in the order of their keys. A clone is a snapshot: it costs nothing, and a later change copies only the one
//! chunk that it touches. A page holds the chunks that it needs, and so takes no lock and counts no reference per object.

use std::ops::Range;
use std::sync::Arc;

use super::object::CachedObject;
use super::summary_parts::SummaryParts;

const MAX_CHUNK: usize = 128;

/// Never empty.
pub type Chunk = Arc<Vec<Entry>>;

#[derive(Clone)]
pub struct Entry {
    pub object: Arc<CachedObject>,
    /// At least the parts in which it differs from the entry before it. A chunk's first entry has all.
    pub differences: SummaryParts,
}

impl Entry {
    pub fn first(object: Arc<CachedObject>) -> Self {
        Self { object, differences: SummaryParts::ALL }
    }

    /// Touches the objects that a reader of these parts will read. Their cache misses overlap here, and would each stall
    /// the reader otherwise.
    pub fn prefetch(entries: &[Self], parts: SummaryParts) {
        let read = entries.iter().filter(|entry| entry.differences.intersects(parts));
        let touch = |Self { object, .. }: &Self| {
            let of_common = if parts.intersects(SummaryParts::COMMON) { object.common.touch() } else { 0 };
            object.touch(parts.intersects(SummaryParts::CELLS)) ^ of_common
        };
        std::hint::black_box(read.fold(0, |all, entry| all ^ touch(entry)));
    }
}

#[derive(Clone, Copy)]
struct Place {
    chunk: usize,
    index: usize,
}

#[derive(Clone, Default)]
pub struct SortedObjects {
    chunks: Arc<Vec<Chunk>>,
    pub count: usize,
    pub bytes: usize,
}

impl SortedObjects {
    pub fn get(&self, key: &[u8]) -> Option<&Arc<CachedObject>> {
        self.at(self.locate(key)).filter(|object| object.key() == key)
    }

    /// The object with this key or else the next, and the one before.
    pub fn neighbours(&self, key: &[u8]) -> [Option<&CachedObject>; 2] {
        let place = self.locate(key);
        let before = match place.index.checked_sub(1) {
            Some(index) => self.at(Place { index, ..place }),
            None => self.chunks[..place.chunk].last().and_then(|chunk| chunk.last()).map(|entry| &entry.object),
        };
        [self.at(place), before].map(|object| object.map(|object| &**object))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<CachedObject>> + Send {
        self.chunks.iter().flat_map(elements).map(object_of)
    }

    pub fn last(&self) -> Option<&CachedObject> {
        self.chunks.last()?.last().map(|entry| &*entry.object)
    }

    /// The object's key must be above all others.
    pub fn push(&mut self, object: Arc<CachedObject>) {
        self.count += 1;
        self.bytes += object.bytes();
        let chunks = Arc::make_mut(&mut self.chunks);
        match chunks.last_mut().filter(|chunk| chunk.len() < MAX_CHUNK) {
            Some(chunk) => {
                let chunk = Arc::make_mut(chunk);
                let index = chunk.len();
                chunk.push(Entry::first(object));
                compare_with_previous(chunk, index);
            }
            None => chunks.push(Arc::new(vec![Entry::first(object)])),
        }
    }

    /// Adds, replaces or removes the object with this key, and returns the former one.
    pub fn set(&mut self, key: &[u8], object: Option<Arc<CachedObject>>) -> Option<Arc<CachedObject>> {
        let place = self.locate(key);
        let Some(is_known) = self.at(place).map(|found| found.key() == key) else {
            object.into_iter().for_each(|object| self.push(object));
            return None;
        };

        if let Some(object) = &object {
            self.count += 1;
            self.bytes += object.bytes();
        }
        let chunks = Arc::make_mut(&mut self.chunks);
        let chunk = Arc::make_mut(&mut chunks[place.chunk]);
        let replaced = place.index..place.index + usize::from(is_known);
        let former = chunk.splice(replaced, object.map(Entry::first)).next().map(|entry| entry.object);
        compare_with_previous(chunk, place.index);
        compare_with_previous(chunk, place.index + 1);
        if let Some(former) = &former {
            self.count -= 1;
            self.bytes -= former.bytes();
        }

        let upper_half = (chunk.len() > MAX_CHUNK).then(|| chunk.split_off(MAX_CHUNK / 2));
        if chunk.capacity() > 2 * chunk.len() {
            chunk.shrink_to_fit();
        }
        if chunk.is_empty() {
            chunks.remove(place.chunk);
        } else if let Some(mut upper_half) = upper_half {
            compare_with_previous(&mut upper_half, 0);
            chunks.insert(place.chunk + 1, Arc::new(upper_half));
        }
        former
    }

    /// The parts of chunks that hold the keys from `start` up to `end`. None of them is empty.
    pub fn range<'a>(
        &'a self,
        start: &[u8],
        end: Option<&[u8]>,
    ) -> impl Iterator<Item = (&'a Chunk, Range<usize>)> + use<'a> {
        let start = self.locate(start);
        let end = end.map_or(Place { chunk: self.chunks.len(), index: 0 }, |end| self.locate(end));

        let chunks = self.chunks.iter().enumerate().take(end.chunk + 1).skip(start.chunk);
        let part = move |(at, chunk): (usize, &'a Chunk)| {
            let from = if at == start.chunk { start.index } else { 0 };
            let to = if at == end.chunk { end.index } else { chunk.len() };
            (chunk, from..to)
        };
        chunks.map(part).filter(|(_, part)| !part.is_empty())
    }

    /// The first object whose key is not below this one.
    fn locate(&self, key: &[u8]) -> Place {
        // Most lists begin here, and each step of a search misses the processor's cache.
        if key.is_empty() {
            return Place { chunk: 0, index: 0 };
        }
        let chunk = self.chunks.partition_point(|chunk| chunk.last().is_some_and(|last| last.object.key() < key));
        let index = self.chunks.get(chunk).map_or(0, |chunk| chunk.partition_point(|entry| entry.object.key() < key));
        Place { chunk, index }
    }

    fn at(&self, Place { chunk, index }: Place) -> Option<&Arc<CachedObject>> {
        self.chunks.get(chunk)?.get(index).map(object_of)
    }
}

fn compare_with_previous(chunk: &mut [Entry], index: usize) {
    let Some(entry) = chunk.get(index) else { return };
    let previous = chunk[..index].last();
    chunk[index].differences =
        previous.map_or(SummaryParts::ALL, |previous| SummaryParts::differing(&previous.object, &entry.object));
}

fn elements(chunk: &Chunk) -> &[Entry] {
    chunk
}

fn object_of(entry: &Entry) -> &Arc<CachedObject> {
    &entry.object
}
