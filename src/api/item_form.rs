//! Cuts an item of a list down to a poorer form, as kube-apiserver would have sent it.

use super::accept::Form;
use super::json::quote;
use super::json_parts::{any_field, exact, field};
use super::table::IncludeObject;

/// What one item holds: a row's cells or none, and how much of the object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ItemForm {
    pub has_cells: bool,
    pub object: IncludeObject,
}

impl ItemForm {
    pub const NOTHING: Self = Self { has_cells: false, object: IncludeObject::None };

    pub fn of(form: Form, include_object: IncludeObject) -> Self {
        match form {
            Form::Object => Self { has_cells: false, object: IncludeObject::Object },
            Form::Metadata(_) => Self { has_cells: false, object: IncludeObject::Metadata },
            Form::Table(_) => Self { has_cells: true, object: include_object },
        }
    }

    /// The least that holds both.
    pub fn and(self, other: Self) -> Self {
        Self { has_cells: self.has_cells || other.has_cells, object: self.object.max(other.object) }
    }

    /// The form to ask for. The smallest that exists is a row with no object.
    pub fn to_request(self, meta_version: &'static str) -> Form {
        match self {
            Self { has_cells: false, object: IncludeObject::Object } => Form::Object,
            Self { has_cells: false, object: IncludeObject::Metadata } => Form::Metadata(meta_version),
            _ => Form::Table(meta_version),
        }
    }

    /// Writes `item`, which has this form, in the form `to`. `None` if it lacks a part that `to` needs.
    pub fn convert(self, item: &[u8], to: Self, meta_version: &str, out: &mut Vec<u8>) -> Option<()> {
        let object = if self.has_cells { field(item, "object") } else { Some(item) };
        if to.has_cells {
            out.push(b'{');
            any_field(item, |key, value| {
                if let (Ok(key), Some(value)) =
                    (str::from_utf8(key), (key != b"object").then(|| exact(value)).flatten())
                {
                    [quote(key).as_bytes(), b":", value, b","].iter().for_each(|part| out.extend_from_slice(part));
                }
                false
            });
            out.extend_from_slice(b"\"object\":");
        }

        write_object(object.filter(|object| object.starts_with(b"{")), to.object, meta_version, out)?;
        out.extend(to.has_cells.then_some(b'}'));
        Some(())
    }
}

/// Writes as much of a whole object as `include` says.
pub fn write_object(
    object: Option<&[u8]>,
    include: IncludeObject,
    meta_version: &str,
    out: &mut Vec<u8>,
) -> Option<()> {
    match include {
        IncludeObject::None => out.extend_from_slice(b"null"),
        IncludeObject::Object => out.extend_from_slice(object?),
        IncludeObject::Metadata => {
            let head = br#"{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/"#;
            let metadata = field(object?, "metadata").unwrap_or(b"{}");
            let parts: [&[u8]; 5] = [head, meta_version.as_bytes(), br#"","metadata":"#, metadata, b"}"];
            parts.iter().for_each(|part| out.extend_from_slice(part));
        }
    }
    Some(())
}
