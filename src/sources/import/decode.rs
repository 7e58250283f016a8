//! Decodes another system's objects one by one, so that one that cannot be decoded does not fail the whole list.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::core::DynamicResourceScope;
use kube::runtime::watcher::Event;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

/// Unlike kube's `DeserializeGuard`, it also takes an object that is nested past the JSON parser's limit.
#[derive(Clone, Debug)]
pub(super) struct Guarded(DynamicObject);

/// Why `object` has nothing but its metadata.
pub(super) fn decoding_error(object: &DynamicObject) -> Option<&str> {
    // The data of a decoded object is always a map.
    object.data.as_str()
}

pub(super) fn unguard(event: Event<Guarded>) -> Event<DynamicObject> {
    match event {
        Event::Apply(object) => Event::Apply(object.0),
        Event::Delete(object) => Event::Delete(object.0),
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(object.0),
        Event::InitDone => Event::InitDone,
    }
}

#[derive(Deserialize)]
struct OnlyMetadata {
    metadata: FlatMetadata,
}

/// Without `managedFields`, which nest as deeply as the object.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FlatMetadata {
    name: Option<String>,
    namespace: Option<String>,
    resource_version: Option<String>,
    creation_timestamp: Option<Time>,
    labels: Option<BTreeMap<String, String>>,
}

impl<'de> Deserialize<'de> for Guarded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let object = serde_json::from_str(json.get()).or_else(|error| {
            let FlatMetadata { name, namespace, resource_version, creation_timestamp, labels } =
                serde_json::from_str::<OnlyMetadata>(json.get())?.metadata;
            let metadata =
                ObjectMeta { name, namespace, resource_version, creation_timestamp, labels, ..ObjectMeta::default() };
            Ok::<_, serde_json::Error>(DynamicObject { types: None, metadata, data: Value::String(error.to_string()) })
        });
        object.map(Self).map_err(de::Error::custom)
    }
}

impl Resource for Guarded {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.metadata
    }
}
