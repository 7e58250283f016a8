//! The Table that answers a count.

use serde_json::{Value, json};

use crate::api::json::quote;
use crate::api::table::{IncludeObject, column};
use crate::fleet::member_request::MemberRequest;
use crate::query::Groups;

/// In pieces of one value each, since a whole row may be as large as all groups together.
pub fn count_table(read: &MemberRequest, version: &str, groups: Groups) -> impl Iterator<Item = Vec<u8>> + use<> {
    let of_keys = read.query.count_by.iter().map(|key| column(&key.text, "string", 0, "A value of this key."));
    let columns: Value =
        of_keys.chain([column("Count", "integer", 0, "How many objects have these values.")]).collect();
    let (_, api_version) = read.type_meta();
    let metadata = json!({"resourceVersion": version});
    let head = format!(
        r#"{{"kind":"Table","apiVersion":"{api_version}","metadata":{metadata},"columnDefinitions":{columns},"rows":["#
    );

    let object = match read.include_object {
        IncludeObject::None => Value::Null,
        _ => json!({"kind": "PartialObjectMetadata", "apiVersion": api_version, "metadata": {}}),
    };
    let object = object.to_string();

    let keys = read.query.count_by.len();
    let rows = groups.len().min(read.query.top.unwrap_or(usize::MAX));
    let cell = move |index: usize| {
        let row = index / keys;
        let key = index % keys;
        let before = match (row, key) {
            (0, 0) => r#"{"cells":["#,
            (_, 0) => r#",{"cells":["#,
            _ => ",",
        };

        let value = quote(groups.value(row, key));
        match key + 1 == keys {
            true => format!(r#"{before}{value},{}],"object":{object}}}"#, groups.size(row)),
            false => format!("{before}{value}"),
        }
    };
    [head].into_iter().chain((0..rows * keys).map(cell)).chain(["]}\n".to_owned()]).map(String::into_bytes)
}
