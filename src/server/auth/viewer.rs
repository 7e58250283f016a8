//! What a `viewer` member shows at most. kubefan enforces it, as the record may hold an administrator's key.

use crate::api::review::{NonResourceAttributes, ResourceAttributes};
use crate::api::verbs::is_readable_subresource;

/// Why a read is beyond a viewer, if it is.
pub fn objection(read: &ResourceAttributes, with_secrets: bool) -> Option<&'static str> {
    if !is_readable_subresource(&read.group, &read.resource, &read.subresource) {
        return Some("a viewer member serves no subresource but status, scale and a pod's log");
    }
    let covers_secrets = matches!((read.group.as_str(), read.resource.as_str()), ("" | "*", "secrets" | "*"));
    (covers_secrets && !with_secrets).then_some("a viewer member shows Secrets only if it was joined --with-secrets")
}

pub fn path_objection(read: &NonResourceAttributes) -> Option<&'static str> {
    match read.path.trim_matches('/').split('/').collect::<Vec<_>>().as_slice() {
        ["version" | "api" | "apis"] | ["api" | "apis", _] | ["apis", _, _] | ["openapi", ..] => None,
        _ => Some("besides objects, a viewer member serves only discovery, OpenAPI and its version"),
    }
}
