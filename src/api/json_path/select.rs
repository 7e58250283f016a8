//! Finds the values that a path selects.

use super::step::{Comparison, Step};
use crate::api::json::{JsonError, Scanner};
use crate::api::json_parts::{any_element, any_field, seek_field, to_text};

type Visit<'v> = dyn FnMut(&str) -> bool + 'v;

/// Whether `visit` accepts the text of one of the selected values, which it gets in the order of the JSON. A selected list
/// stands for its elements.
pub fn any_selected(path: &[Step], json: &[u8], visit: &mut Visit<'_>) -> bool {
    let Some((step, rest)) = path.split_first() else {
        let mut visit_text = |value| to_text(value).is_some_and(|text| visit(&text));
        let is_list = json.trim_ascii_start().starts_with(b"[");
        return if is_list { any_element(json, visit_text) } else { visit_text(json) };
    };
    let mut go_on = |value: &[u8]| any_selected(rest, value, visit);
    match step {
        Step::Fields(names) => match names.as_slice() {
            [name] => seek_field(json, name).is_some_and(go_on),
            _ => any_field(json, |key, value| is_one_of(names, key) && go_on(value)),
        },
        Step::Descendants(names) => {
            let mut is_accepted = false;
            let _ = descend(json, &mut Scanner::new(json), &mut |key, value| {
                is_accepted = is_one_of(names, key) && go_on(value);
                is_accepted
            });
            is_accepted
        }
        Step::Wildcard => any_element(json, &mut go_on) || any_field(json, |_, value| go_on(value)),
        Step::Indexes(indexes) => {
            any_at(json, |index, length| indexes.iter().any(|wanted| absolute(*wanted, length) == index), go_on)
        }
        &Step::Slice { start, end, stride } => {
            let is_in_slice = |index, length| {
                let start = absolute(start, length).max(0);
                (start..absolute(end, length)).contains(&index) && (index - start) % stride == 0
            };
            any_at(json, is_in_slice, go_on)
        }
        Step::Filter { path, comparison } => {
            let mut holds = |value: &str| comparison.as_ref().is_none_or(|comparison| compare(value, comparison));
            any_element(json, |element| any_selected(path, element, &mut holds) && go_on(element))
        }
    }
}

fn is_one_of(names: &[String], key: &[u8]) -> bool {
    names.iter().any(|name| name.as_bytes() == key)
}

/// A negative index counts from the end.
fn absolute(index: i64, length: i64) -> i64 {
    if index < 0 { index + length } else { index }
}

fn any_at(array: &[u8], is_wanted: impl Fn(i64, i64) -> bool, mut visit: impl FnMut(&[u8]) -> bool) -> bool {
    let (mut length, mut index) = (0, -1);
    any_element(array, |_| {
        length += 1;
        false
    });
    any_element(array, |element| {
        index += 1;
        is_wanted(index, length) && visit(element)
    })
}

/// Offers every field at any depth, in one pass. Ends with an error once `visit` accepts one.
fn descend(
    json: &[u8],
    scanner: &mut Scanner<'_>,
    visit: &mut impl FnMut(&[u8], &[u8]) -> bool,
) -> Result<(), JsonError> {
    match scanner.peek()? {
        b'[' => scanner.entries(*b"[]", |scanner| descend(json, scanner, visit)),
        b'{' => scanner.entries(*b"{}", |scanner| match visit(&scanner.key()?, &json[scanner.position()..]) {
            true => Err(JsonError::Invalid),
            false => descend(json, scanner, visit),
        }),
        _ => scanner.value().map(drop),
    }
}

fn compare(value: &str, Comparison { accepted, literal, number }: &Comparison) -> bool {
    let order = match number {
        Some(number) => value.parse::<f64>().ok().and_then(|value| value.partial_cmp(number)),
        None => Some(value.cmp(literal)),
    };
    order.is_some_and(|order| accepted.contains(&order))
}
