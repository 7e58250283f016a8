//! Writes the events of a merged watch.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use crate::api::table::Columns;
use crate::api::watch::EventType;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::splice::{ScannedObject, WriteContext, append};

pub type Annotations = BTreeMap<&'static str, String>;

pub struct EventWriter {
    read: Arc<MemberRequest>,
    pub columns: Columns,
    /// As from kube-apiserver, only the first event has the columns. So does the first after they change.
    columns_pending: bool,
    has_count_column: bool,
    pub out: Vec<u8>,
}

impl EventWriter {
    pub fn new(read: Arc<MemberRequest>) -> Self {
        let columns = read.selected_columns.clone().unwrap_or_default();
        Self { read, columns, columns_pending: true, has_count_column: false, out: Vec::new() }
    }

    pub fn add_columns(&mut self, columns: &Columns) {
        self.columns_pending |= self.read.selected_columns.is_none() && self.columns.unite(columns);
    }

    /// To be called before a merged row of a Namespace or a CRD is written.
    pub fn add_count_column(&mut self) {
        if !std::mem::replace(&mut self.has_count_column, true) {
            self.columns = std::mem::take(&mut self.columns).with_cluster_count();
            self.columns_pending = true;
        }
    }

    pub fn event(&mut self, event_type: EventType, item: &ScannedObject<'_>, context: &WriteContext<'_>) {
        append(&mut self.out, ["{\"type\":\"", event_type.name(), "\",\"object\":"]);
        if self.read.form.is_table() {
            self.open_table(&json!({"resourceVersion": context.version}).to_string());
            item.write(context, &mut self.out);
            append(&mut self.out, ["]}"]);
        } else {
            item.write(context, &mut self.out);
        }
        append(&mut self.out, ["}\n"]);
    }

    pub fn bookmark(&mut self, version: &str, annotations: &Annotations) {
        let mut metadata = json!({"resourceVersion": version});
        if !annotations.is_empty() {
            metadata["annotations"] = json!(annotations);
        }

        append(&mut self.out, ["{\"type\":\"BOOKMARK\",\"object\":"]);
        if self.read.form.is_table() {
            self.open_table(&metadata.to_string());
            append(&mut self.out, ["]}"]);
        } else {
            let (kind, api_version) = self.read.type_meta();
            append(
                &mut self.out,
                [&json!({"kind": kind, "apiVersion": api_version, "metadata": metadata}).to_string()],
            );
        }
        append(&mut self.out, ["}\n"]);
    }

    fn open_table(&mut self, metadata: &str) {
        let columns = match std::mem::take(&mut self.columns_pending) {
            true => json!(self.columns.clone().with_cluster()),
            false => json!(null),
        };
        append(
            &mut self.out,
            ["{\"kind\":\"Table\",\"apiVersion\":\"", self.read.type_meta().1, "\",\"metadata\":", metadata],
        );
        append(&mut self.out, [",\"columnDefinitions\":", &columns.to_string(), ",\"rows\":["]);
    }
}
