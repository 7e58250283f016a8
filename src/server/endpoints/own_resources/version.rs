//! The resource version of a list of `clusters` or `fleets`. It says which revision of each object the client holds.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};

use crate::api::digest::sha256_hex;
use crate::api::error::RequestError;
use crate::fleet::cursor::{CursorId, MAX_MEMBERS_BY_ID, VersionVector};

/// Where the objects are too many to name in a URL, this stands for all of them, with a digest of their revisions.
const ALL: CursorId = [0xfd; 6];

pub type Revisions = BTreeMap<CursorId, String>;

/// A name's key in a resourceVersion.
pub fn cursor_id(name: &str) -> CursorId {
    let digest = digest(&SHA256, name.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}

pub fn encode(held: &Revisions) -> String {
    let named = VersionVector { members: held.clone().into_iter().collect(), ..VersionVector::default() }.encode();
    if held.len() <= MAX_MEMBERS_BY_ID {
        return named;
    }
    VersionVector { members: vec![(ALL, sha256_hex(named, 16))], ..VersionVector::default() }.encode()
}

/// What the client holds. A digest can only be told from the `present` revisions.
pub fn decode(version: &str, present: Revisions) -> Result<Revisions, RequestError> {
    let vector = VersionVector::decode(version)?;
    if vector.amid_initial_events {
        return Err(RequestError::expired("the resourceVersion is from the midst of initial events: list again"));
    }

    let held: Revisions = vector.members.into_iter().collect();
    if vector.others.is_none() && !held.contains_key(&ALL) {
        return Ok(held);
    }
    if encode(&present) != version {
        return Err(RequestError::expired("an object has changed since that resourceVersion: list again"));
    }
    Ok(present)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn revisions(count: usize) -> Revisions {
        (0..count).map(|index| (cursor_id(&index.to_string()), "4294967295".to_owned())).collect()
    }

    #[test]
    fn a_version_of_very_many_objects_is_short_and_good_until_one_changes() {
        assert_eq!(decode(&encode(&revisions(2000)), revisions(3)), Ok(revisions(2000)));

        let version = encode(&revisions(5000));
        assert!(version.len() < 100, "{version}");
        assert_eq!(decode(&version, revisions(5000)), Ok(revisions(5000)));
        let mut changed = revisions(5000);
        changed.insert(cursor_id("7"), "1".to_owned());
        assert!(matches!(decode(&version, changed), Err(RequestError::Expired(_))));
    }
}
