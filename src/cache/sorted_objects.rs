//! Objects in the order of their keys. A clone is a snapshot: it costs nothing, and a later change copies only the one
//! chunk that it touches. A page holds the chunks that it needs, and so takes no lock and counts no reference per object.

use std::ops::Range;
use std::sync::Arc;

use super::object::CachedObject;

const MAX_CHUNK: usize = 128;

/// Never empty.
pub type Chunk = Arc<Vec<Arc<CachedObject>>>;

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
        let (chunk, index) = self.locate(key);
        let before = match index.checked_sub(1) {
            Some(index) => self.at((chunk, index)),
            None => self.chunks[..chunk].last().and_then(|chunk| chunk.last()),
        };
        [self.at((chunk, index)), before].map(|object| object.map(|object| &**object))
    }

    pub fn last(&self) -> Option<&CachedObject> {
        self.chunks.last()?.last().map(|object| &**object)
    }

    /// The object's key must be above all others.
    pub fn push(&mut self, object: Arc<CachedObject>) {
        self.count += 1;
        self.bytes += object.bytes();
        let chunks = Arc::make_mut(&mut self.chunks);
        match chunks.last_mut().filter(|chunk| chunk.len() < MAX_CHUNK) {
            Some(chunk) => Arc::make_mut(chunk).push(object),
            None => chunks.push(Arc::new(vec![object])),
        }
    }

    /// Adds, replaces or removes the object with this key, and returns the former one.
    pub fn set(&mut self, key: &[u8], object: Option<Arc<CachedObject>>) -> Option<Arc<CachedObject>> {
        let (at, index) = self.locate(key);
        let Some(is_known) = self.at((at, index)).map(|found| found.key() == key) else {
            object.into_iter().for_each(|object| self.push(object));
            return None;
        };
        object.iter().for_each(|object| (self.count, self.bytes) = (self.count + 1, self.bytes + object.bytes()));
        let chunks = Arc::make_mut(&mut self.chunks);
        let chunk = Arc::make_mut(&mut chunks[at]);
        let former = chunk.splice(index..index + usize::from(is_known), object).next();
        former.iter().for_each(|former| (self.count, self.bytes) = (self.count - 1, self.bytes - former.bytes()));
        let upper_half = (chunk.len() > MAX_CHUNK).then(|| chunk.split_off(MAX_CHUNK / 2));
        if chunk.capacity() > 2 * chunk.len() {
            chunk.shrink_to_fit();
        }
        if chunk.is_empty() {
            chunks.remove(at);
        } else if let Some(upper_half) = upper_half {
            chunks.insert(at + 1, Arc::new(upper_half));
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
        let end = end.map_or((self.chunks.len(), 0), |end| self.locate(end));
        let chunks = self.chunks.iter().enumerate().take(end.0 + 1).skip(start.0);
        let part = move |(at, chunk): (usize, &'a Chunk)| {
            (chunk, if at == start.0 { start.1 } else { 0 }..if at == end.0 { end.1 } else { chunk.len() })
        };
        chunks.map(part).filter(|(_, part)| !part.is_empty())
    }

    /// The chunk and index of the first object whose key is not below this one.
    fn locate(&self, key: &[u8]) -> (usize, usize) {
        let at = self.chunks.partition_point(|chunk| chunk.last().is_some_and(|last| last.key() < key));
        (at, self.chunks.get(at).map_or(0, |chunk| chunk.partition_point(|object| object.key() < key)))
    }

    fn at(&self, (chunk, index): (usize, usize)) -> Option<&Arc<CachedObject>> {
        self.chunks.get(chunk)?.get(index)
    }
}
