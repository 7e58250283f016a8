//! Proxies the page's reads to kubefan, with the user's credentials in place of the page's token.

use axum::response::Response;
use http::header::{ACCEPT, CONTENT_TYPE, WARNING};
use http::{HeaderMap, Uri};
use percent_encoding::percent_decode_str;

use super::error::WebError;
use super::narrowing::Narrowed;
use crate::api::accept::JSON;
use crate::client::RequestClass;

pub async fn forward(Narrowed(client): Narrowed, uri: Uri, headers: HeaderMap) -> Result<Response, WebError> {
    // A proxy in front of the hub might resolve `..` to a path outside the fleet view.
    if percent_decode_str(uri.path()).decode_utf8_lossy().split(['/', '\\']).any(|segment| segment == "..") {
        return Err(WebError::PathTraversal);
    }

    let query = uri.query().unwrap_or_default();
    let is_long_running = query.split('&').any(|pair| pair == "watch=true" || pair == "follow=true");
    let accept = headers.get(ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or(JSON);
    let path = format!("{}?{query}", uri.path());

    // The page asks for Tables in lists and watches, and nowhere else.
    let path = if accept.contains("as=Table") { client.narrow_list(path) } else { path };
    let (head, body) = client
        .open(&path, accept, if is_long_running { RequestClass::LongRunning } else { RequestClass::Regular })
        .await?
        .into_parts();
    let mut response = Response::new(body);
    for name in [CONTENT_TYPE, WARNING] {
        for value in head.headers.get_all(&name) {
            response.headers_mut().append(&name, value.clone());
        }
    }
    Ok(response)
}
