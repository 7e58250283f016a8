//! Which of a type's values are kept uncompressed, so that selectors and common queries decompress nothing.

use super::packed;
use crate::api::field_query::Named;
use crate::api::json_path::{self, Step, any_selected};
use crate::api::path::ResourcePath;

/// Those that differ from object to object, and those that the replicas of a workload have in common.
pub const OWN_KEYS: [Named; 3] = [Named::Restarts, Named::Age, Named::Ip];
pub const COMMON_KEYS: [Named; 3] = [Named::Image, Named::Owner, Named::Host];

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
    pub fn pack(&self, fields: &[(Vec<u8>, &[u8])], out: &mut Vec<u8>) {
        for paths in &self.0 {
            packed::push_with(out, |values| {
                for path in paths {
                    let Some((Step::Fields(names), rest)) = path.split_first() else { continue };
                    for (_, value) in fields.iter().filter(|(key, _)| names.iter().any(|name| name.as_bytes() == key)) {
                        any_selected(rest, value, &mut |value| {
                            packed::push(values, value.as_bytes());
                            false
                        });
                    }
                }
            });
        }
    }
}
