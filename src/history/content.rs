//! One version of an object with its Table row, as it is stored.
//!
//! It is a list of `packed` parts: the name, the cells, the row's other fields, the layout, and the object's JSON. The layout
//! is a byte for the `Head`, and where the metadata begins and ends.

use serde_json::Value;

use crate::api::json_parts::{field, to_text};
use crate::cache::packed::{self, Parts};
use crate::cache::{CachedObject, Frame, Head, StoredRow};

const HEADS: [Head; 3] = [Head::BuiltIn, Head::TypeMeta, Head::Other];
const UNKNOWN_CELL: &[u8] = br#""<unknown>""#;

pub struct Content(pub Vec<u8>);

impl Content {
    /// `None` if the object cannot be decompressed.
    pub fn of(object: &CachedObject, columns: usize) -> Option<Self> {
        let mut json = Vec::new();
        object.write(Frame::UpToMetadata, &mut json)?;
        let metadata_end = json.len() as u32;
        object.write(Frame::AfterMetadata, &mut json)?;

        // The cache keeps no cell from the first one on that it could not tell at a later time.
        let mut cells = object.cells().to_vec();
        if cells.is_empty() {
            packed::push(&mut cells, Value::from(object.name()).to_string().as_bytes());
        }
        (Parts(&cells).count()..columns).for_each(|_| packed::push(&mut cells, UNKNOWN_CELL));

        let head = HEADS.iter().position(|head| *head == object.head)? as u8;
        let layout = [&[head][..], &object.metadata_at.to_le_bytes(), &metadata_end.to_le_bytes()].concat();
        let mut bytes = Vec::with_capacity(json.len() + cells.len() + 512);
        for part in [object.name().as_bytes(), &cells, object.common.other_row_fields(), &layout, &json] {
            packed::push(&mut bytes, part);
        }
        Some(Self(bytes))
    }

    pub fn json(&self) -> &[u8] {
        Parts(&self.0).at(4)
    }

    pub fn metadata(&self) -> &[u8] {
        self.json().get(self.metadata_at()..self.offset(1)).unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<String> {
        let labels = field(self.metadata(), "labels")?;
        Some(to_text(field(labels, key)?)?.into_owned())
    }

    fn offset(&self, index: usize) -> usize {
        let bytes = Parts(&self.0).at(3).get(1 + 4 * index..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes) as usize)
    }
}

impl StoredRow for Content {
    fn name(&self) -> &str {
        packed::text(Parts(&self.0).at(0))
    }

    fn cells(&self) -> &[u8] {
        Parts(&self.0).at(1)
    }

    fn other_row_fields(&self) -> &[u8] {
        Parts(&self.0).at(2)
    }

    fn head(&self) -> Head {
        let head = Parts(&self.0).at(3).first().and_then(|index| HEADS.get(usize::from(*index)));
        head.copied().unwrap_or(Head::Other)
    }

    fn metadata_at(&self) -> usize {
        self.offset(0)
    }

    fn write(&self, frame: Frame, out: &mut Vec<u8>) -> Option<()> {
        let frames: [&[u8]; 2] = self.json().split_at_checked(self.offset(1))?.into();
        out.extend_from_slice(frames[frame as usize]);
        Some(())
    }
}
