//! What one change of an object means: whether it is more than status, who made it, and what it did to the health.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::clock::{Micros, Reading, timestamp};
use super::content::Content;
use super::store::{Action, NewVersion, StoreError};
use crate::api::changes::ChangeDetails;
use crate::api::json_parts::{any_element, field, fields, seek_field, to_text};
use crate::cache::{CachedObject, Change, Digest, StoredRow, TypeInfo};
use crate::query::{MAX_WORK, Work};
use crate::workloads::health::Health;

/// Of the objects that are decompressed for one transaction.
const MAX_BATCH_BYTES: usize = 8 << 20;
const MIN_VERSION_BYTES: usize = 2 << 10;

/// One object before and after a change. At least one of the two exists.
pub struct Transition {
    pub key: Vec<u8>,
    /// When kubefan received it. A change that was found after a gap has none.
    pub time: Option<Micros>,
    /// The member's version. The transitions of one version stay in one transaction. 0 is none.
    pub version: u64,
    pub before: Option<Former>,
    pub after: Option<Arc<CachedObject>>,
}

pub enum Former {
    Cached(Arc<CachedObject>),
    Stored(Content),
}

#[derive(Default)]
pub struct Batch {
    pub versions: Vec<NewVersion>,
    /// The member's version after them.
    pub last_version: u64,
    /// The transitions that did not fit.
    pub rest: Vec<Transition>,
}

impl Transition {
    /// With no reading of the clocks, its time is unknown.
    pub fn of(change: Change, reading: Option<Reading>) -> Self {
        Self {
            key: change.key().to_vec(),
            time: reading.map(|reading| reading.time_of(change.at)),
            version: change.version,
            before: change.before.map(Former::Cached),
            after: change.after,
        }
    }
}

struct Assessed {
    content: Content,
    health: Health,
}

/// The versions for as many of the first transitions as fit one transaction.
pub fn batch(transitions: Vec<Transition>, info: &TypeInfo, now: Micros) -> Result<Batch, StoreError> {
    let mut batch = Batch::default();
    let mut bytes = 0;
    let mut transitions = transitions.into_iter().peekable();
    loop {
        let fits =
            |next: &Transition| bytes <= MAX_BATCH_BYTES || next.version != 0 && next.version == batch.last_version;
        let Some(transition) = transitions.next_if(fits) else { break };
        batch.last_version = transition.version;
        for version in versions_of(transition, info, now)? {
            // A deletion has no content, and must count too.
            bytes += version.content.len().max(MIN_VERSION_BYTES);
            batch.versions.push(version);
        }
    }
    batch.rest = transitions.collect();
    Ok(batch)
}

fn versions_of(transition: Transition, info: &TypeInfo, now: Micros) -> Result<Vec<NewVersion>, StoreError> {
    let Transition { key, time, before, after, .. } = transition;
    let assess = |content: Content, known: Option<Health>| {
        let kind = info.served.group_kind();
        let work = Work::new(MAX_WORK);
        let status = || info.health.assess_json(kind, content.json(), timestamp(time.unwrap_or(now)), &work);
        let health = known.unwrap_or_else(|| status().map_or(Health::Unknown, |status| status.health));
        Assessed { content, health }
    };
    let of_cached = |object: &CachedObject| {
        let content = Content::of(object, info.columns.0.len()).ok_or(StoreError::UnreadableObject)?;
        Ok::<_, StoreError>(assess(content, object.health))
    };

    let digest = after.as_ref().map_or(0, |after| after.digest.as_number());
    let after = after.as_deref().map(of_cached).transpose()?;
    let before = match before {
        Some(Former::Cached(object)) => Some(of_cached(&object)?),
        Some(Former::Stored(content)) => Some(assess(content, None)),
        None => None,
    };

    let version = |action, details: ChangeDetails, content: Option<Content>| NewVersion {
        family: content.as_ref().map_or(0, |content| family(&key, content)),
        key: key.clone(),
        time,
        action,
        digest,
        details,
        content: content.map(|content| content.0).unwrap_or_default(),
    };
    let created = |after: Assessed| {
        let details = ChangeDetails { managers: managers(None, &after.content), ..if_degraded(&after, info) };
        version(Action::Created, details, Some(after.content))
    };
    let deleted = |before: &Assessed| version(Action::Deleted, if_degraded(before, info), None);
    let uid = |it: &Assessed| field(it.content.metadata(), "uid").map(<[u8]>::to_vec);

    Ok(match (before, after) {
        (None, None) => Vec::new(),
        (None, Some(after)) => vec![created(after)],
        (Some(before), None) => vec![deleted(&before)],
        (Some(before), Some(after)) if uid(&before) != uid(&after) => vec![deleted(&before), created(after)],
        (Some(before), Some(after)) if before.content.0 == after.content.0 => Vec::new(),
        (Some(before), Some(after)) => {
            let has_new_health = before.health != after.health;
            let mut details = if has_new_health { health_details(&after, info) } else { ChangeDetails::default() };
            details.former_health = has_new_health.then(|| before.health.name().to_owned());
            details.managers = managers(Some(&before.content), &after.content);
            let is_notable = has_new_health || differ_in_intent(&before.content, &after.content, info);
            let action = if is_notable { Action::Changed } else { Action::StatusChanged };
            vec![version(action, details, Some(after.content))]
        }
    })
}

