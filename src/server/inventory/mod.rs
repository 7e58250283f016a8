//! The resources `clusters` and `fleets`.

mod objects;
mod watch;

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

use self::objects::{Entry, Type};
use crate::api::accept::Form;
use crate::api::list_options::ListOptions;
use crate::api::names::{PROXY_API_VERSION, PROXY_GROUP};
use crate::api::path::ResourcePath;
use crate::api::reply::{self, Reply};
use crate::api::request_info::Call;
use crate::api::status::Status;
use crate::fleet::cursor::{Id, Vector};
use crate::members::Registry;
use crate::server::auth::Pass;

/// Which objects a request is for, and in which form.
struct Selection {
    registry: Arc<Registry>,
    kind: Type,
    options: ListOptions,
    form: Form,
    included_object: String,
}

/// A list is always whole: it is small, and comes from memory.
pub fn serve(registry: Arc<Registry>, pass: Pass, path: &ResourcePath, call: &Call) -> Reply {
    call.require_read(&path.type_name())?;
    let verb = call.verb();
    let selection = Selection {
        registry,
        kind: if path.resource == "clusters" { Type::Cluster } else { Type::Fleet },
        options: ListOptions::parse(path, &call.query, verb == "watch")?,
        form: Form::accepted(&call.headers, verb == "list")?[0],
        included_object: call.included_object()?.to_owned(),
    };
    if let Some(term) = selection.options.fields.0.iter().find(|term| term.field != "metadata.name") {
        return Err(Status::bad_request(format!(
            "{} are selected by metadata.name only, not by {:?}",
            path.resource, term.field
        )));
    }
    if selection.options.continue_token.is_some() {
        return Err(Status::bad_request(format!("{} come in one page, so there is no continue token", path.resource)));
    }
    if verb == "watch" {
        return watch::watch(selection, pass);
    }
    let entries = selection.entries();
    let document = match (&path.name, entries.first()) {
        (Some(name), None) => return Err(Status::no_such_object(PROXY_GROUP, &path.resource, name)),
        (Some(_), Some(entry)) => selection.single(entry, &entry.revision),
        (None, _) => selection.list(&entries)?,
    };
    Ok(reply::json(&document))
}

impl Selection {
    fn entries(&self) -> Vec<Entry> {
        let ListOptions { labels, fields, .. } = &self.options;
        let mut entries = self.kind.entries(&self.registry.snapshot(), fields.required("metadata.name"));
        entries.retain(|entry| {
            labels.matches(&entry.labels) && fields.0.iter().all(|term| (term.value == entry.name) == term.equal)
        });
        entries
    }

    fn list(&self, entries: &[Entry]) -> Result<Value, Status> {
        let version = Vector {
            members: entries.iter().map(|entry| (id(&entry.name), entry.revision.clone())).collect(),
            ..Vector::default()
        }
        .encode();
        if self.options.exact && self.options.version.as_ref() != Some(&version) {
            return Err(Status::expired("only the present state is kept: list again"));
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

    fn single(&self, entry: &Entry, version: &str) -> Value {
        if self.form.is_table() {
            return self.table(std::slice::from_ref(entry), version);
        }
        let mut object = convert(entry, self.form);
        object["metadata"]["resourceVersion"] = json!(version);
        object
    }

    fn table(&self, entries: &[Entry], version: &str) -> Value {
        let row = |entry: &Entry| {
            let object = match (self.included_object.as_str(), self.form) {
                ("Metadata", Form::Table(version)) => convert(entry, Form::Metadata(version)),
                ("Object", _) => entry.object.clone(),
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

/// How a name is known in a resourceVersion.
fn id(name: &str) -> Id {
    let digest = digest(&SHA256, name.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}
