//! The data that the server computes for the page. These routes are private, and change with the page.

use std::convert::Infallible;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures::{StreamExt, stream};
use http::Uri;
use http::header::CONTENT_TYPE;
use serde::Serialize;
use serde_json::json;

use super::error::WebError;
use crate::api::accept::JSON;
use crate::dashboard::questions::cluster_list::ClusterList;
use crate::dashboard::questions::discovery::Discovery;
use crate::dashboard::questions::matrix::MatrixWatcher;
use crate::dashboard::questions::{Client, application, capacity, manifest};

type HandlerResult = Result<Response, WebError>;

pub fn routes() -> Router<Client> {
    Router::new()
        .route("/application", get(application))
        .route("/applications", get(applications))
        .route("/capacity", get(capacity))
        .route("/object", get(object))
        .route("/type", get(one_type))
        .route("/types", get(types))
}

async fn application(State(client): State<Client>, uri: Uri) -> HandlerResult {
    let [resource, namespace, name] = parameters(&uri, ["type", "namespace", "name"]);
    json_response(application::describe(&client, &resource, &namespace, &name).await?)
}

/// Streams one line of JSON for each update of the matrix. When the stream ends, the page requests it again.
async fn applications(State(client): State<Client>, uri: Uri) -> HandlerResult {
    let [namespace] = parameters(&uri, ["namespace"]);
    let line = |watcher: &MatrixWatcher| Ok::<_, Infallible>(format!("{}\n", json!(watcher.matrix())));
    let watcher = MatrixWatcher::start(&client, &namespace).await?;
    let first = stream::iter([line(&watcher)]);
    let later = stream::unfold(watcher, move |mut watcher| async move {
        watcher.advance().await.then(|| (line(&watcher), watcher))
    });
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(first.chain(later))).into_response())
}

async fn capacity(State(client): State<Client>) -> HandlerResult {
    json_response(capacity::measure(&client).await?)
}

/// Only the clusters of the client's scope.
pub async fn clusters(State(client): State<Client>) -> HandlerResult {
    json_response(ClusterList::read(&client).await?.to_json())
}

async fn object(State(client): State<Client>, uri: Uri) -> HandlerResult {
    let [resource, namespace, name] = parameters(&uri, ["type", "namespace", "name"]);
    json_response(manifest::read(&client, &resource, &namespace, &name).await?)
}

async fn one_type(State(client): State<Client>, uri: Uri) -> HandlerResult {
    let [resource] = parameters(&uri, ["type"]);
    json_response(Discovery::read(&client).await?.resolve(&resource)?)
}

async fn types(State(client): State<Client>) -> HandlerResult {
    json_response(Discovery::read(&client).await?.preferred())
}

fn parameters<const N: usize>(uri: &Uri, names: [&str; N]) -> [String; N] {
    let given = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    names.map(|name| given.into_iter().find(|(key, _)| key == name).unwrap_or_default().1.into_owned())
}

fn json_response(body: impl Serialize) -> HandlerResult {
    Ok(([(CONTENT_TYPE, JSON)], json!(body).to_string()).into_response())
}
