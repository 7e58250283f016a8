//! A placeholder as an object, as its metadata, or as a Table's row.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Placeholder, REASON, fields};
use crate::api::accept::Form;
use crate::api::digest::derived_uid;
use crate::api::names::{CAUSE_ANNOTATION, CLUSTER_LABEL, NAME_ANNOTATION, PLACEHOLDER_LABEL, PLACEHOLDER_NAME};
use crate::api::path::ResourcePath;
use crate::api::table::{Column, Columns, IncludeObject};
use crate::api::time::rfc3339;
use crate::fleet::request::FleetRequest;

impl Placeholder {
    /// In the request's form. `columns` are a Table's, without CLUSTER.
    pub fn to_item(&self, request: &FleetRequest, columns: &Columns, version: &str) -> Value {
        let read = &request.read;
        let metadata = self.metadata(request, version);
        let api_version = format!("meta.k8s.io/{}", read.form.meta_version());
        let partial =
            |metadata| json!({"kind": "PartialObjectMetadata", "apiVersion": api_version, "metadata": metadata});

        match (read.form, read.include_object) {
            (Form::Object, _) => self.object(request, metadata),
            (Form::Metadata(_), _) => partial(metadata),
            (Form::Table(_), include_object) => {
                let object = match include_object {
                    IncludeObject::None => Value::Null,
                    IncludeObject::Metadata => partial(metadata),
                    IncludeObject::Object => self.object(request, metadata),
                };
                json!({"cells": self.cells(&request.path, columns), "object": object})
            }
        }
    }

    fn cluster(&self) -> Option<&str> {
        self.name.split_once('@').map(|(_, cluster)| cluster)
    }

    fn metadata(&self, request: &FleetRequest, version: &str) -> Value {
        let mut metadata = json!({
            "name": self.name,
            "resourceVersion": version,
            "creationTimestamp": rfc3339(Timestamp::now()),
            "labels": {PLACEHOLDER_LABEL: "true"},
            "annotations": {CAUSE_ANNOTATION: self.cause},
        });
        if let Some(cluster) = self.cluster() {
            metadata["labels"][CLUSTER_LABEL] = json!(cluster);
            metadata["annotations"][NAME_ANNOTATION] = json!(PLACEHOLDER_NAME);
        }

        let asked_namespace =
            request.path.namespace.as_deref().or(request.options.fields.required("metadata.namespace"));
        let namespace = asked_namespace.unwrap_or("default");
        if request.is_namespaced {
            metadata["namespace"] = json!(namespace);
        }

        // The same on every replica, since a client may find the row by it.
        metadata["uid"] = json!(derived_uid(&format!("{}/{namespace}/{}", request.path.type_name(), self.name)));
        metadata
    }

    fn object(&self, request: &FleetRequest, metadata: Value) -> Value {
        let read = request.read.with_form(Form::Object);
        let (kind, api_version) = read.type_meta();

        let mut object = fields::of_type(&request.path.group, &request.path.resource, &metadata, &self.cause);
        object["kind"] = json!(kind);
        object["apiVersion"] = json!(api_version);
        object["metadata"] = metadata;
        object
    }

    /// A cell has its column's type, since k9s asserts that. Any other is empty, because its value is unknown.
    fn cells(&self, path: &ResourcePath, columns: &Columns) -> Vec<Value> {
        let name_cell = columns.mapping_from(columns).name_cell;
        let cell = |(index, (name, column)): (usize, (&str, &Arc<Column>))| match name.to_ascii_lowercase().as_str() {
            _ if Some(index) == name_cell => json!(self.name),
            "desired" if column.is_of_type("integer") => json!(1),
            "ready" if column.is_of_type("integer") => json!(0),
            _ if !(column.is_of_type("string") || column.is_date()) => Value::Null,
            "object" => json!(self.name),
            "status" | "ready" | "phase" | "state" | "health" | "health status" | "sync status" => json!("Unknown"),
            "age" | "last seen" => json!("<unknown>"),
            "reason" => json!(REASON),
            "message" => json!(self.cause),
            "type" if path.resource == "events" => json!("Warning"),
            _ => Value::Null,
        };
        columns.names().zip(&columns.0).enumerate().map(cell).chain([json!(self.cluster())]).collect()
    }

    /// For a Table to which no member gave columns. k9s expects these of a workload.
    pub fn columns(path: &ResourcePath) -> Columns {
        let mut columns = Columns::name_only();
        let mut add = |name, kind| columns.0.push(Arc::new(Column::new(name, kind, 0, "")));
        if path.is("apps", "replicasets") || path.is("apps", "daemonsets") {
            add("Desired", "integer");
            add("Ready", "integer");
        } else {
            add("Ready", "string");
        }
        add("Status", "string");
        add("Message", "string");
        columns
    }
}
