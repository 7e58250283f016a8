//! Writes a cached object in the form that was asked for, as the member would.

use jiff::Timestamp;
use serde_json::Value;

use super::cells;
use super::frames::Frame;
use super::object::{CachedObject, Head};
use crate::api::item_form::ItemForm;
use crate::api::names::LAST_SEEN_ANNOTATION;
use crate::api::table::IncludeObject;
use crate::members::MemberError;
use crate::members::reader::ReadRequest;

pub struct Renderer {
    form: ItemForm,
    /// What stands before the metadata when the object is cut down to it.
    partial_head: String,
    is_list: bool,
    /// Set for objects that are not known to be current.
    last_seen: Option<Timestamp>,
}

impl Renderer {
    pub fn new(read: &ReadRequest, is_list: bool, last_seen: Option<Timestamp>) -> Self {
        let version = read.form.meta_version();
        let partial_head =
            format!(r#"{{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/{version}","metadata":"#);
        Self { form: ItemForm::of(read.form, read.include_object), partial_head, is_list, last_seen }
    }

    pub fn write(&self, object: &CachedObject, now: Timestamp, out: &mut Vec<u8>) -> Result<(), MemberError> {
        if self.form.has_cells {
            out.extend_from_slice(br#"{"cells":"#);
            cells::write(object.cells(), object.name(), now, out);
            out.extend_from_slice(object.common.other_row_fields());
            out.extend_from_slice(br#","object":"#);
        }
        self.write_object(object, out).ok_or_else(|| MemberError::bad_response("a cached object cannot be read"))?;
        out.extend(self.form.has_cells.then_some(b'}'));
        Ok(())
    }

    fn write_object(&self, object: &CachedObject, out: &mut Vec<u8>) -> Option<()> {
        if self.form.object == IncludeObject::None {
            out.extend_from_slice(b"null");
            return Some(());
        }

        let head = out.len()..out.len() + object.metadata_at as usize;
        object.write(Frame::UpToMetadata, out)?;
        if let Some(last_seen) = self.last_seen {
            let mut metadata: serde_json::Map<String, Value> = serde_json::from_slice(&out.split_off(head.end)).ok()?;
            let mut annotations = metadata.get("annotations").and_then(Value::as_object).cloned().unwrap_or_default();
            annotations.insert(LAST_SEEN_ANNOTATION.to_owned(), format!("{last_seen:.0}").into());
            metadata.insert("annotations".to_owned(), annotations.into());
            serde_json::to_writer(&mut *out, &metadata).ok()?;
        }

        if self.form.object == IncludeObject::Metadata {
            out.splice(head, self.partial_head.bytes());
            out.push(b'}');
            return Some(());
        }
        if self.is_list && !self.form.has_cells && object.head == Head::BuiltIn {
            out.splice(head, *br#"{"metadata":"#);
        }
        object.write(Frame::AfterMetadata, out)
    }
}
