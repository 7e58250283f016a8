//! The columns of a version that have a short form, since there are so many rows.

use serde::Deserialize;
use serde_json::json;

use super::compression::checksum;
use crate::api::changes::ChangeDetails;

/// The last elements may be left out.
#[derive(Deserialize)]
struct StoredDetails(
    Vec<String>,
    #[serde(default)] Option<String>,
    #[serde(default)] Option<String>,
    #[serde(default)] String,
);

/// Two namespaces may have the same, so a statement must compare the key too.
pub fn namespace_number(namespace: &[u8]) -> i64 {
    i32::from_le_bytes(checksum(namespace)).into()
}

pub fn encode_details(ChangeDetails { managers, former_health, health, reason }: ChangeDetails) -> String {
    match health {
        None if managers.is_empty() => String::new(),
        None => json!([managers]).to_string(),
        Some(health) => json!([managers, former_health, health, reason]).to_string(),
    }
}

pub fn decode_details(text: &str) -> Option<ChangeDetails> {
    if text.is_empty() {
        return Some(ChangeDetails::default());
    }
    let StoredDetails(managers, former_health, health, reason) = serde_json::from_str(text).ok()?;
    Some(ChangeDetails { managers, former_health, health, reason })
}
