//! Answers `countBy` and `sum`, as a Table or as JSON.

use serde_json::{Value, json};

use super::aggregation::{Aggregation, Part, ReadPart, respond};
use crate::api::json::quote;
use crate::api::names::PROXY_API_VERSION;
use crate::api::table::{Column, IncludeObject, column};
use crate::fleet::error::FleetError;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::request::FleetResponse;
use crate::memory::SharedCharge;
use crate::query::{Counts, FieldQuery, Groups, NO_VALUE, Sum, Totals, check_sums};

/// A count takes every copy of a Namespace or a CRD.
pub async fn answer(mut aggregation: Aggregation, warnings: &mut Vec<String>) -> Result<FleetResponse, FleetError> {
    let read = aggregation.envelope.read.clone();
    let parts = aggregation.read_in_parts(true, count_part).await?;
    let bytes = parts.iter().map(Groups::bytes).sum();
    let merge_and_sort = || {
        let mut counts = Counts::new(&read.query);
        parts.into_iter().try_for_each(|part| counts.merge(part)).map(|()| counts.into_sorted())
    };
    let groups =
        aggregation.sort(bytes, merge_and_sort).await.map_err(|limit| FleetError::of_any_member(limit.into()))?;
    warnings.extend(check_sums(&read.query.sums, &groups.sums_of_all)?);
    let metadata = json!({"resourceVersion": aggregation.envelope.version()});
    let head = if read.form.is_table() { head_of_table(&read, &metadata) } else { head_of_json(&metadata) };

    // In pieces of one value each, since a whole row may be as large as all groups together.
    let pieces_in_row = read.query.count_by.len() + 1;
    let rows = groups.len().min(read.query.top.unwrap_or(usize::MAX));
    let piece = move |index: usize| piece(&read, &groups, index / pieces_in_row, index % pieces_in_row);
    let pieces = [head].into_iter().chain((0..rows * pieces_in_row).map(piece)).chain(["]}\n".to_owned()]);
    Ok(respond(pieces.map(String::into_bytes), aggregation.memory))
}

async fn count_part(mut part: Part, mut memory: SharedCharge) -> Result<ReadPart<Groups>, FleetError> {
    let read = part.read.clone();
    let mut counts = Counts::new(&read.query);
    let mut charge = |bytes| memory.try_grow_to(bytes);
    while !part.queue.pagers.is_empty() {
        part.seek(&mut |subject| counts.add(subject, &mut charge).map(|()| false)).await?;
        part.finish_member().await?;
    }
    Ok(ReadPart { part, result: counts.into_groups() })
}

fn head_of_table(read: &MemberRequest, metadata: &Value) -> String {
    let of_keys = read.query.count_by.iter().map(|key| column(&key.text, "string", 0, "A value of this key."));
    let count = column("Count", "integer", 0, "How many objects have these values.");
    let sums = read.query.sums.iter().map(|key| json!(Column::of_quantities(&key.text, "The sum over those objects.")));
    let columns: Value = of_keys.chain([count]).chain(sums).collect();
    let (_, api_version) = read.type_meta();
    format!(
        r#"{{"kind":"Table","apiVersion":"{api_version}","metadata":{metadata},"columnDefinitions":{columns},"rows":["#
    )
}

/// It has no `items`, so that no client takes it for a list of the type.
fn head_of_json(metadata: &Value) -> String {
    format!(r#"{{"kind":"Count","apiVersion":"{PROXY_API_VERSION}","metadata":{metadata},"groups":["#)
}

/// The value of the key at `index`, or after the last key the group's totals.
fn piece(read: &MemberRequest, groups: &Groups, row: usize, index: usize) -> String {
    let is_table = read.form.is_table();
    let mut piece = String::new();
    if index == 0 {
        piece += if row == 0 { "" } else { "," };
        piece += if is_table { r#"{"cells":["# } else { r#"{"values":{"# };
    }

    let comma = if index == 0 { "" } else { "," };
    piece
        + &match (read.query.count_by.get(index), is_table) {
            (Some(_), true) => format!("{comma}{}", quote(groups.value(row, index))),
            (Some(key), false) => {
                let value = Some(groups.value(row, index)).filter(|value| *value != NO_VALUE);
                format!("{comma}{}:{}", quote(&key.text), json!(value))
            }
            (None, true) => format!("{comma}{}", end_of_row(read, groups.totals(row))),
            (None, false) => end_of_group(&read.query, groups.totals(row)),
        }
}

fn end_of_row(read: &MemberRequest, Totals { count, sums }: &Totals) -> String {
    let cell = |sum: &Sum| format!(r#","{}""#, sum.total.map_or(NO_VALUE.to_owned(), |total| total.to_string()));
    let object = match read.include_object {
        IncludeObject::None => Value::Null,
        _ => json!({"kind": "PartialObjectMetadata", "apiVersion": read.type_meta().1, "metadata": {}}),
    };
    format!(r#"{count}{}],"object":{object}}}"#, sums.iter().map(cell).collect::<String>())
}

fn end_of_group(query: &FieldQuery, Totals { count, sums }: &Totals) -> String {
    let by_key = |field: &str, value: fn(&Sum) -> Option<String>| {
        let entries =
            query.sums.iter().zip(sums).filter_map(|(key, sum)| Some(format!("{}:{}", quote(&key.text), value(sum)?)));
        let entries = entries.collect::<Vec<_>>().join(",");
        if entries.is_empty() { entries } else { format!(r#","{field}":{{{entries}}}"#) }
    };
    // Written as text, since a float would round them.
    let totals = by_key("sums", |sum| Some(sum.total.map_or("null".to_owned(), |it| it.without_suffix().to_string())));
    let not_summed = by_key("notSummed", |sum| (sum.not_summed > 0).then(|| sum.not_summed.to_string()));
    let without_value = by_key("withoutValue", |sum| (sum.without_value > 0).then(|| sum.without_value.to_string()));
    format!(r#"}},"count":{count}{totals}{not_summed}{without_value}}}"#)
}
