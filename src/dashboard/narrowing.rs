//! The clusters that the page has chosen. It names them in one header of every request.

use axum::extract::FromRequestParts;
use http::request::Parts;

use super::error::WebError;
use crate::api::query::Query;
use crate::inspect::{Client, Narrowing};

/// Holds a query string.
const HEADER: &str = "page-narrowing";

pub struct Narrowed(pub Client);

impl FromRequestParts<Client> for Narrowed {
    type Rejection = WebError;

    async fn from_request_parts(request: &mut Parts, client: &Client) -> Result<Self, WebError> {
        let header = request.headers.get(HEADER).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let query = Query::parse(&header.unwrap_or_default());
        let [fleet, cluster, cluster_labels] =
            ["fleet", "cluster", "clusterLabels"].map(|key| query.get(key).unwrap_or_default());
        Ok(Self(client.clone().narrowed(&Narrowing { fleet, cluster, cluster_labels })?))
    }
}
