//! Fetches a server's discovery, as cheaply as the server allows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures::StreamExt;
use http::{HeaderValue, Request, StatusCode, header};
use serde_json::Value;

use super::client::MemberClient;
use super::health::NotReady;
use super::reader::MAX_OBJECT_BYTES;
use super::response_body::ResponseBody;
use crate::api::discovery::catalog::{Catalog, Group};
use crate::api::discovery::parse::{self, ACCEPT_ANY_FORM, Discovered, Root};
use crate::api::path::group_version_path;
use crate::api::status::Status;
use crate::client::RequestClass;

const TIMEOUT: Duration = Duration::from_secs(5);
const GROUPS_AT_ONCE: usize = 16;
/// Each costs a request to a server without aggregated discovery.
const MAX_LEGACY_GROUP_VERSIONS: usize = 10_000;
/// A parsed entry takes some hundred bytes, however short its JSON is. A custom resource has about four.
const MAX_ENTRIES: usize = 200_000;
/// A larger document takes too long for a thread that serves requests. The usual ones stay on it, since a start would
/// otherwise hold a thread and a document for each member at once.
const MAX_BYTES_PARSED_INLINE: usize = 256 << 10;
const PRIORITY_LEVEL_HEADER: &str = "x-kubernetes-pf-prioritylevel-uid";

pub(super) struct ProbeResponse {
    pub code: StatusCode,
    etag: Option<HeaderValue>,
    /// The uid of the PriorityLevelConfiguration that served the request.
    pub priority_level: Option<String>,
    pub body: Vec<u8>,
}

