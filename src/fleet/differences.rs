//! A get of a Namespace or a CRD that several members have: chooses the copy to show, and warns if the others differ.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::error::FleetError;
use super::member_request::MemberRequest;
use super::missing::MissingMembers;
use super::request::FleetRequest;
use super::splice::{CopyCount, CopyState};
use super::strictness::Strictness;
use crate::api::accept::Form;
use crate::members::reader::PendingObject;
use crate::members::{Member, MemberError};

/// Each is held whole until its fields are hashed.
const COPIES_AT_ONCE: usize = 8;
/// A Warning is cut at 400 characters.
const MAX_NAMED_CLUSTERS: usize = 10;
const MAX_NAMED_FIELDS: usize = 3;

pub type MemberCopy = (Arc<Member>, PendingObject);

/// A hash of each compared field, by path.
type Fields = BTreeMap<String, u64>;

pub struct ShownCopy {
    /// Its position among the copies.
    pub index: usize,
    /// The whole object, or why no copy could be read.
    pub json: Result<Vec<u8>, MemberError>,
    pub count: CopyCount,
}

/// Takes the copies one at a time, and keeps only the one to show.
#[derive(Default)]
struct Comparison {
    hasher: RandomState,
    count: CopyCount,
    /// The position and the JSON.
    shown: Option<(usize, Vec<u8>)>,
    first_fields: Option<Fields>,
    /// For each position that was read, its member and a hash of all its fields.
    hashes: BTreeMap<usize, (Arc<Member>, u64)>,
    /// Some of the paths on which not all copies agree.
    paths: BTreeSet<String>,
    unread: Vec<(Arc<Member>, MemberError)>,
}

/// For an answer in a form that leaves fields out. Nothing is sent until the copy is awaited.
pub fn fetch_whole(read: &MemberRequest, member: Arc<Member>) -> MemberCopy {
    let read = read.with_form(Form::Object);
    let reader = member.reader.clone();
    (member, async move { reader.get(&read).await?.await }.boxed())
}

/// `copies` are in order of member name.
pub async fn compare_copies(
    request: &FleetRequest,
    copies: Vec<MemberCopy>,
    missing: &mut MissingMembers,
) -> Result<ShownCopy, FleetError> {
    let timeout = request.read.timeout;
    // One deadline for all, so that stalled members do not add up.
    let deadline = Instant::now() + 2 * timeout;
    let mut reads = Vec::new();
    for (member, object) in copies {
        reads.push(async move {
            let json = timeout_at(deadline.min(Instant::now() + timeout), object).await;
            (member, json.unwrap_or_else(|_| Err(MemberError::unavailable("timed out"))))
        });
    }

    let mut comparison = Comparison::default();
    let mut copies = stream::iter(reads).buffered(COPIES_AT_ONCE).enumerate();
    while let Some((index, (member, json))) = copies.next().await {
        if let Err(cause) = json.and_then(|json| comparison.add(index, &member, json)) {
            comparison.unread.push((member, cause));
        }
    }

    let object = format!("{} {:?}", request.read.kind, request.route.name.as_deref().unwrap_or_default());
    missing.warnings.extend(comparison.describe_differences(&object));
    if let Some((first, cause)) = comparison.unread.first() {
        let members = names(comparison.unread.iter().map(|(member, _)| member));
        let message = format!("the copies of {object} might differ: it could not be read in {members}: {cause}");
        if matches!(request.strictness(), Strictness::Strict | Strictness::Whole(_)) {
            return Err(FleetError::lost_member(message, first.name(), cause));
        }
        missing.warnings.push(message);
    }
    Ok(comparison.into_shown())
}

