//! What the fleet view says of itself: discovery, OpenAPI, version and health.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use http::header;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::View;
use super::page::STALL_FACTOR;
use crate::api::accept::JSON;
use crate::api::discovery::documents::{self, Document};
use crate::api::discovery::union::unite;
use crate::api::discovery::{openapi, own};
use crate::api::names::is_own_group;
use crate::api::path::group_version_path;
use crate::api::reply::{self, Compressible, Reply};
use crate::api::request_info::Call;
use crate::api::status::Status;
use crate::client::RequestClass;
use crate::members::{Member, distinct_catalogs};

const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const PROTOBUF_V2: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
/// Each kind of member is asked, up to this many.
const MAX_ASKED: usize = 16;

type Parts = BTreeMap<String, Box<RawValue>>;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Specification {
    openapi: String,
    info: Parts,
    paths: Parts,
    components: BTreeMap<String, Parts>,
}

pub async fn serve(view: &View, call: &Call) -> Reply {
    call.require_read("the fleet view")?;
    if let Some(document) = Document::at(&call.path) {
        return documents::serve(&unite(&view.catalogs()), document, &call.headers);
    }
    let document = match *call.path.segments().as_slice() {
        ["version"] => return Ok(version(view)),
        ["healthz" | "livez" | "readyz"] => return Ok(reply::bytes("text/plain", "ok")),
        ["openapi", "v2"] => return Box::pin(v2(view, call)).await,
        ["openapi", "v3"] => v3_index(view).await,
        ["openapi", "v3", "api", version] => v3(view, "", version).await?,
        ["openapi", "v3", "apis", group, version] if !is_own_group(group) => v3(view, group, version).await?,
        _ => return Err(Status::no_such_path()),
    };
    let mut response = documents::tagged(JSON, document, &call.headers);
    response.extensions_mut().insert(Compressible);
    Ok(response)
}

/// The oldest member's, so that clients count only on what all members can do.
fn version(view: &View) -> http::Response<axum::body::Body> {
    let known = view.members.iter().filter(|member| member.health().version.is_some());
    let link = known.min_by_key(|member| release(member)).map(|member| &member.link).or(view.fleets.hub.as_ref());
    reply::json(&link.and_then(|link| link.health().version.clone()).unwrap_or_else(|| Arc::new(own::version())))
}

fn release(member: &Member) -> Vec<u32> {
    member
        .health()
        .git_version()
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok())
        .take(3)
        .collect()
}

/// One ready member for each different catalog, the newest first.
fn spokesmen(view: &View) -> Vec<&Arc<Member>> {
    let mut ready: Vec<&Arc<Member>> = view.members.iter().filter(|member| member.health().ready).collect();
    ready.sort_by_cached_key(|member| std::cmp::Reverse(release(member)));
    let mut seen = HashSet::new();
    ready.retain(|member| seen.insert(member.health().catalog.as_ref().map(|catalog| Arc::as_ptr(catalog).addr())));
    ready
}

async fn fetch(view: &View, member: &Member, path: &str, accept: &str) -> Result<Vec<u8>, Status> {
    let patience = view.fleets.patience;
    let read = async {
        member
            .read(&view.pass.caller, path, accept, RequestClass::Regular, patience)
            .await?
            .whole(MAX_DOCUMENT_BYTES, patience * STALL_FACTOR)
            .await
    };
    read.await.map_err(|status| status.within(format!("cluster {}", member.name())))
}

/// The newest member's: this form is one document, usually in protobuf, which cannot be united cheaply.
async fn v2(view: &View, call: &Call) -> Reply {
    let accept = call.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (asked, answered) =
        if accept.contains("protobuf") { (PROTOBUF_V2, "application/octet-stream") } else { (JSON, JSON) };
    let member = spokesmen(view).into_iter().next().ok_or_else(nobody)?;
    let mut response = reply::bytes(answered, fetch(view, member, "/openapi/v2", asked).await?);
    response.extensions_mut().insert(Compressible);
    Ok(response)
}

async fn v3_index(view: &View) -> String {
    let indexes =
        join_all(spokesmen(view).into_iter().take(MAX_ASKED).map(|member| fetch(view, member, "/openapi/v3", JSON)))
            .await;
    let indexes = indexes.iter().flatten().filter_map(|index| serde_json::from_slice::<Specification>(index).ok());
    let described: BTreeSet<String> = indexes.flat_map(|index| index.paths.into_keys()).collect();
    let catalog = unite(&distinct_catalogs(&view.members));
    let versions = catalog
        .groups
        .iter()
        .flat_map(|group| group.versions.iter().map(|version| group_version_path(&group.name, &version.name)));
    openapi::index(versions.map(|path| path.trim_start_matches('/').to_owned()).filter(|path| described.contains(path)))
        .to_string()
}

/// The newest member's, completed by those that have other types in the group version.
async fn v3(view: &View, group: &str, version: &str) -> Result<String, Status> {
    let mut covered = HashSet::new();
    let mut members = spokesmen(view);
    members.retain(|member| {
        let (health, before) = (member.health(), covered.len());
        let served = health.catalog.as_ref().and_then(|catalog| catalog.version(group, version));
        covered.extend(served.iter().flat_map(|served| &served.resources).map(|resource| resource.resource.clone()));
        covered.len() > before
    });
    let path = format!("/openapi/v3{}", group_version_path(group, version));
    let mut united = Err(Status::no_such_path());
    for answer in join_all(members.iter().take(MAX_ASKED).map(|member| fetch(view, member, &path, JSON))).await {
        let part = answer.and_then(|bytes| {
            serde_json::from_slice(&bytes).map_err(|_| Status::bad_gateway("a member's OpenAPI is malformed"))
        });
        match (&mut united, part) {
            (Err(_), part) => united = part,
            (Ok(united), Ok(part)) => Specification::complete(united, part),
            (Ok(_), Err(_)) => {}
        }
    }
    serde_json::to_string(&united?).map_err(|error| Status::bad_gateway(error.to_string()))
}

impl Specification {
    fn complete(&mut self, mut other: Self) {
        other.paths.append(&mut self.paths);
        self.paths = other.paths;
        for (section, mut parts) in other.components {
            parts.append(&mut self.components.remove(&section).unwrap_or_default());
            self.components.insert(section, parts);
        }
    }
}

fn nobody() -> Status {
    Status::unavailable("no cluster of this fleet is ready")
}
