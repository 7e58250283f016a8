//! Which of a type's values are kept uncompressed, so that selectors and common queries decompress nothing.

use super::packed;
use crate::api::json_parts::Field;
use crate::api::path::ResourcePath;
use crate::query::json_path::{self, Step, select};
use crate::query::{Named, QueryLimit, ResourceKey, Work, is_known_to_have_resources};
use crate::workloads::group_kind::GroupKind;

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

    /// A list of values for each. `fields` are the object's top-level keys and values.
    pub fn pack(&self, fields: &[Field<'_>], out: &mut Vec<u8>) {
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

/// The bound, the resource's name and the value of each of the object's requests and limits, in turn.
pub fn pack_resources(path: &ResourcePath, group_kind: GroupKind<'_>, object: &[u8], out: &mut Vec<u8>) {
    let values = is_known_to_have_resources(path).then(|| ResourceKey::all_in(group_kind, object)).flatten();
    let Some(values) = values else { return out.extend_from_slice(TOO_COSTLY) };
    for (key, value) in values {
        [key.bound.name(), &key.name, &value].iter().for_each(|part| packed::push(out, part.as_bytes()));
    }
}

fn pack_values(paths: &[Vec<Step>], fields: &[Field<'_>], out: &mut Vec<u8>) -> Result<(), QueryLimit> {
    // Only the values of `..` can lie inside each other, and so come to more than the object.
    let descends = paths.iter().flatten().any(|step| matches!(step, Step::Descendants(_)));
    let work = if descends { Work::new(MAX_DESCENT_WORK) } else { Work::unlimited() };

    for path in paths {
        let Some((Step::Fields(names), rest)) = path.split_first() else { continue };
        for (_, value) in fields.iter().filter(|(key, _)| names.iter().any(|name| name.as_bytes() == &**key)) {
            select(rest, value, &work, &mut |value| {
                packed::push(out, value.as_bytes());
                Ok(false)
            })?;
        }
    }
    Ok(())
}
