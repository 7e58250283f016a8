//! A write or a tunnel: which member it is for, and its body and response between the fleet's form and the member's.

use std::sync::Arc;

use serde_json::{Value, json};

use super::error::FleetError;
use super::get::{holders, rewrite};
use super::missing::MissingMembers;
use super::request::FleetRequest;
use super::splice::Undo;
use crate::api::accept::{Form, JSON};
use crate::api::error::RequestError;
use crate::api::json_parts::field;
use crate::api::names::member_context;
use crate::api::path::ResourcePath;
use crate::api::protobuf::{self, OpaqueObject, PROTOBUF};
use crate::api::request_info::RequestInfo;
use crate::members::Member;
use crate::members::reader::Freshness;

const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCHES: [&str; 2] = ["application/merge-patch+json", "application/strategic-merge-patch+json"];
/// What a parsed body takes for each object, and for each other value.
const MAP_BYTES: usize = 700;
const VALUE_BYTES: usize = 128;

pub struct FleetWrite(pub FleetRequest);

/// Owns what it needs, so that it can run on another thread.
pub struct BodyEditor {
    undo: Undo,
    media_type: String,
    is_whole_object: bool,
    edits_only_metadata: bool,
}

pub struct MemberBody {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl FleetWrite {
    /// The path without its `@CLUSTER` suffixes.
    pub fn member_path(&self) -> &ResourcePath {
        self.0.member_path()
    }

    /// The member that the name or the namespace names, if either is qualified.
    pub fn named_member(&self) -> Result<Option<&Arc<Member>>, FleetError> {
        match (self.0.route.names_one_member, self.0.route.targets.first()) {
            (true, None) => Err(RequestError::malformed("the name and the namespace are of different clusters").into()),
            (is_named, target) => Ok(target.filter(|_| is_named).map(|target| &target.member)),
        }
    }

    /// The members that have the object, as far as the caller may know. Fails if certainly none has.
    pub async fn holders(&self) -> Result<Vec<Arc<Member>>, FleetError> {
        let _reservation = self.0.reserve_for_get().await?;
        holders(&self.0, &mut MissingMembers::default()).await
    }

    /// The object as the member has it now. `None` if the caller cannot read it, which is no reason to refuse a write.
    pub async fn stored_object(&self, member: &Member) -> Result<Option<Vec<u8>>, FleetError> {
        let _reservation = self.0.reserve_for_get().await?;
        let mut read = self.0.read.with_form(Form::Object);
        read.inner.freshness = Freshness { is_live: true, is_by_name: true, ..Freshness::default() };
        Ok(async { member.reader.get(&read).await?.await }.await.ok())
    }

    pub fn body_editor(&self, member: &Member, info: &RequestInfo) -> BodyEditor {
        let FleetRequest { read, route, .. } = &self.0;
        let options = read.rewrite_options(route, false);
        let undo = Undo {
            cluster: member.name().to_owned(),
            member_id: member.id,
            name: route.name.clone().unwrap_or_default(),
            rule: options.rule_to_undo(),
            stored: Value::Null,
        };

        BodyEditor {
            undo,
            media_type: info.media_type().to_owned(),
            is_whole_object: info.verb() == "update" && route.path.subresource.as_deref() != Some("scale"),
            edits_only_metadata: options.edits_only_metadata(),
        }
    }

    /// The member's response, an object or a `Status`, as the fleet view shows it.
    pub fn rewrite_response(&self, cluster: &str, json: &[u8]) -> Result<Vec<u8>, FleetError> {
        let is_status = field(json, "kind") == Some(br#""Status""#);
        let Some(mut status @ Value::Object(_)) = is_status.then(|| serde_json::from_slice(json).ok()).flatten() else {
            return rewrite(&self.0, cluster, json);
        };
        if let Some(Value::String(message)) = status.get_mut("message") {
            *message = format!("cluster {cluster}: {message}");
        }
        if let Some(name) = status.pointer_mut("/details/name").filter(|name| **name == json!(self.0.route.name)) {
            *name = json!(self.0.path.name);
        }
        Ok(format!("{status}\n").into_bytes())
    }
}

impl BodyEditor {
    /// Whether `for_member` does better with the stored object: the body holds, or points into, more than the caller changed.
    pub fn uses_stored_object(&self) -> bool {
        self.is_whole_object || self.media_type == JSON_PATCH
    }

    /// The most that `for_member` allocates.
    pub fn memory_for(&self, body: &[u8], stored: &[u8]) -> usize {
        let for_body = match self.media_type.as_str() {
            PROTOBUF => 6 * body.len() + protobuf::count_entries(body) * 2 * MAP_BYTES,
            _ => memory_to_parse(body),
        };
        for_body + memory_to_parse(stored)
    }

    /// `stored` is empty if the object was not read. The body is always written anew, so that the member cannot read a
    /// repeated key differently.
    pub fn for_member(mut self, body: &[u8], stored: &[u8]) -> Result<MemberBody, RequestError> {
        self.undo.stored = serde_json::from_slice(stored).unwrap_or_default();
        let from_json = || serde_json::from_slice(body).map_err(|error| error.to_string());
        let (media_type, parsed) = match self.media_type.as_str() {
            PROTOBUF if self.is_whole_object => return self.protobuf_object(body),
            PROTOBUF => (JSON, protobuf::to_json(body)),
            "" => (JSON, from_json()),
            json if json == JSON || json == JSON_PATCH || MERGE_PATCHES.contains(&json) => (json, from_json()),
            other => {
                return Err(RequestError::UnsupportedMediaType(format!(
                    "the fleet view takes JSON, protobuf, and JSON, merge and strategic patches, not {other:?}"
                )));
            }
        };

        let mut parsed: Value = parsed.map_err(unreadable)?;
        let undo = if media_type == JSON_PATCH { Undo::json_patch } else { Undo::object };
        undo(&self.undo, &mut parsed).map_err(refused)?;
        Ok(MemberBody { media_type: media_type.to_owned(), bytes: parsed.to_string().into_bytes() })
    }

    /// client-go's typed clients send protobuf by default, as Headlamp does when it drains a node.
    fn protobuf_object(&self, body: &[u8]) -> Result<MemberBody, RequestError> {
        if !self.edits_only_metadata {
            return Err(RequestError::UnsupportedMediaType(format!(
                "the fleet view cannot find the references of this type in protobuf: send JSON, or use the context {}",
                member_context(&self.undo.cluster)
            )));
        }
        let mut object = OpaqueObject::decode(body).map_err(unreadable)?;
        self.undo.object(&mut object.json).map_err(refused)?;
        Ok(MemberBody { media_type: PROTOBUF.to_owned(), bytes: object.encode().map_err(unreadable)? })
    }
}

fn memory_to_parse(json: &[u8]) -> usize {
    let maps = memchr::memchr_iter(b'{', json).count();
    let values = memchr::memchr2_iter(b'[', b',', json).count();
    2 * json.len() + maps * MAP_BYTES + values * VALUE_BYTES
}

fn unreadable(cause: String) -> RequestError {
    RequestError::malformed(format!("the body cannot be read: {cause}"))
}

fn refused(cause: String) -> RequestError {
    RequestError::malformed(format!("this write is refused, since {cause}"))
}
