//! Fetches a server's discovery, as cheaply as the server allows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::StreamExt;
use http::{HeaderValue, Request, StatusCode, header};
use serde_json::Value;

use super::link::{Fault, Link};
use super::reader::{MAX_OBJECT_BYTES, Reader};
use crate::api::discovery::catalog::{Catalog, Group};
use crate::api::discovery::parse::{self, ACCEPT_ANY_FORM, Found, Root};
use crate::api::path::group_version_path;
use crate::api::status::Status;
use crate::client::RequestClass;

const PATIENCE: Duration = Duration::from_secs(5);
const GROUPS_AT_ONCE: usize = 16;

pub(super) struct Answer {
    pub code: StatusCode,
    etag: Option<HeaderValue>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok()
    }
}

pub(super) fn get(path: &str, accept: &'static str) -> Request<Body> {
    let mut request = Request::new(Body::empty());
    *request.uri_mut() = path.parse().unwrap_or_default();
    request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
    request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    request
}

pub(super) async fn ask(link: &Link, request: Request<Body>) -> Result<Answer, Fault> {
    let response = tokio::time::timeout(PATIENCE, link.exchange(request, Some(RequestClass::Regular))).await;
    let response = response.map_err(|_| Fault::silence(PATIENCE))??;
    let (code, etag) = (response.status(), response.headers().get(header::ETAG).cloned());
    if code == StatusCode::UNAUTHORIZED {
        return Err(Fault::new("Unauthorized", "unauthorized: its credential is wrong, expired or revoked"));
    }
    let body = Reader::new(response).whole(MAX_OBJECT_BYTES, PATIENCE).await;
    Ok(Answer { code, etag, body: body.map_err(|status| Fault::new("BadAnswer", status.message))? })
}

#[derive(Default)]
pub(super) struct Survey {
    core: Half,
    named: Half,
    united: Option<Arc<Catalog>>,
}

/// What is known of `/api` or of `/apis`.
#[derive(Default)]
struct Half {
    etag: Option<HeaderValue>,
    digest: u64,
    is_aggregated: bool,
    catalog: Option<Arc<Catalog>>,
}

impl Survey {
    /// Unless it is `thorough`, this costs one conditional request while nothing changes.
    pub async fn catalog(&mut self, link: &Link, thorough: bool) -> Result<Arc<Catalog>, Fault> {
        let united = self.united.take();
        let mut changed = self.named.update(link, "/apis", thorough).await?;
        if thorough || united.is_none() {
            changed |= self.core.update(link, "/api", thorough).await?;
        }
        let halves = || [&self.core, &self.named].into_iter().filter_map(|half| half.catalog.as_ref());
        let catalog = united.filter(|_| !changed).unwrap_or_else(|| {
            let groups = halves().flat_map(|half| &half.groups).map(|group| Group::clone(group));
            Catalog::shared(groups.collect(), halves().flat_map(|half| half.orphans.clone()).collect())
        });
        if catalog.groups.is_empty() {
            return Err(Fault::new("DiscoveryFailed", "its discovery lists no resource"));
        }
        Ok(self.united.insert(catalog).clone())
    }
}

impl Half {
    /// Returns whether anything may have changed.
    async fn update(&mut self, link: &Link, path: &str, thorough: bool) -> Result<bool, Fault> {
        let mut request = get(path, ACCEPT_ANY_FORM);
        if let Some(etag) = self.etag.clone().filter(|_| self.is_aggregated) {
            request.headers_mut().insert(header::IF_NONE_MATCH, etag);
        }
        let answer = ask(link, request).await?;
        let failed = |cause: &str| Fault::new("DiscoveryFailed", format!("its discovery at {path} failed: {cause}"));
        match answer.code {
            StatusCode::OK => {}
            StatusCode::NOT_MODIFIED if self.is_aggregated => return Ok(false),
            // A server that sheds load is alive, and what it served a moment ago it still serves.
            StatusCode::TOO_MANY_REQUESTS if self.catalog.is_some() => return Ok(false),
            code => return Err(failed(&Status::from_reply(code, &answer.body).message)),
        }
        let mut hasher = DefaultHasher::new();
        answer.body.hash(&mut hasher);
        let digest = hasher.finish();
        // A legacy root stays the same when a group that it lists gains a resource or loses its backend.
        if self.catalog.is_some() && digest == self.digest && (self.is_aggregated || !thorough) {
            return Ok(false);
        }
        let (found, is_aggregated) = match parse::root(&answer.body) {
            Some(Root::Aggregated(found)) => (found, true),
            Some(Root::Legacy(groups)) => (walk(link, groups).await, false),
            None => return Err(failed("the answer is not a Kubernetes discovery document")),
        };
        let catalog = Some(Catalog::shared(found.groups, found.orphans));
        *self = Self { etag: answer.etag, digest, is_aggregated, catalog };
        Ok(true)
    }
}

async fn walk(link: &Link, groups: Vec<(String, Vec<String>)>) -> Found {
    let mut questions = Vec::new();
    for (group, versions) in &groups {
        questions.extend(versions.iter().map(|version| async move {
            let answer = ask(link, get(&group_version_path(group, version), "application/json")).await;
            let body = answer.ok().filter(|answer| answer.code == StatusCode::OK).map(|answer| answer.body);
            (group, version, parse::legacy_resources(&body.unwrap_or_default()))
        }));
    }
    let mut answers = futures::stream::iter(questions).buffered(GROUPS_AT_ONCE);
    let mut found = Found::default();
    while let Some((group, version, resources)) = answers.next().await {
        found.add(group, version.clone(), resources);
    }
    found
}
