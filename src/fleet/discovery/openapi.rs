//! A fleet's OpenAPI, put together from its members'.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tracing::Instrument;

use super::union::catalog;
use super::version::release;
use crate::api::accept::JSON;
use crate::api::error::RequestError;
use crate::api::path::group_version_path;
use crate::client::RequestClass;
use crate::fleet::error::FleetError;
use crate::fleet::view::FleetView;
use crate::members::reader::STALL_FACTOR;
use crate::members::{Member, MemberError};

const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const PROTOBUF_V2: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
/// One member is asked for each different catalog, up to this many.
const MAX_ASKED: usize = 16;
/// kube-apiserver builds a document when it is first asked for, which takes seconds. kubectl waits 32 s.
const BUILD_FACTOR: u32 = 5;

type Parts = BTreeMap<String, Box<RawValue>>;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Specification {
    openapi: String,
    info: Parts,
    paths: Parts,
    components: BTreeMap<String, Parts>,
}

/// One ready member for each different catalog, the newest first.
fn representatives(view: &FleetView) -> Vec<&Arc<Member>> {
    let mut ready: Vec<&Arc<Member>> = view.members.iter().filter(|member| member.health().ready).collect();
    ready.sort_by_cached_key(|member| std::cmp::Reverse(release(member)));
    let mut seen = HashSet::new();
    ready.retain(|member| seen.insert(member.health().catalog.as_ref().map(|catalog| Arc::as_ptr(catalog).addr())));
    ready
}

async fn fetch(view: &FleetView, member: &Member, path: &str, accept: &str) -> Result<Vec<u8>, FleetError> {
    let timeout = view.context.member_timeout;
    let read = async {
        let user = view.authorizer.user();
        let body = member.client.get(user, path, accept, RequestClass::Regular, timeout * BUILD_FACTOR).await?;
        body.read_to_end(MAX_DOCUMENT_BYTES, timeout * STALL_FACTOR).await
    };
    read.instrument(member.span()).await.map_err(|error| FleetError::of_member(member.name(), error))
}

/// The newest member's: this form is one document, usually in protobuf, which cannot be united cheaply.
pub async fn openapi_v2(view: &FleetView, as_protobuf: bool) -> Result<Vec<u8>, FleetError> {
    view.check_any_is_ready()?;
    let member = representatives(view).into_iter().next().ok_or(FleetError::NoReadyMember)?;
    fetch(view, member, "/openapi/v2", if as_protobuf { PROTOBUF_V2 } else { JSON }).await
}

/// The group versions that have a v3 document, as in `apis/apps/v1`.
pub async fn openapi_v3_paths(view: &FleetView) -> Result<Vec<String>, FleetError> {
    view.check_any_is_ready()?;
    let mut indexes = join_all(
        representatives(view).into_iter().take(MAX_ASKED).map(|member| fetch(view, member, "/openapi/v3", JSON)),
    )
    .await;
    if indexes.iter().all(Result::is_err) {
        indexes.pop().transpose()?;
    }

    let indexes = indexes.iter().flatten().filter_map(|index| serde_json::from_slice::<Specification>(index).ok());
    let described: BTreeSet<String> = indexes.flat_map(|index| index.paths.into_keys()).collect();
    let catalog = catalog(view, None);
    let versions = catalog
        .groups
        .iter()
        .flat_map(|group| group.versions.iter().map(|version| group_version_path(&group.name, &version.name)));
    Ok(versions.map(|path| path.trim_start_matches('/').to_owned()).filter(|path| described.contains(path)).collect())
}

/// The newest member's, completed by those that have other types in the group version.
pub async fn openapi_v3(view: &FleetView, group: &str, version: &str) -> Result<String, FleetError> {
    view.check_any_is_ready()?;
    let mut covered = HashSet::new();
    let mut members = representatives(view);
    members.retain(|member| {
        let health = member.health();
        let before = covered.len();
        let served = health.catalog.as_ref().and_then(|catalog| catalog.version(group, version));
        covered.extend(served.iter().flat_map(|served| &served.resources).map(|resource| resource.resource.clone()));
        covered.len() > before
    });

    let path = format!("/openapi/v3{}", group_version_path(group, version));
    let mut united = Err(RequestError::NoSuchPath.into());
    for answer in join_all(members.iter().take(MAX_ASKED).map(|member| fetch(view, member, &path, JSON))).await {
        let part = answer.and_then(|bytes| {
            serde_json::from_slice(&bytes)
                .map_err(|_| FleetError::of_any_member(MemberError::bad_response("a member's OpenAPI is malformed")))
        });
        match (&mut united, part) {
            (Err(_), part) => united = part,
            (Ok(united), Ok(part)) => Specification::complete(united, part),
            (Ok(_), Err(_)) => {}
        }
    }
    serde_json::to_string(&united?)
        .map_err(|error| FleetError::of_any_member(MemberError::bad_response(error.to_string())))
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
