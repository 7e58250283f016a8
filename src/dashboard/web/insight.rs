//! What the page does not work out for itself. These routes are the page's alone, and change with it.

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

use crate::api::accept::JSON;
use crate::dashboard::questions::matrix::Follower;
use crate::dashboard::questions::types::Catalog;
use crate::dashboard::questions::{Client, Failure, application, capacity, manifest};

type Answer = Result<Response, Failure>;

pub fn routes() -> Router<Client> {
    Router::new()
        .route("/application", get(application))
        .route("/applications", get(applications))
        .route("/capacity", get(capacity))
        .route("/object", get(object))
        .route("/type", get(one_type))
        .route("/types", get(types))
}

async fn application(State(client): State<Client>, uri: Uri) -> Answer {
    let [resource, namespace, name] = parameters(&uri, ["type", "namespace", "name"]);
    reply(application::describe(&client, &resource, &namespace, &name).await?)
}

/// One line for each new state of the matrix. When the stream ends, the page asks again.
async fn applications(State(client): State<Client>, uri: Uri) -> Answer {
    let [namespace] = parameters(&uri, ["namespace"]);
    let line = |follower: &Follower| Ok::<_, Infallible>(format!("{}\n", json!(follower.matrix())));
    let follower = Follower::start(&client, &namespace).await?;
    let first = stream::iter([line(&follower)]);
    let later = stream::unfold(follower, move |mut follower| async move {
        follower.advance().await.then(|| (line(&follower), follower))
    });
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(first.chain(later))).into_response())
}

async fn capacity(State(client): State<Client>) -> Answer {
    reply(capacity::measure(&client).await?)
}

async fn object(State(client): State<Client>, uri: Uri) -> Answer {
    let [resource, namespace, name] = parameters(&uri, ["type", "namespace", "name"]);
    reply(manifest::read(&client, &resource, &namespace, &name).await?)
}

async fn one_type(State(client): State<Client>, uri: Uri) -> Answer {
    let [resource] = parameters(&uri, ["type"]);
    reply(Catalog::read(&client).await?.resolve(&resource)?)
}

async fn types(State(client): State<Client>) -> Answer {
    reply(Catalog::read(&client).await?.preferred())
}

fn parameters<const N: usize>(uri: &Uri, names: [&str; N]) -> [String; N] {
    let given = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    names.map(|name| given.into_iter().find(|(key, _)| key == name).unwrap_or_default().1.into_owned())
}

fn reply(answer: impl Serialize) -> Answer {
    Ok(([(CONTENT_TYPE, JSON)], json!(answer).to_string()).into_response())
}
