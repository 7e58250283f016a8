//! The objects that a request selects, written in the form that it asks for.

use std::sync::Arc;

use serde_json::{Value, json};

use super::objects::{Entry, Type};
use super::version::{self, Revisions, cursor_id};
use crate::api::accept::Form;
use crate::api::error::RequestError;
use crate::api::names::PROXY_API_VERSION;
use crate::api::table::IncludeObject;
use crate::members::{NamedFleet, Registry};
use crate::query::list_options::ListOptions;

pub struct Selection {
    pub registry: Arc<Registry>,
    /// Only the `Cluster`s of this fleet.
    pub fleet: Option<Arc<NamedFleet>>,
    pub kind: Type,
    pub options: ListOptions,
    pub form: Form,
    pub include_object: IncludeObject,
}

impl Selection {
    pub fn entries(&self) -> Vec<Entry> {
        let ListOptions { labels, fields, .. } = &self.options;
        let snapshot = self.registry.snapshot();
        let mut entries = self.kind.entries(&snapshot, fields.required("metadata.name"));
        if let Some(fleet) = &self.fleet {
            entries.retain(|entry| snapshot.member(&entry.name).is_some_and(|member| fleet.includes(member)));
        }
        entries.retain(|entry| {
            labels.matches(&entry.labels) && fields.0.iter().all(|term| (term.value == entry.name) == term.equal)
        });
        entries
    }

    pub fn list(&self, entries: &[Entry]) -> Result<Value, RequestError> {
        let version = version::encode(&revisions(entries));
        if self.options.exact && self.options.version.as_ref() != Some(&version) {
            return Err(RequestError::expired("only the present state is kept: list again"));
        }

        if self.form.is_table() {
            return Ok(self.table(entries, &version));
        }
        let own =
            || (if self.kind == Type::Cluster { "ClusterList" } else { "FleetList" }, PROXY_API_VERSION.to_owned());
        let (kind, api_version) = self.form.converted_type(true).unwrap_or_else(own);
        let items: Vec<Value> = entries.iter().map(|entry| self.single(entry, &entry.revision)).collect();
        Ok(json!({"kind": kind, "apiVersion": api_version, "metadata": {"resourceVersion": version}, "items": items}))
    }

    pub fn single(&self, entry: &Entry, version: &str) -> Value {
        if self.form.is_table() {
            return self.table(std::slice::from_ref(entry), version);
        }
        let mut object = convert(entry, self.form);
        object["metadata"]["resourceVersion"] = json!(version);
        object
    }

    fn table(&self, entries: &[Entry], version: &str) -> Value {
        let row = |entry: &Entry| {
            let object = match (self.include_object, self.form) {
                (IncludeObject::Metadata, Form::Table(version)) => convert(entry, Form::Metadata(version)),
                (IncludeObject::Object, _) => entry.object.clone(),
                _ => Value::Null,
            };
            json!({"cells": entry.cells(), "object": object})
        };

        json!({
            "kind": "Table",
            "apiVersion": self.form.converted_type(true).map(|(_, api_version)| api_version),
            "metadata": {"resourceVersion": version},
            "columnDefinitions": self.kind.columns(),
            "rows": entries.iter().map(row).collect::<Value>(),
        })
    }
}

fn convert(entry: &Entry, form: Form) -> Value {
    match form.converted_type(false) {
        Some((kind, api_version)) => {
            json!({"kind": kind, "apiVersion": api_version, "metadata": entry.object["metadata"]})
        }
        None => entry.object.clone(),
    }
}

pub fn revisions<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Revisions {
    entries.into_iter().map(|entry| (cursor_id(&entry.name), entry.revision.clone())).collect()
}
