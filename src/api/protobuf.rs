//! The few request bodies that kubefan must read, which client-go may send as protobuf.

use std::collections::BTreeMap;

use prost::encoding::{DecodeContext, decode_key, decode_varint, skip_field};
use prost::{DecodeError, Message};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";
/// Every built-in type has its metadata in this field.
const METADATA_TAG: u32 = 1;
/// Those that `ObjectMeta` declares.
const OBJECT_META_TAGS: [u32; 7] = [1, 3, 5, 6, 11, 12, 13];
/// Those of its maps and lists.
const ENTRY_TAGS: [u32; 3] = [11, 12, 13];

/// Kubernetes wraps each protobuf object in `runtime.Unknown`.
#[derive(Message)]
struct Unknown {
    #[prost(message, optional, tag = "1")]
    type_meta: Option<TypeMeta>,
    #[prost(bytes = "vec", tag = "2")]
    raw: Vec<u8>,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = "1")]
    api_version: String,
    #[prost(string, tag = "2")]
    kind: String,
}

/// The fields that the fleet view may have changed, and those that a member reads of a Scale or an Eviction.
#[derive(Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectMeta {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "3")]
    namespace: String,
    #[prost(string, tag = "5")]
    uid: String,
    #[prost(string, tag = "6")]
    resource_version: String,
    #[prost(btree_map = "string, string", tag = "11")]
    labels: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = "12")]
    annotations: BTreeMap<String, String>,
    #[prost(message, repeated, tag = "13")]
    owner_references: Vec<OwnerReference>,
}

#[derive(Message, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OwnerReference {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(string, tag = "3")]
    name: String,
    #[prost(string, tag = "4")]
    uid: String,
    #[prost(string, tag = "5")]
    api_version: String,
    #[prost(bool, optional, tag = "6")]
    controller: Option<bool>,
    #[prost(bool, optional, tag = "7")]
    block_owner_deletion: Option<bool>,
}

/// An object of any built-in type, of which only the metadata can be read and changed. All other fields keep their
/// bytes, so none is lost that is newer than kubefan.
pub struct OpaqueObject {
    type_meta: Option<TypeMeta>,
    /// An object with the one key `metadata`.
    pub json: Value,
    other_metadata: Vec<u8>,
    other_fields: Vec<u8>,
}

#[derive(Message, Serialize)]
struct Scale {
    #[prost(message, optional, tag = "1")]
    metadata: Option<ObjectMeta>,
    #[prost(message, optional, tag = "2")]
    spec: Option<ScaleSpec>,
}

