//! One item of a list, as a query reads it.

use std::borrow::Cow;

use crate::api::field_query::Named;
use crate::api::json_parts::{element, seek_field, to_text};

pub trait Item {
    /// Bytes that begin with the object, or with as much of it as the list has. If a top-level field is named, the others
    /// may be missing.
    fn object_with(&self, field: Option<&str>) -> Option<&[u8]>;

    fn cell(&self, index: usize) -> Option<Cow<'_, str>>;

    /// Whether `visit` accepts one of the values at the key's paths, or the health. `None` if the object must be read.
    fn any_summarized(&self, _key: Named, _visit: &mut dyn FnMut(&str) -> bool) -> Option<bool> {
        None
    }
}

/// An object or a Table's row, which has been validated.
pub struct JsonItem<'a> {
    pub json: &'a [u8],
    pub is_row: bool,
}

impl Item for JsonItem<'_> {
    fn object_with(&self, _field: Option<&str>) -> Option<&[u8]> {
        let object = if self.is_row { seek_field(self.json, "object")? } else { self.json };
        Some(object.trim_ascii_start()).filter(|object| object.starts_with(b"{"))
    }

    fn cell(&self, index: usize) -> Option<Cow<'_, str>> {
        to_text(element(seek_field(self.json, "cells")?, index)?)
    }
}
