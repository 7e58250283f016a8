//! What a value must be for its edits to apply.

use crate::api::json;
use crate::api::json_parts::field;

/// The kinds that keep plain names, with their groups.
const SHARED_KINDS: [(&str, &str); 2] = [("Namespace", ""), ("CustomResourceDefinition", "apiextensions.k8s.io")];

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// A reference to anything but a Namespace or a CRD.
    KindIsNotShared,
    KindIsServiceAccount,
    IsNotWildcard,
    /// A map with an entry.
    HasEntries,
    /// A LabelSelector with a requirement.
    HasRequirements,
}

impl Condition {
    /// `value` is valid JSON, with no space before it.
    pub fn holds(self, value: &[u8]) -> bool {
        match self {
            Self::KindIsNotShared => !refers_to_shared_kind(value),
            Self::KindIsServiceAccount => text_of(value, "kind") == "ServiceAccount",
            Self::IsNotWildcard => json::text(value) != "*",
            Self::HasEntries => has_entries(value),
            Self::HasRequirements => {
                ["matchLabels", "matchExpressions"].iter().any(|key| field(value, key).is_some_and(has_entries))
            }
        }
    }
}

/// A custom type may be called Namespace too. A reference that gives no group, as an event's may, means the built-in one.
fn refers_to_shared_kind(reference: &[u8]) -> bool {
    let kind = text_of(reference, "kind");
    let Some((_, shared_group)) = SHARED_KINDS.iter().find(|(shared, _)| *shared == kind) else { return false };
    let [api_version, api_group, group] = ["apiVersion", "apiGroup", "group"].map(|key| text_of(reference, key));
    let of_version = api_version.split_once('/').map_or("", |(group, _)| group);
    [of_version, &api_group, &group].iter().all(|group| group.is_empty() || group == shared_group)
}

fn has_entries(value: &[u8]) -> bool {
    matches!(value, [b'{' | b'[', inside @ .., _] if !inside.trim_ascii().is_empty())
}

fn text_of(object: &[u8], key: &str) -> String {
    field(object, key).map(json::text).unwrap_or_default()
}