#[derive(Message, Serialize)]
struct ScaleSpec {
    #[prost(int32, tag = "1")]
    replicas: i32,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Eviction {
    #[prost(message, optional, tag = "1")]
    metadata: Option<ObjectMeta>,
    #[prost(message, optional, tag = "2")]
    delete_options: Option<DeleteOptions>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct DeleteOptions {
    #[prost(int64, optional, tag = "1")]
    grace_period_seconds: Option<i64>,
    #[prost(message, optional, tag = "2")]
    preconditions: Option<Preconditions>,
    #[prost(bool, optional, tag = "3")]
    orphan_dependents: Option<bool>,
    #[prost(string, optional, tag = "4")]
    propagation_policy: Option<String>,
    #[prost(string, repeated, tag = "5")]
    dry_run: Vec<String>,
    /// Members before 1.32 do not know the field.
    #[prost(bool, optional, tag = "6")]
    #[serde(skip_serializing_if = "Option::is_none")]
    ignore_store_read_error_with_cluster_breaking_potential: Option<bool>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Preconditions {
    #[prost(string, optional, tag = "1")]
    uid: Option<String>,
    #[prost(string, optional, tag = "2")]
    resource_version: Option<String>,
}

pub fn decode<T: Message + Default>(body: &[u8]) -> Result<T, String> {
    unwrap(body)?.read()
}

/// A Scale, an Eviction or DeleteOptions.
pub fn to_json(body: &[u8]) -> Result<Value, String> {
    let mut unknown = unwrap(body)?;
    let TypeMeta { api_version, kind } = unknown.type_meta.take().unwrap_or_default();
    let mut object = match kind.as_str() {
        "Scale" => json!(unknown.read::<Scale>()?),
        "Eviction" => json!(unknown.read::<Eviction>()?),
        "DeleteOptions" => json!(unknown.read::<DeleteOptions>()?),
        _ => return Err(format!("it holds a {kind:?}, not a Scale, an Eviction or DeleteOptions")),
    };
    object["apiVersion"] = json!(api_version);
    object["kind"] = json!(kind);
    Ok(object)
}

/// Counts the labels, annotations and owners in a body, each of which takes far more memory once decoded.
pub fn count_entries(body: &[u8]) -> usize {
    let metadata = unwrap(body).ok().and_then(|unknown| encoded_metadata(&unknown.raw).ok()).unwrap_or_default();
    fields(&metadata).flatten().filter(|field| ENTRY_TAGS.contains(&field.tag)).count()
}

impl OpaqueObject {
    pub fn decode(body: &[u8]) -> Result<Self, String> {
        let unknown = unwrap(body)?;
        let metadata = encoded_metadata(&unknown.raw).map_err(|error| error.to_string())?;
        let known = ObjectMeta::decode(&*metadata).map_err(|error| error.to_string())?;
        Ok(Self {
            json: json!({"metadata": known}),
            other_metadata: without_fields(&metadata, &OBJECT_META_TAGS).map_err(|error| error.to_string())?,
            other_fields: without_fields(&unknown.raw, &[METADATA_TAG]).map_err(|error| error.to_string())?,
            type_meta: unknown.type_meta,
        })
    }

    /// The fields of a message may come in any order, so the parts are only joined.
    pub fn encode(self) -> Result<Vec<u8>, String> {
        let known = ObjectMeta::deserialize(&self.json["metadata"]).map_err(|error| error.to_string())?;
        let metadata = [known.encode_to_vec(), self.other_metadata].concat();
        let mut raw = self.other_fields;
        prost::encoding::bytes::encode(METADATA_TAG, &metadata, &mut raw);
        Ok([MAGIC, &Unknown { type_meta: self.type_meta, raw }.encode_to_vec()].concat())
    }
}

/// A message that is repeated means the same as its parts joined.
fn encoded_metadata(object: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut metadata = Vec::new();
    for field in fields(object) {
        let EncodedField { tag, mut bytes } = field?;
        if tag == METADATA_TAG {
            decode_key(&mut bytes)?;
            decode_varint(&mut bytes)?;
            metadata.extend_from_slice(bytes);
        }
    }
    Ok(metadata)
}

fn without_fields(message: &[u8], tags: &[u32]) -> Result<Vec<u8>, DecodeError> {
    let mut kept = Vec::new();
    for field in fields(message) {
        let EncodedField { tag, bytes } = field?;
        if !tags.contains(&tag) {
            kept.extend_from_slice(bytes);
        }
    }
    Ok(kept)
}

struct EncodedField<'a> {
    tag: u32,
    /// The key and the value.
    bytes: &'a [u8],
}

/// An error is the last item.
fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<EncodedField<'_>, DecodeError>> {
    std::iter::from_fn(move || {
        let whole = Some(std::mem::take(&mut message)).filter(|whole| !whole.is_empty())?;
        let mut rest = whole;
        Some(decode_key(&mut rest).and_then(|(tag, wire_type)| {
            skip_field(wire_type, tag, &mut rest, DecodeContext::default())?;
            message = rest;
            Ok(EncodedField { tag, bytes: &whole[..whole.len() - rest.len()] })
        }))
    })
}

fn unwrap(body: &[u8]) -> Result<Unknown, String> {
    Unknown::decode(body.strip_prefix(MAGIC).ok_or("it lacks the prefix k8s")?).map_err(|error| error.to_string())
}

impl Unknown {
    fn read<T: Message + Default>(&self) -> Result<T, String> {
        T::decode(&*self.raw).map_err(|error| error.to_string())
    }
}
