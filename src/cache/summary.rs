//! Which of a type's values are kept uncompressed, so that selectors and common queries decompress nothing.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use super::indexed_fields::IndexedField;
use super::packed;
use crate::api::path::ResourcePath;
use crate::query::json_path::{self, Step, select};
use crate::query::{Named, QueryLimit, ResourceKey, Work, is_known_to_have_resources};
use crate::workloads::group_kind::GroupKind;
use crate::workloads::resources::Resources;

/// Those that differ from object to object, and those that the replicas of a workload have in common.
pub const OWN_KEYS: [Named; 3] = [Named::Restarts, Named::Age, Named::Ip];
pub const COMMON_KEYS: [Named; 3] = [Named::Image, Named::Owner, Named::Host];

/// In place of the values of a key whose path has `..` and takes more than `MAX_DESCENT_WORK`. A query then reads the
/// object, within its own limits. It is no list of texts, since it is not UTF-8.
pub const TOO_COSTLY: &[u8] = &[1, 0xff];
const MAX_DESCENT_WORK: usize = 4 << 20;

/// The fields by which every supported release selects, besides name and namespace, divided in the same way.
pub fn selectable_fields(path: &ResourcePath) -> [&'static [&'static str]; 2] {
    match (path.group.as_str(), path.resource.as_str()) {
        ("", "pods") => [
            &["spec.nodeName", "status.phase", "status.podIP", "status.nominatedNodeName"],
            &["spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName"],
        ],
        ("", "events") => [
            &["reason", "type"],
            &["involvedObject.kind", "involvedObject.namespace", "involvedObject.name", "involvedObject.uid"],
        ],
        ("", "namespaces") => [&["status.phase"], &[]],
        _ => [&[], &[]],
    }
}

/// For each key, and then for each selectable field, the paths of its values. Each begins with a top-level field.
#[derive(Debug, PartialEq)]
pub struct SummaryPaths(Vec<Vec<Vec<Step>>>);

impl SummaryPaths {
    /// The own ones and the common ones.
    pub fn of(path: &ResourcePath) -> [Self; 2] {
        let parse = |paths: &[&str]| paths.iter().filter_map(|path| json_path::parse(path).ok()).collect();
        let summary = |keys: [Named; 3], fields: &[&str]| {
            let of_keys = keys.iter().map(|key| parse(key.paths(path).unwrap_or_default()));
            Self(of_keys.chain(fields.iter().map(|field| parse(&[field]))).collect())
        };
        let [own, common] = selectable_fields(path);
        [summary(OWN_KEYS, own), summary(COMMON_KEYS, common)]
    }

    /// A list of values for each.
    pub fn pack(&self, fields: &[IndexedField<'_>], out: &mut Vec<u8>) {
        for paths in &self.0 {
            packed::push_with(out, |out| {
                let start = out.len();
                if pack_values(paths, fields, out).is_err() {
                    out.truncate(start);
                    out.extend_from_slice(TOO_COSTLY);
                }
            });
        }
    }
}

/// What decides an object's requests and limits.
pub struct ResourceFields<'a> {
    group_kind: GroupKind<'a>,
    /// `None` if only the type's schema can tell.
    json: Option<Cow<'a, [u8]>>,
    /// Its key is secret, so that nobody can make two objects collide.
    pub digest: u64,
}

impl<'a> ResourceFields<'a> {
    pub fn of(path: &ResourcePath, group_kind: GroupKind<'a>, object: &'a [u8]) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let json = is_known_to_have_resources(path).then(|| Resources::decisive_json(group_kind, object));
        Self { group_kind, digest: HASHER.hash_one(&json), json }
    }

    /// The bound, the resource's name and the value of each request and limit, in turn.
    pub fn pack(&self, out: &mut Vec<u8>) {
        let values = self.json.as_ref().and_then(|json| ResourceKey::all_in(self.group_kind, json));
        let Some(values) = values else { return out.extend_from_slice(TOO_COSTLY) };
        for (key, value) in values {
            [key.bound.name(), &key.name, &value].iter().for_each(|part| packed::push(out, part.as_bytes()));
        }
    }
}

fn pack_values(paths: &[Vec<Step>], fields: &[IndexedField<'_>], out: &mut Vec<u8>) -> Result<(), QueryLimit> {
    // Only the values of `..` can lie inside each other, and so come to more than the object.
    let descends = paths.iter().flatten().any(|step| matches!(step, Step::Descendants(_)));
    let work = if descends { Work::new(MAX_DESCENT_WORK) } else { Work::unlimited() };

    let mut pack = |path: &[Step], json: &[u8]| {
        select(path, json, &work, &mut |value| {
            packed::push(out, value.as_bytes());
            Ok(false)
        })
    };
    let is_among = |names: &[String], key: &[u8]| names.iter().any(|name| name.as_bytes() == key);

    for path in paths {
        let Some((Step::Fields(names), rest)) = path.split_first() else { continue };
        for field in fields.iter().filter(|field| is_among(names, &field.key)) {
            let Some((Step::Fields(names), below)) = rest.split_first() else {
                pack(rest, field.value)?;
                continue;
            };
            for (_, value) in field.fields.iter().filter(|(key, _)| is_among(names, key)) {
                pack(below, value)?;
            }
        }
    }
    Ok(())
}
