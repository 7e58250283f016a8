//! Reads a member's access mode from the metadata of its record.

use kube::api::ObjectMeta;

use crate::api::names::{ACCESS_ANNOTATION, IDENTITY_PREFIX_ANNOTATION, KEY_PREFIX};
use crate::members::Access;

/// The mode that is shown for a member whose own cannot be read. Such a member is never ready.
pub(super) const NARROWEST: Access = Access::Viewer { with_secrets: false };
/// The annotations that make `impersonate` allow less, so that overlooking one would widen access.
pub(super) const RESTRICTIONS: [&str; 2] = [ACCESS_ANNOTATION, IDENTITY_PREFIX_ANNOTATION];
const MAX_TYPOS: usize = 2;

/// `default` is the mode, by name, of a record that states none.
pub(super) fn read(metadata: &ObjectMeta, default: &str) -> Result<Access, String> {
    let annotations = metadata.annotations.clone().unwrap_or_default();
    let access = Access::from_annotations(&annotations, default)?;
    if !access.impersonates() {
        return Ok(access);
    }

    for setting in RESTRICTIONS.into_iter().filter(|setting| !annotations.contains_key(*setting)) {
        if let Some(key) = annotations.keys().find(|key| resembles(key, setting)) {
            return Err(format!("its annotation {key} is unknown; did you mean {setting}?"));
        }
        if metadata.labels.as_ref().is_some_and(|labels| labels.contains_key(setting)) {
            return Err(format!("{setting} must be an annotation, not a label"));
        }
    }
    Ok(access)
}

fn resembles(key: &str, setting: &str) -> bool {
    let key = key.to_ascii_lowercase();
    strsim::damerau_levenshtein(&key, setting) <= MAX_TYPOS
        || (key.contains("kubefan") && key.contains(setting.trim_start_matches(KEY_PREFIX)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misspelt_restriction_is_refused_and_other_annotations_are_ignored() {
        let with =
            |key: &str| read(&serde_json::from_value(json!({"annotations": {key: "viewer"}})).unwrap(), "impersonate");
        for key in [
            "kubefan.io/acess",
            "kubefna.io/Access",
            "kubefan.com/access",
            "kubefan.io/access-mode",
            "kubefan.io/identityPrefix",
        ] {
            assert!(with(key).is_err_and(|error| error.contains(key)), "{key}");
        }
        for key in ["kubefan.io/account", "kubefan.io/format", "example.com/access"] {
            assert_eq!(with(key), Ok(Access::Impersonate { prefix: None }), "{key}");
        }
    }
}
