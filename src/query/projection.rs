//! What `select` makes of an item: a row of the keys' values, or an object that has only their paths.

use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;

use super::json_path::{self, Step, cut};
use super::{Key, NO_VALUE, Named, QueryLimit, Source, Subject};
use crate::api::item_form::{ItemForm, write_object};
use crate::api::json::quote;
use crate::api::names::{AT_ANNOTATION, LAST_SEEN_ANNOTATION};
use crate::api::table::{Column, Columns, IncludeObject};

/// The top-level field that has the values of the keys that are no paths.
const SELECTED: &str = "selected";
/// Less than this is not worth a charge.
const SMALL_BYTES: usize = 64 << 10;

/// What tells the object from others, and whether it is current.
static IDENTITY: LazyLock<[Vec<Step>; 2]> = LazyLock::new(|| {
    let fields = "metadata['name','namespace','uid','resourceVersion','deletionTimestamp']";
    [fields, &format!("metadata.annotations['{LAST_SEEN_ANNOTATION}','{AT_ANNOTATION}']")].map(own_path)
});
/// kubectl prints labels from a row's metadata, and dashboards the age.
static SHOWN_BESIDE_CELLS: LazyLock<Vec<Step>> = LazyLock::new(|| own_path("metadata['labels','creationTimestamp']"));

pub struct Projection<'q> {
    pub keys: &'q [Key],
}

impl Projection<'_> {
    /// NAME is first, and the fleet view adds CLUSTER.
    pub fn columns(&self) -> Columns {
        let column = |key: &Key| match key.source {
            Source::Resource(_) | Source::Named(Named::Restarts, _) => {
                Column::of_quantities(&key.text, "An amount that the object has.")
            }
            _ => Column::new(&key.text, "string", 0, "The values of this key."),
        };
        let mut columns = Columns::name_only();
        columns.0.extend(self.keys_with_column().map(column).map(Arc::new));
        columns
    }

    fn keys_with_column(&self) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(|key| !matches!(key.text.as_str(), "name" | "NAME" | "CLUSTER"))
    }

    pub fn write(&self, subject: &Subject<'_>, form: ItemForm, meta_version: &str) -> Result<Vec<u8>, QueryLimit> {
        let mut out = Vec::new();
        if !form.has_cells {
            self.write_object(subject, &mut out)?;
            return Ok(out);
        }

        let [_, name] = subject.item.identity(subject.work);
        out.extend_from_slice(br#"{"cells":["#);
        out.extend_from_slice(if name.is_empty() { b"\"\"" } else { name });
        for key in self.keys_with_column() {
            let values = values_of(key, subject, out.len())?;
            out.push(b',');
            out.extend_from_slice(
                quote(&if values.is_empty() { NO_VALUE.to_owned() } else { values.join(",") }).as_bytes(),
            );
        }

        out.extend_from_slice(br#"],"object":"#);
        let mut object = Vec::new();
        match form.object {
            IncludeObject::None => {}
            IncludeObject::Metadata => write_cut([&SHOWN_BESIDE_CELLS[..]].into_iter(), subject, &mut object)?,
            IncludeObject::Object => self.write_object(subject, &mut object)?,
        }
        write_object(Some(&object), form.object, meta_version, &mut out);
        out.push(b'}');
        Ok(out)
    }

    fn write_object(&self, subject: &Subject<'_>, out: &mut Vec<u8>) -> Result<(), QueryLimit> {
        write_cut(self.keys.iter().flat_map(Key::paths), subject, out)?;

        let is_in_object = |key: &Key| match key.source {
            Source::Named(named, _) => matches!(named, Named::Name | Named::QualifiedName | Named::Namespace),
            Source::Path(_) | Source::Cluster => true,
            _ => false,
        };
        let mut entries = Vec::new();
        let mut held = out.len();
        for key in self.keys.iter().filter(|key| !is_in_object(key)) {
            let entry = format!("{}:{}", quote(&key.text), serde_json::json!(values_of(key, subject, held)?));
            held += entry.len();
            entries.push(entry);
        }

        if !entries.is_empty() {
            out.pop();
            let comma = if out.ends_with(b"{") { "" } else { "," };
            out.extend_from_slice(format!("{comma}\"{SELECTED}\":{{{}}}}}", entries.join(",")).as_bytes());
        }
        Ok(())
    }
}

fn write_cut<'p>(
    paths: impl Iterator<Item = &'p [Step]>,
    subject: &Subject<'_>,
    out: &mut Vec<u8>,
) -> Result<(), QueryLimit> {
    let paths: Vec<&[Step]> = paths.chain(IDENTITY.iter().map(Vec::as_slice)).collect();
    let object = subject.item.object_with(None, subject.work).unwrap_or_default();
    if !cut(&paths, object, subject.work, out)? {
        out.extend_from_slice(b"{}");
    }
    Ok(())
}

/// A path's values are as many as it selects, so that two columns of one list line up. Any other key has each value once.
///
/// `held` is what has been written of this item.
fn values_of(key: &Key, subject: &Subject<'_>, mut held: usize) -> Result<Vec<String>, QueryLimit> {
    let mut values = Vec::new();
    subject.for_each_value(key, |value| {
        // Here, joined, and quoted.
        held += size_of::<String>() + 3 * value.len();
        if held > SMALL_BYTES {
            (subject.charge)(held)?;
        }
        values.push(value.to_owned());
        Ok(())
    })?;
    Ok(if matches!(key.source, Source::Path(_)) {
        values
    } else {
        Vec::from_iter(IndexSet::<String>::from_iter(values))
    })
}

fn own_path(text: &str) -> Vec<Step> {
    json_path::parse(text).unwrap_or_default()
}
