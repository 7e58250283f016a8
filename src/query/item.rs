//! One item of a list, as a query reads it.

use std::borrow::Cow;

use super::resource_key::ResourceKey;
use super::{Named, Work};
use crate::api::json_parts::{element, exact, exact_to_text, field, seek_field};

/// What the cache may keep beside an object, so that it need not be read.
#[derive(Clone, Copy)]
pub enum Summarized<'a> {
    /// The values at the key's paths, or the health.
    Named(Named),
    Label(&'a str),
    Resource(&'a ResourceKey),
}

/// An item of the cache, which can be kept without a copy.
pub trait StoredItem: Send + Sync {
    /// As its list would have it. `None` if it cannot be read.
    fn to_json(&self) -> Option<Vec<u8>>;
}

/// Each method that takes `work` adds to it what it had to read.
pub trait Item {
    /// Bytes that begin with the object, or with as much of it as the list has. If a top-level field is named, the others
    /// may be missing.
    fn object_with(&self, field: Option<&str>, work: &Work) -> Option<&[u8]>;

    fn cell(&self, index: usize, work: &Work) -> Option<Cow<'_, str>>;

    /// Whether `visit` accepts one of the key's values. `None` if the object must be read.
    fn any_summarized(&self, _key: Summarized<'_>, _visit: &mut dyn FnMut(&str) -> bool) -> Option<bool> {
        None
    }

    /// The JSON that the member sent. An item from the cache has none.
    fn as_sent(&self) -> Option<&[u8]> {
        None
    }

    /// Only an item from the cache has this.
    fn stored(&self) -> Option<Box<dyn StoredItem>> {
        None
    }

    /// How many of the items that follow are the same as this one in all that has been read of it. If this one is passed
    /// over, so are they, and whoever counts items must count them too. Nothing may be read afterwards.
    fn repeats(&self) -> usize {
        0
    }

    /// The JSON of the namespace and of the name. Each is empty if it is missing.
    fn identity(&self, work: &Work) -> [&[u8]; 2] {
        let object = self.object_with(Some("metadata"), work);
        let metadata = object.and_then(|object| seek_field(object, "metadata")).unwrap_or_default();
        ["namespace", "name"].map(|key| field(metadata, key).unwrap_or_default())
    }
}

/// An object or a Table's row, which has been validated.
pub struct JsonItem<'a> {
    pub json: &'a [u8],
    pub is_row: bool,
}

impl Item for JsonItem<'_> {
    fn object_with(&self, _field: Option<&str>, work: &Work) -> Option<&[u8]> {
        let object = if self.is_row { seek_field(self.json, "object") } else { Some(self.json) };
        let object = object.unwrap_or_default().trim_ascii_start();
        work.add(self.json.len() - object.len());
        Some(object).filter(|object| object.starts_with(b"{"))
    }

    fn cell(&self, index: usize, work: &Work) -> Option<Cow<'_, str>> {
        let from_cell = seek_field(self.json, "cells").and_then(|cells| element(cells, index)).unwrap_or_default();
        let cell = exact(from_cell);
        work.add(self.json.len() - from_cell.len() + cell.map_or(0, <[u8]>::len));
        exact_to_text(cell?)
    }

    fn as_sent(&self) -> Option<&[u8]> {
        Some(self.json)
    }
}
