//! The data that the server computes for the page. These routes are private, and change with the page.

use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures::{StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{StatusCode, Uri};
use serde::Serialize;
use serde_json::json;

use super::error::WebError;
use super::narrowing::Narrowed;
use crate::api::accept::JSON;
use crate::api::query::Query;
use crate::inspect::discovery::Discovery;
use crate::inspect::filter::Filter;
use crate::inspect::matrix::Matrix;
use crate::inspect::search::{self, Found, SearchRequest};
use crate::inspect::{Client, application, capacity, cluster_list, manifest, problems};

/// The page says how many more there are.
const MAX_FOUND: usize = 300;

type HandlerResult = Result<Response, WebError>;

pub fn routes() -> Router<Client> {
    Router::new()
        .route("/application", get(application))
        .route("/applications", get(applications))
        .route("/capacity", get(capacity))
        .route("/namespaces", get(own_namespaces))
        .route("/object", get(object))
        .route("/problems", get(problems))
        .route("/search", get(search))
        .route("/type", get(one_type))
        .route("/types", get(types))
}

async fn application(Narrowed(client): Narrowed, uri: Uri) -> HandlerResult {
    let [resource, namespace, name] = parameters(&uri, ["type", "namespace", "name"]);
    json_response(application::describe(&client, &resource, &namespace, &name).await?)
}

/// Streams one line of JSON for each update of the matrix. When the stream ends, the page requests it again.
async fn applications(Narrowed(client): Narrowed, uri: Uri) -> HandlerResult {
    let [namespace] = parameters(&uri, ["namespace"]);
    let (matrix, first) = Matrix::start(client, namespace).await?;
    let later = stream::unfold(matrix, |mut matrix| async move { Some((matrix.next().await.ok()?, matrix)) });
    let lines = stream::iter([first]).chain(later).map(|update| Ok::<_, Infallible>(format!("{}\n", json!(update))));
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}

async fn capacity(Narrowed(client): Narrowed) -> HandlerResult {
    json_response(capacity::measure(&client).await?)
}

/// The clusters of the client's scope, and which of them the page has chosen. The page polls this, and gets no body
/// if it names the digest of the same answer.
pub async fn clusters(State(client): State<Client>, narrowed: Result<Narrowed, WebError>, uri: Uri) -> HandlerResult {
    let (all, fleets) = tokio::try_join!(cluster_list::read(&client), cluster_list::fleet_names(&client))?;
    // The view's own request reports a choice that is wrong.
    let chosen = match narrowed {
        Ok(Narrowed(narrowed)) if narrowed.has_clusters_of(&client) => Some(all.clone()),
        Ok(Narrowed(narrowed)) => cluster_list::read(&narrowed).await.ok(),
        Err(_) => None,
    };

    let items = cluster_list::describe(&client, &all).await?;
    let chosen = chosen.map(|chosen| Vec::from_iter(chosen.into_keys()));
    let mut answer = json!({"items": items, "chosen": chosen, "fleets": fleets});
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&answer).to_string();
    if parameters(&uri, ["digest"]) == [digest.as_str()] {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    answer["digest"] = digest.into();
    json_response(answer)
}

async fn own_namespaces(State(client): State<Client>) -> HandlerResult {
    json_response(client.own_namespaces)
}

async fn problems(Narrowed(client): Narrowed, uri: Uri) -> HandlerResult {
    let [namespace] = parameters(&uri, ["namespace"]);
    found_response(problems::find(&client, &namespace).await?)
}

async fn search(Narrowed(client): Narrowed, uri: Uri) -> HandlerResult {
    let [text, namespace] = parameters(&uri, ["text", "namespace"]);
    let filter = Filter::new(Some(&text), None, false)?;
    let request = SearchRequest { types: &[], namespaces: &[namespace], labels: "", fields: "", filter: &filter };
    found_response(search::search(&client, &request, &|_| {}).await?)
}

fn found_response(mut found: Found) -> HandlerResult {
    let total = found.objects.len();
    found.objects.truncate(MAX_FOUND);
    let mut answer = json!(found);
    answer["total"] = total.into();
    answer["selected"] = json!(found.omissions.selected);
    json_response(answer)
}

async fn object(Narrowed(client): Narrowed, uri: Uri) -> HandlerResult {
    let [resource, namespace, name] = parameters(&uri, ["type", "namespace", "name"]);
    json_response(manifest::read(&client, &resource, &namespace, &name).await?)
}

async fn one_type(Narrowed(client): Narrowed, uri: Uri) -> HandlerResult {
    let [resource] = parameters(&uri, ["type"]);
    json_response(Discovery::read(&client).await?.resolve(&resource)?)
}

async fn types(Narrowed(client): Narrowed) -> HandlerResult {
    json_response(Discovery::read(&client).await?.preferred())
}

fn parameters<const N: usize>(uri: &Uri, names: [&str; N]) -> [String; N] {
    let query = Query::parse(uri.query().unwrap_or_default());
    names.map(|name| query.get(name).unwrap_or_default().to_owned())
}

fn json_response(body: impl Serialize) -> HandlerResult {
    Ok(([(CONTENT_TYPE, JSON)], json!(body).to_string()).into_response())
}
