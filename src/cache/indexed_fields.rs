//! An object's fields and those one level below, so that the many paths of a summary need only one pass over it.

use std::borrow::Cow;

use crate::api::json::{Scanner, Span};
use crate::api::json_parts::Field;

/// Enough for a pod's spec.
const USUAL_FIELDS: usize = 24;

pub struct IndexedField<'a> {
    pub key: Cow<'a, [u8]>,
    /// Where its value is in the object.
    pub span: Span,
    pub value: &'a [u8],
    /// Empty unless the value is an object.
    pub fields: Vec<Field<'a>>,
}

/// `object` has been validated. `None` if it is a value of another type.
pub fn index_fields(object: &[u8]) -> Option<Vec<IndexedField<'_>>> {
    let mut indexed = Vec::with_capacity(8);
    let outcome = Scanner::of_validated(object).entries(*b"{}", |scanner| {
        let key = scanner.key()?;
        let is_object = scanner.peek()? == b'{';
        let start = scanner.position();
        let mut fields = Vec::new();
        if is_object {
            fields.reserve(USUAL_FIELDS);
            scanner.entries(*b"{}", |scanner| {
                fields.push((scanner.key()?, &object[scanner.value()?]));
                Ok(())
            })?;
        } else {
            scanner.value()?;
        }

        let span = start..scanner.position();
        indexed.push(IndexedField { key, value: &object[span.clone()], span, fields });
        Ok(())
    });
    outcome.ok().map(|()| indexed)
}
