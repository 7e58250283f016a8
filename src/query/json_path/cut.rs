//! Cuts a JSON value down to some paths. Each path then selects in the result what it selected in the whole.

use super::select::{any_element, any_field, count_elements, holds, is_at};
use super::step::Step;
use crate::api::json::quote;
use crate::api::json_parts::exact;
use crate::query::{QueryLimit, Work};

/// Returns whether the value has any part on a path. If not, nothing is written.
pub fn cut(paths: &[&[Step]], json: &[u8], work: &Work, out: &mut Vec<u8>) -> Result<bool, QueryLimit> {
    if paths.iter().any(|path| path.is_empty()) {
        let Some(whole) = exact(json) else { return Ok(false) };
        work.spend(Work::VALUE + whole.len())?;
        out.extend_from_slice(whole);
        return Ok(true);
    }

    let start = out.len();
    let (is_kept, closer) = match json.trim_ascii_start().first() {
        _ if paths.is_empty() => return Ok(false),
        Some(b'{') => (cut_fields(paths, json, work, out)?, b'}'),
        Some(b'[') => (cut_elements(paths, json, work, out)?, b']'),
        _ => return Ok(false),
    };
    if is_kept {
        // In place of the last comma.
        out.pop();
        out.push(closer);
    } else {
        out.truncate(start);
    }
    Ok(is_kept)
}

fn cut_fields(paths: &[&[Step]], object: &[u8], work: &Work, out: &mut Vec<u8>) -> Result<bool, QueryLimit> {
    let mut is_kept = false;
    let mut inner = Vec::new();
    out.push(b'{');
    any_field(object, work, |key, value| {
        work.add(paths.len());
        inner.clear();
        paths.iter().for_each(|path| enter_field(path, key, &mut inner));
        if inner.is_empty() {
            return Ok(false);
        }

        let start = out.len();
        out.extend_from_slice(quote(&String::from_utf8_lossy(key)).as_bytes());
        out.push(b':');
        if cut(&inner, value, work, out)? {
            is_kept = true;
            out.push(b',');
        } else {
            out.truncate(start);
        }
        Ok(false)
    })?;
    Ok(is_kept)
}

/// Adds what is left of the path inside the field `key`.
fn enter_field<'p>(path: &'p [Step], key: &[u8], inner: &mut Vec<&'p [Step]>) {
    let is_named = |names: &[String]| names.iter().any(|name| name.as_bytes() == key);
    match path {
        [Step::Fields(names), rest @ ..] => inner.extend(is_named(names).then_some(rest)),
        [Step::Descendants(names), rest @ ..] => {
            inner.extend(is_named(names).then_some(rest).into_iter().chain([path]))
        }
        [Step::Wildcard, rest @ ..] => inner.push(rest),
        [Step::OrZero { fields, .. }] => enter_field(fields, key, inner),
        _ => {}
    }
}

fn cut_elements(paths: &[&[Step]], array: &[u8], work: &Work, out: &mut Vec<u8>) -> Result<bool, QueryLimit> {
    let is_by_position = paths.iter().any(|path| matches!(path, [Step::Indexes(_) | Step::Slice { .. }, ..]));
    let length = if is_by_position { count_elements(array, work)? } else { 0 };
    let mut is_kept = false;
    let mut index = 0;
    let mut inner = Vec::new();
    out.push(b'[');
    any_element(array, work, |element| {
        work.add(paths.len());
        inner.clear();
        for path in paths {
            match path {
                [Step::Descendants(_), ..] => inner.push(*path),
                [Step::Wildcard, rest @ ..] => inner.push(rest),
                [Step::Filter(test), rest @ ..] if holds(test, element, work)? => inner.push(rest),
                [step, rest @ ..] if is_at(step, index, length, work) => inner.push(rest),
                _ => {}
            }
        }
        index += 1;

        // An element that is kept has what the filters test, so that they judge it as before.
        let tested =
            paths.iter().filter_map(|path| if let [Step::Filter(test), ..] = path { Some(test) } else { None });
        if is_by_position || !inner.is_empty() {
            inner.extend(tested.flat_map(|test| test.paths()));
        }
        if cut(&inner, element, work, out)? {
            is_kept = true;
            out.push(b',');
        } else if is_by_position {
            out.extend_from_slice(if element.trim_ascii_start().starts_with(b"{") { b"{}," } else { b"null," });
        }
        Ok(false)
    })?;
    Ok(is_kept)
}
