//! A cached object as a query reads it. Nothing is decompressed until the summary does not suffice.

use std::borrow::Cow;
use std::cell::OnceCell;

use jiff::Timestamp;

use super::cells;
use super::frames::Frame;
use super::object::{CachedObject, Head};
use super::summary::{COMMON_KEYS, OWN_KEYS, TOO_COSTLY};
use crate::query::{Item, Named, Work};

pub struct CachedItem<'a> {
    object: &'a CachedObject,
    now: Timestamp,
    up_to_metadata: OnceCell<Option<Vec<u8>>>,
    after_metadata: OnceCell<Option<Vec<u8>>>,
    whole: OnceCell<Option<Vec<u8>>>,
}

impl<'a> CachedItem<'a> {
    pub fn new(object: &'a CachedObject, now: Timestamp) -> Self {
        Self { object, now, up_to_metadata: OnceCell::new(), after_metadata: OnceCell::new(), whole: OnceCell::new() }
    }

    pub fn was_decompressed(&self) -> bool {
        [&self.up_to_metadata, &self.after_metadata, &self.whole].iter().any(|json| json.get().is_some())
    }
}

impl Item for CachedItem<'_> {
    fn object_with(&self, field: Option<&str>, work: &Work) -> Option<&[u8]> {
        let object = self.object;
        let mut json = Vec::new();
        let decompress = |frame, json: &mut Vec<u8>| {
            let before = json.len();
            object.write(frame, json).inspect(|()| work.add(json.len() - before))
        };

        let part = match field {
            Some("metadata") => self.up_to_metadata.get_or_init(|| {
                decompress(Frame::UpToMetadata, &mut json)?;
                json.push(b'}');
                Some(json)
            }),
            Some(field) if object.head != Head::Other && !matches!(field, "kind" | "apiVersion") => {
                self.after_metadata.get_or_init(|| {
                    // The frame goes on after a field.
                    json.extend_from_slice(br#"{"metadata":0"#);
                    decompress(Frame::AfterMetadata, &mut json).map(|()| json)
                })
            }
            _ => self.whole.get_or_init(|| {
                decompress(Frame::UpToMetadata, &mut json)?;
                decompress(Frame::AfterMetadata, &mut json).map(|()| json)
            }),
        };
        part.as_deref()
    }

    fn cell(&self, index: usize, _work: &Work) -> Option<Cow<'_, str>> {
        cells::text(self.object.cells(), index, self.object.name(), self.now)
    }

    fn any_summarized(&self, key: Named, visit: &mut dyn FnMut(&str) -> bool) -> Option<bool> {
        let object = self.object;
        let index_in = |keys: [Named; 3]| keys.iter().position(|known| *known == key);
        Some(match key {
            Named::Name | Named::QualifiedName => visit(object.name()),
            Named::Namespace => object.namespace().is_some_and(visit),
            Named::Health => visit(object.health?.name()),
            _ => match index_in(OWN_KEYS) {
                Some(index) => object.values(index).texts().any(visit),
                None => {
                    let values = object.common.values(index_in(COMMON_KEYS)?);
                    if values.0 == TOO_COSTLY {
                        return None;
                    }
                    values.texts().any(visit)
                }
            },
        })
    }
}