impl Comparison {
    fn add(&mut self, index: usize, member: &Arc<Member>, json: Vec<u8>) -> Result<(), MemberError> {
        let fields = fields_of(&json, &self.hasher)?;
        self.hashes.insert(index, (member.clone(), self.hasher.hash_one(&fields)));
        if self.count.add(CopyState::of(&json, false).is_terminating) {
            self.shown = Some((index, json));
        }

        let first = self.first_fields.get_or_insert_with(|| fields.clone());
        let changed = first.keys().chain(fields.keys()).filter(|path| first.get(*path) != fields.get(*path));
        // One more than are named shows that there are more.
        self.paths.extend(changed.take(2 * (MAX_NAMED_FIELDS + 1)).cloned());
        Ok(())
    }

    fn describe_differences(&self, object: &str) -> Option<String> {
        let (index, _) = self.shown.as_ref().filter(|_| !self.paths.is_empty())?;
        let (shown_member, shown_hash) = self.hashes.get(index)?;
        let differing = self.hashes.values().filter(|(_, hash)| hash != shown_hash).map(|(member, _)| member);
        let named: Vec<&str> = self.paths.iter().take(MAX_NAMED_FIELDS).map(String::as_str).collect();
        Some(format!(
            "the copies of {object} differ: this is {}'s, and it is different in {} ({}{})",
            shown_member.name(),
            names(Vec::from_iter(differing).into_iter()),
            named.join(", "),
            if self.paths.len() > named.len() { " and more" } else { "" },
        ))
    }

    fn into_shown(mut self) -> ShownCopy {
        // A member whose copy could not be read has said that it has one.
        let count = CopyCount { clusters: self.count.clusters + self.unread.len(), ..self.count };
        match self.shown {
            Some((index, json)) => ShownCopy { index, json: Ok(json), count },
            None => {
                let cause = self.unread.drain(..).next().map(|(_, cause)| cause);
                ShownCopy { index: 0, json: Err(cause.unwrap_or_else(|| MemberError::unavailable("no copy"))), count }
            }
        }
    }
}

fn names<'a>(members: impl ExactSizeIterator<Item = &'a Arc<Member>>) -> String {
    let others = members.len().saturating_sub(MAX_NAMED_CLUSTERS);
    let named = members.take(MAX_NAMED_CLUSTERS).map(|member| member.name()).collect::<Vec<_>>().join(", ");
    if others == 0 { named } else { format!("{named} and {others} more") }
}

fn fields_of(json: &[u8], hasher: &RandomState) -> Result<Fields, MemberError> {
    let mut fields = Fields::new();
    let outcome = serde_json::from_slice(json).and_then(|object| add_fields("", object, hasher, &mut fields));
    outcome.map(|()| fields).map_err(|_| MemberError::bad_response("its answer is no Kubernetes object"))
}

/// Values are compared as text, which spares parsing a CRD's schema. API servers write equal values alike.
fn add_fields(parent: &str, object: &RawValue, hasher: &RandomState, fields: &mut Fields) -> serde_json::Result<()> {
    for (key, value) in serde_json::from_str::<Option<BTreeMap<String, &RawValue>>>(object.get())?.unwrap_or_default() {
        let path = if parent.is_empty() { key.clone() } else { format!("{parent}.{key}") };
        match (parent, key.as_str()) {
            ("", "metadata" | "spec")
            | ("metadata", "labels" | "annotations")
            | ("spec", "conversion")
            | ("spec.conversion", "webhook")
            | ("spec.conversion.webhook", "clientConfig") => add_fields(&path, value, hasher, fields)?,
            // That a copy is being deleted matters, and not since when.
            ("metadata", "deletionTimestamp") => _ = fields.insert(path, 0),
            ("metadata", "finalizers") => _ = fields.insert(path, hasher.hash_one(value.get())),
            // These differ even between copies that were made from one manifest.
            ("" | "metadata", _)
            | ("metadata.annotations", "kubectl.kubernetes.io/last-applied-configuration")
            | ("spec.conversion.webhook.clientConfig", "caBundle") => {}
            _ => _ = fields.insert(path, hasher.hash_one(value.get())),
        }
    }
    Ok(())
}