fn if_degraded(object: &Assessed, info: &TypeInfo) -> ChangeDetails {
    if object.health == Health::Degraded { health_details(object, info) } else { ChangeDetails::default() }
}

fn health_details(object: &Assessed, info: &TypeInfo) -> ChangeDetails {
    let reason = || {
        let value: Value = serde_json::from_slice(object.content.json()).ok()?;
        let status = info.health.assess(info.served.group_kind(), &value);
        (status.health == object.health).then_some(status.reason)
    };
    let reason = if object.health == Health::Healthy { None } else { reason() };
    ChangeDetails {
        health: Some(object.health.name().to_owned()),
        reason: reason.unwrap_or_default(),
        ..ChangeDetails::default()
    }
}

/// Whether they differ in anything but status and heartbeats.
fn differ_in_intent(before: &Content, after: &Content, info: &TypeInfo) -> bool {
    let differ_besides = |part: fn(&Content) -> &[u8], ignored: &[&str]| {
        let is_compared = |key: &[u8]| !ignored.iter().any(|ignored| ignored.as_bytes() == key);
        let [before, after] = [before, after].map(|object| fields(part(object)).filter(|(key, _)| is_compared(key)));
        before.ne(after)
    };
    let in_metadata = || differ_besides(Content::metadata, &["resourceVersion", "managedFields", "generation"]);

    match (info.served.path.group.as_str(), info.served.path.resource.as_str()) {
        // An Event changes only when it is repeated.
        ("" | "events.k8s.io", "events") => false,
        ("coordination.k8s.io", "leases") => {
            in_metadata()
                || differ_besides(|lease| seek_field(lease.json(), "spec").unwrap_or_default(), &["renewTime"])
        }
        _ => in_metadata() || differ_besides(Content::json, &["metadata", "status"]),
    }
}

/// The field managers whose entry is new, has a new time, or has gained fields. One that only lost fields did not write.
fn managers(before: Option<&Content>, after: &Content) -> Vec<String> {
    let former = before.map(managed_fields).unwrap_or_default();
    let mut managers = BTreeSet::new();
    for (identity, length) in managed_fields(after) {
        if former.get(&identity).is_none_or(|former_length| *former_length < length) {
            managers.extend(identity[0].and_then(to_text).map(String::from));
        }
    }
    managers.into_iter().collect()
}

/// The length of each entry, by its manager, operation, subresource and time.
fn managed_fields(object: &Content) -> BTreeMap<[Option<&[u8]>; 4], usize> {
    let mut entries = BTreeMap::new();
    any_element(seek_field(object.metadata(), "managedFields").unwrap_or_default(), |entry| {
        let mut identity = [None; 4];
        let mut length = 0;
        for (key, value) in fields(entry) {
            length += value.len();
            if let Some(index) =
                ["manager", "operation", "subresource", "time"].iter().position(|it| *it.as_bytes() == *key)
            {
                identity[index] = Some(value);
            }
        }
        entries.insert(identity, length);
        false
    });
    entries
}

/// The same for objects that are much alike: the pods of one workload, or the Events about one object.
fn family(key: &[u8], object: &Content) -> i64 {
    let name = object.name();
    let namespace = &key[..key.len().saturating_sub(name.len())];
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let stem = field(object.metadata(), "generateName").unwrap_or(stem.as_bytes());
    Digest::of(&[namespace, stem].concat()).as_number()
}
