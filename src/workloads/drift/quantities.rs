//! One amount in several notations, such as `1Gi` and `1073741824`. The API server unifies only some, and none in a
//! custom resource.

use std::collections::HashMap;

use serde_json::Value;

use crate::workloads::quantity;

/// Every field in one of these is a quantity.
const PARENTS: [&str; 11] = [
    "capacity",
    "default",
    "defaultRequest",
    "hard",
    "limits",
    "max",
    "maxAllowed",
    "min",
    "minAllowed",
    "overhead",
    "requests",
];
const ENDINGS: [&str; 7] = ["cpu", "memory", "storage", "size", "sizelimit", "capacity", "averagevalue"];
/// These hold texts, which a program may read in its own way.
const TEXTS: [&str; 5] = ["annotations", "data", "labels", "matchLabels", "nodeSelector"];

/// Replaces each value with the first that is the same amount, if the path is that of a quantity.
pub fn in_one_notation<'a>(path: &str, values: &[&'a Value]) -> Vec<&'a Value> {
    if !is_quantity(path) {
        return values.to_vec();
    }
    let mut first_of_amount = HashMap::new();
    let unified = |value: &&'a Value| amount(value).map_or(*value, |it| *first_of_amount.entry(it).or_insert(*value));
    values.iter().map(unified).collect()
}

fn is_quantity(path: &str) -> bool {
    // A key with dots is in quotes.
    let (parents, key) = path.split_once(".\"").or(path.rsplit_once('.')).unwrap_or(("", path));
    let parent = parents.rsplit('.').next().unwrap_or_default();
    let key = key.to_ascii_lowercase();
    !TEXTS.contains(&parent) && (PARENTS.contains(&parent) || ENDINGS.iter().any(|ending| key.ends_with(ending)))
}

/// In thousandths, and in billionths if it is small enough.
fn amount(value: &Value) -> Option<(u64, Option<u64>)> {
    let text = value.as_str().map(str::to_owned).or_else(|| Some(value.as_number()?.to_string()))?;
    Some((quantity::parse(&text, 3)?, quantity::parse(&text, 9)))
}