impl ProbeResponse {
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

pub(super) async fn fetch(client: &MemberClient, request: Request<Body>) -> Result<ProbeResponse, NotReady> {
    let response = tokio::time::timeout(TIMEOUT, client.send_as_kubefan(request, Some(RequestClass::Regular))).await;
    let response = response.map_err(|_| NotReady::timed_out(TIMEOUT))??;
    let code = response.status();
    let etag = response.headers().get(header::ETAG).cloned();
    if code == StatusCode::UNAUTHORIZED {
        return Err(NotReady::new("Unauthorized", "unauthorized: its credential is wrong, expired or revoked"));
    }

    let priority_level = response.headers().get(PRIORITY_LEVEL_HEADER).and_then(|uid| uid.to_str().ok());
    let priority_level = priority_level.filter(|uid| !uid.is_empty()).map(str::to_owned);
    let body = ResponseBody::new(response).read_to_end(MAX_OBJECT_BYTES, TIMEOUT).await;
    let body = body.map_err(|error| NotReady::new("BadAnswer", error.message))?;
    Ok(ProbeResponse { code, etag, priority_level, body })
}

#[derive(Default)]
pub(super) struct DiscoveryFetcher {
    core: RootCache,
    named: RootCache,
    united: Option<Arc<Catalog>>,
}

/// What is known of `/api` or of `/apis`.
#[derive(Default)]
struct RootCache {
    etag: Option<HeaderValue>,
    digest: u64,
    is_aggregated: bool,
    catalog: Option<Arc<Catalog>>,
}

impl DiscoveryFetcher {
    /// Unless `is_full`, this costs one conditional request while nothing changes.
    pub async fn catalog(&mut self, client: &MemberClient, is_full: bool) -> Result<Arc<Catalog>, NotReady> {
        let united = self.united.take();
        let mut changed = self.named.update(client, "/apis", is_full).await?;
        if is_full || united.is_none() {
            changed |= self.core.update(client, "/api", is_full).await?;
        }

        let roots = || [&self.core, &self.named].into_iter().filter_map(|root| root.catalog.as_ref());
        let catalog = united.filter(|_| !changed).unwrap_or_else(|| {
            let groups = roots().flat_map(|root| &root.groups).map(|group| Group::clone(group));
            Catalog::interned(groups.collect(), roots().flat_map(|root| root.orphans.clone()).collect())
        });
        if catalog.groups.is_empty() {
            return Err(NotReady::new("DiscoveryFailed", "its discovery lists no resource"));
        }
        Ok(self.united.insert(catalog).clone())
    }
}

impl RootCache {
    /// Returns whether anything may have changed.
    async fn update(&mut self, client: &MemberClient, path: &str, is_full: bool) -> Result<bool, NotReady> {
        let mut request = get(path, ACCEPT_ANY_FORM);
        if let Some(etag) = self.etag.clone().filter(|_| self.is_aggregated) {
            request.headers_mut().insert(header::IF_NONE_MATCH, etag);
        }

        let response = fetch(client, request).await?;
        let failed = |cause: &str| NotReady::new("DiscoveryFailed", format!("its discovery at {path} failed: {cause}"));
        match response.code {
            StatusCode::OK => {}
            StatusCode::NOT_MODIFIED if self.is_aggregated => return Ok(false),
            // A server that sheds load is alive, and its last catalog is still the best known.
            StatusCode::TOO_MANY_REQUESTS if self.catalog.is_some() => return Ok(false),
            code => return Err(failed(&Status::from_response(code, &response.body).message)),
        }

        let mut hasher = DefaultHasher::new();
        response.body.hash(&mut hasher);
        let digest = hasher.finish();
        // A legacy root stays the same when a group that it lists gains a resource or loses its backend.
        if self.catalog.is_some() && digest == self.digest && (self.is_aggregated || !is_full) {
            return Ok(false);
        }

        let mut size = Size::default();
        size.add(&response.body).map_err(|cause| failed(&cause))?;
        let root = match response.body.len() <= MAX_BYTES_PARSED_INLINE {
            true => parse::root(&response.body),
            false => tokio::task::spawn_blocking(move || parse::root(&response.body)).await.ok().flatten(),
        };

        let (discovered, is_aggregated) = match root {
            Some(Root::Aggregated(discovered)) => (discovered, true),
            Some(Root::Legacy(groups)) => {
                (fetch_legacy(client, groups, size).await.map_err(|cause| failed(&cause))?, false)
            }
            None => return Err(failed("the answer is not a Kubernetes discovery document")),
        };
        *self = Self { etag: response.etag, digest, is_aggregated, catalog: Some(discovered.into_catalog()) };
        Ok(true)
    }
}

/// Of a root document and those that it leads to.
#[derive(Default)]
struct Size {
    bytes: usize,
    entries: usize,
}

impl Size {
    fn add(&mut self, document: &[u8]) -> Result<(), String> {
        self.bytes += document.len();
        self.entries += memchr::memchr_iter(b'{', document).count();
        if self.bytes > MAX_OBJECT_BYTES || self.entries > MAX_ENTRIES {
            return Err(format!("it has more than {} MiB or {MAX_ENTRIES} JSON objects", MAX_OBJECT_BYTES >> 20));
        }
        Ok(())
    }
}

async fn fetch_legacy(
    client: &MemberClient,
    groups: Vec<(String, Vec<String>)>,
    mut size: Size,
) -> Result<Discovered, String> {
    if groups.iter().map(|(_, versions)| versions.len()).sum::<usize>() > MAX_LEGACY_GROUP_VERSIONS {
        return Err(format!("it lists more than {MAX_LEGACY_GROUP_VERSIONS} group versions"));
    }
    let mut requests = Vec::new();
    for (group, versions) in &groups {
        requests.extend(versions.iter().map(|version| async move {
            (group, version, Box::pin(fetch_resources(client, group, version)).await.unwrap_or_default())
        }));
    }

    let mut responses = futures::stream::iter(requests).buffered(GROUPS_AT_ONCE);
    let mut discovered = Discovered::default();
    while let Some((group, version, body)) = responses.next().await {
        size.add(&body)?;
        discovered.add(group, version.clone(), parse::legacy_resources(&body));
    }
    Ok(discovered)
}

async fn fetch_resources(client: &MemberClient, group: &str, version: &str) -> Option<Vec<u8>> {
    let path = parse::is_group_version(group, version).then(|| group_version_path(group, version))?;
    let response = fetch(client, get(&path, "application/json")).await.ok()?;
    (response.code == StatusCode::OK).then_some(response.body)
}
