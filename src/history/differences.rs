//! Finds the objects in which a stream and the cache differ.

use std::sync::Arc;

use super::context::Context;
use super::store::{KeyRange, StoreError, Stream};
use crate::cache::{CachedObject, Snapshot};

const KEYS_PER_READ: usize = 2000;

pub enum Difference {
    Added(Arc<CachedObject>),
    Changed(Arc<CachedObject>),
    Removed(Vec<u8>),
}

/// Between the stream at its head and the snapshot, in the order of the keys.
pub async fn differences(
    context: &Context,
    stream: &Stream,
    snapshot: &Snapshot,
) -> Result<Vec<Difference>, StoreError> {
    let mut differences = Vec::new();
    let mut cached = snapshot.objects.iter().peekable();
    let mut rest = Some(KeyRange::all());
    while let Some(range) = rest {
        let stored = context.database.digests_at(stream.id, range, stream.head, KEYS_PER_READ).await?;
        rest = stored.rest;

        for (key, digest) in stored.objects {
            while let Some(object) = cached.next_if(|object| *object.key() < *key) {
                differences.push(Difference::Added(object.clone()));
            }
            match cached.next_if(|object| object.key() == key) {
                Some(object) if object.digest.as_number() == digest => {}
                Some(object) => differences.push(Difference::Changed(object.clone())),
                None => differences.push(Difference::Removed(key)),
            }
        }
    }
    differences.extend(cached.cloned().map(Difference::Added));
    Ok(differences)
}
