//! Members that serve the model's pods, and a client that pages through them.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

use super::local_fleet::{discovery, get};
use super::query_model::Pod;
use crate::api::field_selector::FieldSelector;
use crate::api::query::Query;
use crate::client::Transport;

pub const MEMBERS: usize = 4;
pub const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
pub const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
pub const FORMS: &[Form] =
    &[("application/json", ""), (METADATA, ""), (TABLE, "None"), (TABLE, "Metadata"), (TABLE, "Object")];

/// An `Accept` header and an `includeObject`.
pub type Form = (&'static str, &'static str);
pub type Pods = Arc<Mutex<Vec<Pod>>>;

/// Even members can select by `status.phase`, and the last sends its metadata after its items.
pub async fn member(State(pods): State<Pods>, uri: Uri, headers: HeaderMap) -> (StatusCode, String) {
    let ["", index, "api", "v1", "pods"] = uri.path().split('/').collect::<Vec<_>>()[..] else {
        return (StatusCode::OK, discovery(&uri));
    };
    let query = Query::parse(uri.query().unwrap_or_default());
    let index = index.parse::<usize>().unwrap();
    let fields = FieldSelector::parse(query.get("fieldSelector").unwrap_or("")).unwrap();
    if let Some(term) = fields.0.iter().find(|term| index % 2 == 1 || term.field != "status.phase") {
        let status = json!({"kind": "Status", "message": format!("field label not supported: {}", term.field)});
        return (StatusCode::BAD_REQUEST, status.to_string());
    }
    let mut pods = pods.lock().unwrap().clone();
    pods.retain(|pod| {
        pod.cluster == format!("m{index}") && fields.0.iter().all(|term| (pod.phase() == term.value) == term.equal)
    });
    let from = query.number("continue").unwrap().unwrap_or(0) as usize;
    let to = pods.len().min(from + query.number("limit").unwrap().unwrap() as usize);
    let metadata =
        json!({"resourceVersion": "7", "continue": if to < pods.len() { to.to_string() } else { String::new() }});
    let form = (headers["accept"].to_str().unwrap(), query.get("includeObject").unwrap_or_default());
    let items: Value = pods[from..to].iter().map(|pod| item(pod, form)).collect();
    let columns = json!([{"name": "Name", "format": "name"}, {"name": "Status"}, {"name": "Restarts"}]);
    let list = match form.0 {
        accept if accept.contains("Table") => {
            format!(r#"{{"kind":"Table","metadata":{metadata},"columnDefinitions":{columns},"rows":{items}}}"#)
        }
        accept if accept.contains("Metadata") => {
            format!(r#"{{"kind":"PartialObjectMetadataList","metadata":{metadata},"items":{items}}}"#)
        }
        _ if index == MEMBERS - 1 => format!(r#"{{"items":{items},"kind":"PodList","metadata":{metadata}}}"#),
        _ => format!(r#"{{"kind":"PodList","metadata":{metadata},"items":{items}}}"#),
    };
    (StatusCode::OK, list)
}

fn item(pod: &Pod, (accept, include): (&str, &str)) -> Value {
    let whole = pod.to_json();
    let partial =
        json!({"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": whole["metadata"]});
    match include {
        "" if accept.contains("Metadata") => partial,
        "" => whole,
        "None" => json!({"cells": pod.cells(), "object": null}),
        "Metadata" => json!({"cells": pod.cells(), "object": partial}),
        _ => json!({"cells": pod.cells(), "object": whole}),
    }
}

/// Each page's items or rows. The pages go to the replicas in turn, and `between` is called after each.
pub async fn pages_with(
    replicas: &[Transport],
    selector: &[String],
    form: Form,
    limit: usize,
    mut between: impl FnMut(&Value),
) -> Vec<Vec<Value>> {
    let mut pages = Vec::new();
    let mut token = String::new();
    while pages.is_empty() || !token.is_empty() {
        let query = Query::default().with("fieldSelector", selector.join(",")).with("includeObject", form.1);
        let query = query.with("strict", true).with("limit", limit).with("continue", &token);
        let page = get(&replicas[pages.len() % replicas.len()], &format!("/api/v1/pods{query}"), form.0).await;
        let entries = ["rows", "items", "groups"].iter().find_map(|field| page[field].as_array());
        pages.push(entries.unwrap_or_else(|| panic!("{page}")).clone());
        token = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        between(&page);
    }
    pages
}

pub async fn pages(replicas: &[Transport], selector: &[String], form: Form, limit: usize) -> Vec<Vec<Value>> {
    pages_with(replicas, selector, form, limit, |_| {}).await
}
