//! Finds the values that a path selects, and counts the work.

use super::step::{Step, Test};
use crate::api::json::{JsonError, Scanner};
use crate::api::json_parts::exact_to_text;
use crate::query::{QueryLimit, Work};

/// Whether a value was accepted, which ends the search.
pub type Found = Result<bool, QueryLimit>;

pub type Visit<'v> = dyn FnMut(&str) -> Found + 'v;

/// Like `select`, with no limit. For paths that no caller has chosen.
pub fn any_selected(path: &[Step], json: &[u8], visit: &mut dyn FnMut(&str) -> bool) -> bool {
    select(path, json, &Work::unlimited(), &mut |value| Ok(visit(value))) == Ok(true)
}

/// Whether `visit` accepts the text of one of the selected values, which it gets in the order of the JSON. A selected list
/// stands for its elements.
pub fn select(path: &[Step], json: &[u8], work: &Work, visit: &mut Visit<'_>) -> Found {
    let Some((step, rest)) = path.split_first() else {
        return match json.trim_ascii_start().starts_with(b"[") {
            true => any_element(json, work, |element| visit_text(element, work, visit)),
            false => visit_text(json, work, visit),
        };
    };

    let mut go_on = |value: &[u8]| select(rest, value, work, visit);
    match step {
        Step::Fields(names) => match names.as_slice() {
            [name] => seek_field(json, name, work)?.map_or(Ok(false), go_on),
            _ => any_field(json, work, |key, value| Ok(is_one_of(names, key, work) && go_on(value)?)),
        },
        Step::Descendants(names) => {
            any_descendant(json, work, |key, value| Ok(is_one_of(names, key, work) && go_on(value)?))
        }
        Step::Wildcard => Ok(any_element(json, work, &mut go_on)? || any_field(json, work, |_, value| go_on(value))?),
        Step::Indexes(_) | Step::Slice { .. } => {
            let length = count_elements(json, work)?;
            let mut index = -1;
            any_element(json, work, |element| {
                index += 1;
                Ok(is_at(step, index, length, work) && go_on(element)?)
            })
        }
        Step::Filter(test) => any_element(json, work, |element| Ok(holds(test, element, work)? && go_on(element)?)),
        Step::OrZero { fields, zero } => {
            let mut has_value = false;
            let is_accepted = select(fields, json, work, &mut |value| {
                has_value = true;
                visit(value)
            })?;
            Ok(is_accepted || !has_value && json.trim_ascii_start().starts_with(b"{") && visit(zero)?)
        }
    }
}

pub(super) fn holds(test: &Test, element: &[u8], work: &Work) -> Found {
    match test {
        Test::Value { path, comparison } => {
            select(path, element, work, &mut |value| Ok(comparison.as_ref().is_none_or(|it| it.accepts(value))))
        }
        Test::Not(test) => Ok(!holds(test, element, work)?),
        Test::All(tests) => Ok(!any_of(tests, |test| Ok(!holds(test, element, work)?))?),
        Test::Any(tests) => any_of(tests, |test| holds(test, element, work)),
    }
}

pub fn any_of<T>(items: &[T], mut is_found: impl FnMut(&T) -> Found) -> Found {
    for item in items {
        if is_found(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn visit_text(json: &[u8], work: &Work, visit: &mut Visit<'_>) -> Found {
    let Ok(span) = Scanner::of_validated(json).value() else { return Ok(false) };
    work.spend(Work::VALUE + span.end)?;
    exact_to_text(&json[span]).map_or(Ok(false), |text| visit(&text))
}

fn is_one_of(names: &[String], key: &[u8], work: &Work) -> bool {
    work.add(names.len());
    names.iter().any(|name| name.as_bytes() == key)
}

/// A negative index counts from the end.
fn absolute(index: i64, length: i64) -> i64 {
    if index < 0 { index + length } else { index }
}

/// Whether the step selects an element by its position, and this is one.
pub(super) fn is_at(step: &Step, index: i64, length: i64, work: &Work) -> bool {
    match step {
        Step::Indexes(indexes) => {
            work.add(indexes.len());
            indexes.iter().any(|wanted| absolute(*wanted, length) == index)
        }
        &Step::Slice { start, end, stride } => {
            let start = absolute(start, length).max(0);
            (start..absolute(end, length)).contains(&index) && (index - start) % stride == 0
        }
        _ => false,
    }
}

pub(super) fn count_elements(array: &[u8], work: &Work) -> Result<i64, QueryLimit> {
    let mut length = 0;
    any_element(array, work, |_| {
        length += 1;
        Ok(false)
    })?;
    Ok(length)
}

fn seek_field<'a>(object: &'a [u8], name: &str, work: &Work) -> Result<Option<&'a [u8]>, QueryLimit> {
    let mut found = None;
    any_field(object, work, |key, value| {
        found = Some(value).filter(|_| key == name.as_bytes());
        Ok(found.is_some())
    })?;
    Ok(found)
}

pub fn any_field<'a>(object: &'a [u8], work: &Work, mut visit: impl FnMut(&[u8], &'a [u8]) -> Found) -> Found {
    any_entry(object, *b"{}", work, |scanner| {
        scanner.key().map_or(Ok(false), |key| visit(&key, &object[scanner.position()..]))
    })
}

pub fn any_element(array: &[u8], work: &Work, mut visit: impl FnMut(&[u8]) -> Found) -> Found {
    any_entry(array, *b"[]", work, |scanner| visit(&array[scanner.position()..]))
}

fn any_entry<'a>(
    json: &'a [u8],
    [opener, closer]: [u8; 2],
    work: &Work,
    mut visit: impl FnMut(&mut Scanner<'a>) -> Found,
) -> Found {
    let mut scanner = Scanner::of_validated(json);
    let mut has_entry = scanner.expect(opener).and_then(|()| scanner.has_entry(closer, true));
    let mut counted = 0;
    loop {
        work.spend(Work::STEP + scanner.position() - counted)?;
        counted = scanner.position();

        if has_entry != Ok(true) {
            return Ok(false);
        }
        if visit(&mut scanner)? {
            return Ok(true);
        }
        has_entry = scanner.value().and_then(|_| scanner.has_entry(closer, false));
    }
}

/// Offers every field at any depth, in one pass.
fn any_descendant(json: &[u8], work: &Work, mut visit: impl FnMut(&[u8], &[u8]) -> Found) -> Found {
    let mut scanner = Scanner::of_validated(json);
    let mut found = Ok(false);
    let mut counted = 0;
    let _ = descend(&mut scanner, &mut |key, position| {
        found = work.spend(Work::STEP + position - counted).and_then(|()| visit(key, &json[position..]));
        counted = position;
        found != Ok(false)
    });

    work.add(scanner.position() - counted);
    found
}

/// `stops` gets each key, and the position of its value. Ends with an error once it returns true.
fn descend(scanner: &mut Scanner<'_>, stops: &mut impl FnMut(&[u8], usize) -> bool) -> Result<(), JsonError> {
    match scanner.peek()? {
        b'[' => scanner.entries(*b"[]", |scanner| descend(scanner, stops)),
        b'{' => scanner.entries(*b"{}", |scanner| match stops(&scanner.key()?, scanner.position()) {
            true => Err(JsonError::Invalid),
            false => descend(scanner, stops),
        }),
        _ => scanner.value().map(drop),
    }
}
