//! A Namespace or a CRD is shown as one member has it. A get warns if other members' copies differ.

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

/// For an answer in a form that leaves fields out. Nothing is sent until the copy is awaited.
pub fn fetch_whole(read: &MemberRequest, member: Arc<Member>) -> MemberCopy {
    let (read, reader) = (read.with_form(Form::Object), member.reader.clone());
    (member, async move { reader.get(&read).await?.await }.boxed())
}

/// The first of `copies` is the one that is shown.
pub async fn warn_of_differences(
    request: &FleetRequest,
    copies: Vec<MemberCopy>,
    missing: &mut MissingMembers,
) -> Result<(), FleetError> {
    let (hasher, timeout) = (&RandomState::new(), request.read.timeout);
    // One deadline for all, so that stalled members do not add up.
    let deadline = Instant::now() + 2 * timeout;
    let mut reads = Vec::new();
    for (member, object) in copies {
        reads.push(async move {
            let json = timeout_at(deadline.min(Instant::now() + timeout), object).await;
            let json = json.unwrap_or_else(|_| Err(MemberError::unavailable("timed out")));
            (member, json.and_then(|json| fields_of(&json, hasher)))
        });
    }
    let mut copies = stream::iter(reads).buffered(COPIES_AT_ONCE);
    let Some((shown_member, shown)) = copies.next().await else { return Ok(()) };
    let (mut differing, mut paths, mut unread) = (Vec::new(), BTreeSet::new(), Vec::new());
    match shown {
        Err(cause) => unread.push((shown_member.clone(), cause)),
        Ok(shown) => {
            while let Some((member, fields)) = copies.next().await {
                match fields {
                    Ok(fields) if fields == shown => {}
                    Ok(fields) => {
                        let all = shown.keys().chain(fields.keys());
                        let changed = all.filter(|path| shown.get(*path) != fields.get(*path));
                        // One more than are named shows that there are more.
                        paths.extend(changed.take(2 * (MAX_NAMED_FIELDS + 1)).cloned());
                        differing.push(member);
                    }
                    Err(cause) => unread.push((member, cause)),
                }
            }
        }
    }
    let object = format!("{} {:?}", request.read.kind, request.route.name.as_deref().unwrap_or_default());
    if !differing.is_empty() {
        let named: Vec<&str> = paths.iter().take(MAX_NAMED_FIELDS).map(String::as_str).collect();
        missing.warnings.push(format!(
            "the copies of {object} differ: this is {}'s, and it is different in {} ({}{})",
            shown_member.name(),
            names(differing.iter()),
            named.join(", "),
            if paths.len() > named.len() { " and more" } else { "" },
        ));
    }
    if let Some((first, cause)) = unread.first() {
        let members = names(unread.iter().map(|(member, _)| member));
        let message = format!("the copies of {object} might differ: it could not be read in {members}: {cause}");
        if matches!(request.strictness(), Strictness::Strict | Strictness::Whole(_)) {
            return Err(FleetError::lost_member(message, first.name(), cause));
        }
        missing.warnings.push(message);
    }
    Ok(())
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
