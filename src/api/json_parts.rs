//! The parts of JSON that has been validated.
//!
//! Each function takes bytes that begin with a value and may go on after it, and passes on bytes of the same kind. So
//! nothing is scanned that comes after the wanted part. A value of another type than expected has no parts.

use std::borrow::Cow;

use super::json::Scanner;

/// A key, and exactly its value.
pub type Field<'a> = (Cow<'a, [u8]>, &'a [u8]);

/// Bytes that begin with the value of an object's key.
pub fn seek_field<'a>(object: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let mut found = None;
    any_field(object, |name, value| {
        found = Some(value).filter(|_| name == key.as_bytes());
        found.is_some()
    });
    found
}

/// Exactly the value of an object's key.
pub fn field<'a>(object: &'a [u8], key: &str) -> Option<&'a [u8]> {
    seek_field(object, key).and_then(exact)
}

/// Without whatever follows the value.
pub fn exact(value: &[u8]) -> Option<&[u8]> {
    Scanner::of_validated(value).value().ok().map(|span| &value[span])
}

/// Whether `visit` accepts one of an object's keys and values.
pub fn any_field<'a>(object: &'a [u8], mut visit: impl FnMut(&[u8], &'a [u8]) -> bool) -> bool {
    any_entry(object, *b"{}", |scanner| scanner.key().is_ok_and(|key| visit(&key, &object[scanner.position()..])))
}

/// Each key of an object with exactly its value, in one pass.
pub fn fields(object: &[u8]) -> impl Iterator<Item = Field<'_>> {
    let mut scanner = Scanner::of_validated(object);
    let mut has_field = scanner.expect(b'{').and_then(|()| scanner.has_entry(b'}', true));
    std::iter::from_fn(move || {
        let key = (has_field == Ok(true)).then(|| scanner.key().ok())??;
        let value = scanner.value().ok()?;
        has_field = scanner.has_entry(b'}', false);
        Some((key, &object[value]))
    })
}

/// Exactly each element of an array, in one pass.
pub fn elements(array: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut scanner = Scanner::of_validated(array);
    let mut has_element = scanner.expect(b'[').and_then(|()| scanner.has_entry(b']', true));
    std::iter::from_fn(move || {
        let element = (has_element == Ok(true)).then(|| scanner.value().ok())??;
        has_element = scanner.has_entry(b']', false);
        Some(&array[element])
    })
}

/// Writes the object with this field as its last, in place of any of that key.
pub fn write_with_field(object: &[u8], key: &str, value: &[u8], out: &mut Vec<u8>) {
    let others = fields(object).filter(|(name, _)| **name != *key.as_bytes());
    for (index, (key, value)) in others.chain([(key.as_bytes().into(), value)]).enumerate() {
        out.push(if index == 0 { b'{' } else { b',' });
        let _ = serde_json::to_writer(&mut *out, &String::from_utf8_lossy(&key));
        out.push(b':');
        out.extend_from_slice(value);
    }
    out.push(b'}');
}

/// Whether `visit` accepts one of an array's elements.
pub fn any_element<'a>(array: &'a [u8], mut visit: impl FnMut(&'a [u8]) -> bool) -> bool {
    any_entry(array, *b"[]", |scanner| visit(&array[scanner.position()..]))
}

pub fn element(array: &[u8], index: usize) -> Option<&[u8]> {
    let mut before = 0;
    let mut found = None;
    any_element(array, |element| {
        found = Some(element).filter(|_| before == index);
        before += 1;
        found.is_some()
    });
    found
}

fn any_entry<'a>(json: &'a [u8], [opener, closer]: [u8; 2], mut visit: impl FnMut(&mut Scanner<'a>) -> bool) -> bool {
    let mut scanner = Scanner::of_validated(json);
    let mut has_entry = scanner.expect(opener).and_then(|()| scanner.has_entry(closer, true));
    while has_entry == Ok(true) {
        if visit(&mut scanner) {
            return true;
        }
        has_entry = scanner.value().and_then(|_| scanner.has_entry(closer, false));
    }
    false
}

/// A string's own text, and the JSON of any other value but null.
pub fn to_text(value: &[u8]) -> Option<Cow<'_, str>> {
    exact_to_text(exact(value)?)
}

/// Like `to_text`, for bytes that end with the value.
pub fn exact_to_text(value: &[u8]) -> Option<Cow<'_, str>> {
    match value {
        b"null" => None,
        [b'"', plain @ .., _] if !plain.contains(&b'\\') => str::from_utf8(plain).ok().map(Cow::Borrowed),
        quoted @ [b'"', ..] => serde_json::from_slice(quoted).ok().map(Cow::Owned),
        other => str::from_utf8(other).ok().map(Cow::Borrowed),
    }
}
