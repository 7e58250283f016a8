//! Spells the events of a merged watch.

use std::sync::Arc;

use serde_json::json;

use super::event::Change;
use crate::api::table::Columns;
use crate::fleet::read::Read;
use crate::fleet::splice::{Scanned, Stamp, append};

pub const INITIAL_EVENTS_END: &str = "k8s.io/initial-events-end";

pub struct EventWriter {
    read: Arc<Read>,
    pub columns: Columns,
    /// As from kube-apiserver, only the first event has the columns. So has the first after they change.
    owes_columns: bool,
    pub out: Vec<u8>,
}

impl EventWriter {
    pub fn new(read: Arc<Read>) -> Self {
        Self { read, columns: Columns::default(), owes_columns: true, out: Vec::new() }
    }

    pub fn learn(&mut self, columns: &Columns) {
        self.owes_columns |= self.columns.unite(columns);
    }

    pub fn change(&mut self, change: Change, item: &Scanned<'_>, stamp: &Stamp<'_>) {
        append(&mut self.out, ["{\"type\":\"", change.name(), "\",\"object\":"]);
        if self.read.form.is_table() {
            self.open_table(&json!({"resourceVersion": stamp.version}).to_string());
            item.write(stamp, &mut self.out);
            append(&mut self.out, ["]}"]);
        } else {
            item.write(stamp, &mut self.out);
        }
        append(&mut self.out, ["}\n"]);
    }

    pub fn bookmark(&mut self, version: &str, ends_initial_events: bool) {
        let mut metadata = json!({"resourceVersion": version});
        if ends_initial_events {
            metadata["annotations"] = json!({INITIAL_EVENTS_END: "true"});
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
        let columns = match std::mem::take(&mut self.owes_columns) {
            true if self.read.is_shared() => json!(self.columns),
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
