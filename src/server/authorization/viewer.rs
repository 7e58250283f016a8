//! What a `viewer` member shows at most. kubefan enforces it, as the record may hold an administrator's key.

use crate::api::error::AuthorizationError;
use crate::api::review::{NonResourceAttributes, ResourceAttributes};
use crate::api::verbs::is_readable_subresource;

pub fn authorize_read(read: &ResourceAttributes, with_secrets: bool) -> Result<(), AuthorizationError> {
    if !is_readable_subresource(&read.group, &read.resource, &read.subresource) {
        return forbid("a viewer member serves no subresource but status, scale and a pod's log");
    }
    if !with_secrets && matches!((read.group.as_str(), read.resource.as_str()), ("" | "*", "secrets" | "*")) {
        return forbid("a viewer member shows Secrets only if it was joined --with-secrets");
    }
    Ok(())
}

pub fn authorize_path(read: &NonResourceAttributes) -> Result<(), AuthorizationError> {
    match read.path.trim_matches('/').split('/').collect::<Vec<_>>().as_slice() {
        ["version" | "api" | "apis"] | ["api" | "apis", _] | ["apis", _, _] | ["openapi", ..] => Ok(()),
        _ => forbid("besides objects, a viewer member serves only discovery, OpenAPI and its version"),
    }
}

fn forbid(reason: &str) -> Result<(), AuthorizationError> {
    Err(AuthorizationError::Forbidden(reason.to_owned()))
}
