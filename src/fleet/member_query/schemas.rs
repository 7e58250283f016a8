//! The members' schemas, kept for a while so that checking a key seldom costs a request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;
use serde::Deserialize;
use tokio::sync::Semaphore;

use crate::api::accept::JSON;
use crate::api::path::{ResourcePath, group_version_path};
use crate::client::RequestClass;
use crate::members::reader::{ReadRequest, STALL_FACTOR};
use crate::members::{Member, MemberError};
use crate::query::schema::Document;

const MAX_INDEX_BYTES: usize = 4 << 20;
const MAX_DOCUMENT_BYTES: usize = 32 << 20;
/// In bytes of JSON. What is kept of a document takes about a quarter of that.
const CAPACITY: u64 = 64 << 20;
const LIFETIME: Duration = Duration::from_secs(600);

pub struct SchemaCache {
    /// By the path of the group version, and the URL that a member's index gives for it, which holds a hash.
    documents: Cache<(String, String), (Arc<Document>, u32)>,
    /// A whole document is in memory while it is read.
    reading: Semaphore,
}

#[derive(Deserialize)]
struct Index {
    paths: HashMap<String, Link>,
}

#[derive(Deserialize)]
struct Link {
    #[serde(rename = "serverRelativeURL")]
    url: String,
}

impl Default for SchemaCache {
    fn default() -> Self {
        let documents = Cache::builder().max_capacity(CAPACITY).weigher(|_, (_, bytes): &(_, u32)| *bytes);
        Self { documents: documents.time_to_live(LIFETIME).build(), reading: Semaphore::new(2) }
    }
}

impl SchemaCache {
    /// Those that some member has lately had for the path's group version.
    pub(super) fn known(&self, of: &ResourcePath) -> Vec<Arc<Document>> {
        let path = group_version_path(&of.group, &of.version);
        self.documents.iter().filter(|(key, _)| key.0 == path).map(|(_, (document, _))| document).collect()
    }

    /// The one that this member has now.
    pub(super) async fn of_member(&self, member: &Member, read: &ReadRequest) -> Result<Arc<Document>, MemberError> {
        let fetch = async |target: &str, limit| {
            let body = member.client.get(&read.user, target, JSON, RequestClass::Regular, read.timeout).await?;
            body.read_to_end(limit, read.timeout * STALL_FACTOR).await
        };

        let malformed = || MemberError::bad_response("its OpenAPI is malformed");
        let path = group_version_path(&read.path.group, &read.path.version);
        let index = fetch("/openapi/v3", MAX_INDEX_BYTES).await?;
        let link = serde_json::from_slice::<Index>(&index).map_err(|_| malformed())?.paths.remove(&path[1..]);
        let url = link.ok_or_else(|| MemberError::bad_response(format!("its OpenAPI lacks {path}")))?.url;
        drop(index);
        let load = async {
            let _permit = self.reading.acquire().await;
            let json = fetch(&format!("/openapi/v3{path}"), MAX_DOCUMENT_BYTES).await?;
            let _memory = read.memory.charge(json.len());
            let parse = move || Some((Arc::new(serde_json::from_slice(&json).ok()?), json.len() as u32));
            tokio::task::spawn_blocking(parse).await.ok().flatten().ok_or_else(malformed)
        };
        let loaded = self.documents.try_get_with((path.clone(), url), load).await;
        loaded.map(|(document, _)| document).map_err(Arc::unwrap_or_clone)
    }
}
