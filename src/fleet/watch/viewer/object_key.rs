//! What a viewer finds an object by, as one text: `NAMESPACE/NAME/UID`, as the member has them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::held_objects::HeldObjects;
use crate::api::accept::Form;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::fleet::splice::Rule;
use crate::members::MemberError;
use crate::query::QueryLimit;

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    namespace: String,
    name: String,
    uid: String,
}

pub fn key_of(object: &[u8]) -> Option<String> {
    let Metadata { namespace, name, uid } = serde_json::from_slice::<Object>(object).ok()?.metadata;
    Some(format!("{namespace}/{name}/{uid}"))
}

/// The least that an event needs to delete the object.
pub fn object_of(key: &str) -> Value {
    let parts = ["namespace", "name", "uid"].into_iter().zip(key.splitn(3, '/'));
    let metadata: Value = parts.filter(|(_, value)| !value.is_empty()).collect();
    json!({"metadata": metadata})
}

/// Learns the keys of the member's objects at a version, unless they are known.
pub async fn list_keys(
    held: &HeldObjects,
    read: &MemberRequest,
    target: &Target,
    version: &str,
) -> Result<(), MemberError> {
    let cluster = target.member.name();
    if held.keys().covers(cluster, version) {
        return Ok(());
    }

    let started = Instant::now();
    let read = Arc::new(read.with_form(Form::Metadata("v1")));
    let start = PageStart { version: version.to_owned(), ..PageStart::default() };
    let mut pager = Pager::open(read, target.clone(), start, PagerQueue::first_page(0, 1, None)).await?;
    while let Some(key) = pager.next(&Rule::NONE, |item| key_of(item.raw())).await? {
        let key = key.ok_or_else(|| MemberError::bad_response("it sent an object with no metadata"))?;
        held.keys().insert(cluster, key, false).map_err(QueryLimit::Memory)?;
    }
    held.keys().finish_list(cluster, version, started);
    Ok(())
}
