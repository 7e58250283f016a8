//! Writes a cached or recorded object in the form that was asked for, as the member would.

use jiff::Timestamp;

use super::cells;
use super::frames::Frame;
use super::object::{CachedObject, Head};
use crate::api::item_form::ItemForm;
use crate::api::json_parts::{seek_field, write_with_field};
use crate::api::table::IncludeObject;
use crate::members::MemberError;
use crate::members::reader::ReadRequest;

/// An object with its Table row. The methods are those of `CachedObject`.
pub trait StoredRow {
    fn name(&self) -> &str;
    fn cells(&self) -> &[u8];
    fn other_row_fields(&self) -> &[u8];
    fn head(&self) -> Head;
    fn metadata_at(&self) -> usize;
    fn write(&self, frame: Frame, out: &mut Vec<u8>) -> Option<()>;
}

pub struct Renderer {
    form: ItemForm,
    /// What stands before the metadata when the object is cut down to it.
    partial_head: String,
    is_list: bool,
    /// For objects that are not current: the annotation that says so, and its time as JSON.
    mark: Option<(&'static str, String)>,
}

impl Renderer {
    pub fn new(read: &ReadRequest, is_list: bool, mark: Option<(&'static str, Timestamp)>) -> Self {
        let version = read.form.meta_version();
        let partial_head =
            format!(r#"{{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/{version}","metadata":"#);
        let mark = mark.map(|(annotation, time)| (annotation, format!("\"{time:.0}\"")));
        Self { form: ItemForm::of(read.form, read.include_object), partial_head, is_list, mark }
    }

    pub fn write(&self, object: &impl StoredRow, now: Timestamp, out: &mut Vec<u8>) -> Result<(), MemberError> {
        if self.form.has_cells {
            out.extend_from_slice(br#"{"cells":"#);
            cells::write(object.cells(), object.name(), now, out);
            out.extend_from_slice(object.other_row_fields());
            out.extend_from_slice(br#","object":"#);
        }
        self.write_object(object, out).ok_or_else(|| MemberError::bad_response("a cached object cannot be read"))?;
        out.extend(self.form.has_cells.then_some(b'}'));
        Ok(())
    }

    fn write_object(&self, object: &impl StoredRow, out: &mut Vec<u8>) -> Option<()> {
        if self.form.object == IncludeObject::None {
            out.extend_from_slice(b"null");
            return Some(());
        }

        let head = out.len()..out.len() + object.metadata_at();
        object.write(Frame::UpToMetadata, out)?;
        if let Some((annotation, time)) = &self.mark {
            let metadata = out.split_off(head.end);
            let mut annotations = Vec::new();
            write_with_field(
                seek_field(&metadata, "annotations").unwrap_or_default(),
                annotation,
                time.as_bytes(),
                &mut annotations,
            );
            write_with_field(&metadata, "annotations", &annotations, out);
        }

        if self.form.object == IncludeObject::Metadata {
            out.splice(head, self.partial_head.bytes());
            out.push(b'}');
            return Some(());
        }
        if self.is_list && !self.form.has_cells && object.head() == Head::BuiltIn {
            out.splice(head, *br#"{"metadata":"#);
        }
        object.write(Frame::AfterMetadata, out)
    }
}

impl StoredRow for CachedObject {
    fn name(&self) -> &str {
        self.name()
    }

    fn cells(&self) -> &[u8] {
        self.cells()
    }

    fn other_row_fields(&self) -> &[u8] {
        self.common.other_row_fields()
    }

    fn head(&self) -> Head {
        self.head
    }

    fn metadata_at(&self) -> usize {
        self.metadata_at as usize
    }

    fn write(&self, frame: Frame, out: &mut Vec<u8>) -> Option<()> {
        self.write(frame, out)
    }
}
