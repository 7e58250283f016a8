//! Lists all objects of one type into memory.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::task::yield_now;

use super::describe::{next_item, own_request};
use super::dictionary::Dictionaries;
use super::error::{CacheError, parse_version};
use super::object::{CachedObject, Row};
use super::sorted_objects::SortedObjects;
use super::store::Snapshot;
use super::type_info::TypeInfo;
use super::usage::Usage;
use crate::members::client::MemberClient;
use crate::members::reader::{ListRequest, ListStart, MemberReader};

const PAGE: usize = 1000;
/// About a millisecond of work, after which requests get their turn.
const BYTES_PER_TURN: usize = 64 << 10;
/// What an object is expected to take before any has been seen.
const TYPICAL_OBJECT_BYTES: usize = 250;

pub struct Loader {
    pub usage: Arc<Usage>,
    pub dictionaries: Arc<Dictionaries>,
    /// Shared by all types and members.
    pub turns: Arc<Semaphore>,
}

pub struct Loaded {
    pub snapshot: Snapshot,
    /// The objects are the very ones that were known.
    pub is_unchanged: bool,
}

impl Loader {
    /// Objects of `known` that have not changed are used again. `count` is how many the member is thought to have.
    pub async fn load(
        &self,
        client: &MemberClient,
        info: &Arc<TypeInfo>,
        known: &SortedObjects,
        count: usize,
    ) -> Result<Loaded, CacheError> {
        let _turn = self.turns.acquire().await;
        let least_bytes = count.saturating_sub(known.count).saturating_mul(TYPICAL_OBJECT_BYTES);
        if least_bytes > 0 && !self.usage.has_room_to_load(least_bytes) {
            return Err(CacheError::DoesNotFit { bytes: count.saturating_mul(TYPICAL_OBJECT_BYTES), loaded: 0 });
        }
        let (read, selectors, started) = (own_request(&info.served.path), Arc::default(), Timestamp::now());
        let (mut objects, mut reused, mut has_cells) = (SortedObjects::default(), 0, info.cell_rules.is_some());
        let (mut token, mut version, mut json, mut bytes_in_turn) = (String::new(), None, Vec::new(), 0);
        loop {
            let start = if token.is_empty() { ListStart::Newest } else { ListStart::Continue(&token) };
            let mut page = client
                .list(&read, ListRequest { selectors: &selectors, start, limit: PAGE, is_under_way: false })
                .await?;
            let count_before = objects.count;
            while next_item(&mut *page, &mut json).await? {
                let row = Row::parse(&json, info.served.is_namespaced)?;
                if objects.last().is_some_and(|last| last.key() >= row.key.as_bytes()) {
                    return Err(CacheError::Unsupported("it does not list objects in the order of their names"));
                }
                let same = known.get(row.key.as_bytes()).filter(|object| object.version == row.version);
                reused += usize::from(same.is_some());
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
                bytes_in_turn += json.len();
                if bytes_in_turn >= BYTES_PER_TURN {
                    bytes_in_turn = 0;
                    yield_now().await;
                }
            }
            let header = page.header();
            if header.columns.as_ref() != Some(&info.columns) {
                return Err(CacheError::Outdated("its columns have changed".to_owned()));
            }
            let meta = header.meta.clone().unwrap_or_default();
            let version = *version.get_or_insert(parse_version(&meta.resource_version)?);
            if meta.continue_token.is_empty() {
                let is_unchanged = reused == objects.count && reused == known.count;
                let snapshot = Snapshot { info: info.clone(), objects, version, has_cells, last_seen: started };
                return Ok(Loaded { snapshot, is_unchanged });
            }
            if objects.count == count_before {
                return Err(CacheError::Unsupported("it sends empty pages"));
            }
            token = meta.continue_token;
        }
    }
}
