//! Lists all objects of one type: into memory, or only for their digests.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::dictionary::Dictionaries;
use super::error::CacheError;
use super::object::{CachedObject, Digest};
use super::rows::Rows;
use super::sorted_objects::SortedObjects;
use super::store::Snapshot;
use super::type_info::TypeInfo;
use super::usage::{Held, Usage};
use crate::members::reader::MemberReader;
use crate::query::HealthRules;

/// What an object is expected to take before any has been seen.
const TYPICAL_OBJECT_BYTES: usize = 250;

#[derive(Clone)]
pub struct Loader {
    pub usage: Arc<Usage>,
    pub dictionaries: Arc<Dictionaries>,
    /// Shared by all types and members.
    pub turns: Arc<Semaphore>,
    pub health_rules: HealthRules,
}

pub struct Loaded {
    pub snapshot: Snapshot,
    /// When the member was asked, after the wait for a turn.
    pub listed_at: Instant,
}

/// What the member had at one version.
pub struct ListedDigests {
    pub version: u64,
    /// Each object's digest, by the digest of its key.
    pub objects: HashMap<Digest, Digest>,
    _held: Held,
}

impl Loader {
    /// Objects of `known` that have not changed are used again. `count` is how many the member is thought to have.
    pub async fn load(
        &self,
        reader: &dyn MemberReader,
        info: &Arc<TypeInfo>,
        known: &SortedObjects,
        count: usize,
    ) -> Result<Loaded, CacheError> {
        let _turn = self.turns.acquire().await;
        let least_bytes = count.saturating_sub(known.count).saturating_mul(TYPICAL_OBJECT_BYTES);
        if least_bytes > 0 && !self.usage.has_room_to_load(least_bytes) {
            return Err(CacheError::DoesNotFit { bytes: count.saturating_mul(TYPICAL_OBJECT_BYTES), loaded: 0 });
        }

        let listed_at = Instant::now();
        let last_seen = Timestamp::now();
        let mut rows = Rows::list(reader, info).await?;
        let mut objects = SortedObjects::default();
        let mut has_cells = info.cell_rules.is_some();

        while let Some(row) = rows.next().await? {
            let same = known.get(row.key.as_bytes()).filter(|object| object.digest == row.digest);
            let object = match same {
                Some(object) => object.clone(),
                None => CachedObject::new(&row, info, &self.dictionaries, &self.usage, [objects.last(), None])?,
            };

            has_cells &= object.has_cells;
            objects.push(object);
            if same.is_none() && !self.usage.has_room_to_load(0) {
                let bytes = (objects.bytes / objects.count).saturating_mul(count.max(objects.count));
                return Err(CacheError::DoesNotFit { bytes, loaded: objects.count });
            }
            // The objects that follow are worth the wait for a better dictionary.
            if let Some(training) = self.dictionaries.train_if_due() {
                let _ = training.await;
            }
        }
        let snapshot = Snapshot { info: info.clone(), objects, version: rows.version, has_cells, last_seen };
        Ok(Loaded { snapshot, listed_at })
    }

    pub async fn digests(&self, reader: &dyn MemberReader, info: &TypeInfo) -> Result<ListedDigests, CacheError> {
        let _turn = self.turns.acquire().await;
        let mut rows = Rows::list(reader, info).await?;
        let mut objects = HashMap::new();
        let mut held = self.usage.hold(0);
        while let Some(row) = rows.next().await? {
            objects.insert(Digest::of(row.key.as_bytes()), row.digest);
            held.resize(objects.capacity() * 2 * size_of::<Digest>());
            if self.usage.is_exceeded() {
                return Err(CacheError::DoesNotFit {
                    bytes: objects.len() * TYPICAL_OBJECT_BYTES,
                    loaded: objects.len(),
                });
            }
        }
        Ok(ListedDigests { version: rows.version, objects, _held: held })
    }
}
