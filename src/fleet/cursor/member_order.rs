//! Lets a cursor of a very wide fleet name its members by position, since their ids would not fit in a URL.
//!
//! The positions are those among the members that the request was for. The cursor holds a digest of their ids, and when
//! the last of them joined. So any replica can tell whether it has the same members, and one that joins later changes
//! nothing.

use std::collections::{HashMap, HashSet};

use aws_lc_rs::digest::{SHA256, digest};

use super::encoding::{CursorId, Input, Writer};
use crate::api::error::RequestError;

/// These keep the longest token within a URL.
pub const MAX_MEMBERS: usize = 5000;
pub const MAX_MEMBERS_BY_ID: usize = 2000;

/// The members that a request is for, in order of name.
#[derive(Clone, Default)]
pub struct MemberOrder(Vec<OrderedMember>);

#[derive(Clone)]
struct OrderedMember {
    id: CursorId,
    /// In seconds since 1970, or 0 if that is unknown.
    joined: u64,
}

/// One value for each member of some `MemberOrder`, except the absent ones.
#[derive(Clone, Debug, PartialEq)]
pub struct ByPosition<T> {
    last_joined: u64,
    digest: [u8; 16],
    values: Vec<Option<T>>,
}

impl FromIterator<(CursorId, u64)> for MemberOrder {
    /// From each member's id and the second at which it joined.
    fn from_iter<I: IntoIterator<Item = (CursorId, u64)>>(members: I) -> Self {
        Self(members.into_iter().map(|(id, joined)| OrderedMember { id, joined }).collect())
    }
}

impl MemberOrder {
    /// `None` if a value is of a member that has no position.
    pub(super) fn arrange<T>(&self, values: impl Iterator<Item = (CursorId, T)>) -> Option<ByPosition<T>> {
        let mut by_id: HashMap<CursorId, T> = values.collect();
        let values = self.0.iter().map(|member| by_id.remove(&member.id)).collect();
        let last_joined = self.0.iter().map(|member| member.joined).max().unwrap_or_default();
        let digest = digest_of(&self.ids_until(last_joined));
        by_id.is_empty().then_some(ByPosition { last_joined, digest, values })
    }

    /// Fails unless these are the members among which the values were arranged.
    pub(super) fn identify<T>(&self, arranged: ByPosition<T>, what: &str) -> Result<Vec<(CursorId, T)>, RequestError> {
        let ids = self.ids_until(arranged.last_joined);
        if ids.len() != arranged.values.len() || digest_of(&ids) != arranged.digest {
            return Err(RequestError::expired(format!("the {what} is of other clusters than this view's: list again")));
        }
        Ok(ids.into_iter().zip(arranged.values).filter_map(|(id, value)| Some((id, value?))).collect())
    }

    fn ids_until(&self, last_joined: u64) -> Vec<CursorId> {
        self.0.iter().filter(|member| member.joined <= last_joined).map(|member| member.id).collect()
    }
}

impl<T> ByPosition<T> {
    /// `write_value` must begin with a text.
    pub(super) fn write(&self, out: &mut Writer, mut write_value: impl FnMut(&mut Writer, &T)) {
        out.number(self.last_joined);
        out.bytes(&self.digest);
        out.count(self.values.len());
        for value in &self.values {
            match value {
                Some(value) => write_value(out, value),
                None => out.absent(),
            }
        }
    }

    pub(super) fn read(input: &mut Input<'_>, read_value: impl Fn(&mut Input<'_>) -> Option<T>) -> Option<Self> {
        let last_joined = input.number()?;
        let digest = input.bytes()?;
        let count = input.count().filter(|count| *count <= MAX_MEMBERS)?;
        let next = |_| if input.take_absent() { Some(None) } else { read_value(input).map(Some) };
        Some(Self { last_joined, digest, values: (0..count).map(next).collect::<Option<_>>()? })
    }
}

pub(super) fn are_distinct<'a>(ids: impl ExactSizeIterator<Item = &'a CursorId>) -> bool {
    let count = ids.len();
    count <= MAX_MEMBERS && ids.collect::<HashSet<_>>().len() == count
}

fn digest_of(ids: &[CursorId]) -> [u8; 16] {
    let whole = digest(&SHA256, ids.as_flattened());
    std::array::from_fn(|index| whole.as_ref()[index])
}
