//! OpenAPI for kubefan's own groups. The hub merges it into its own, so it names nothing but our types.

use http::HeaderMap;
use serde_json::{Map, Value, json};

use super::documents::with_etag;
use crate::api::accept::{self, JSON};
use crate::api::discovery::catalog::{Catalog, Group, Resource};
use crate::api::error::RequestError;
use crate::api::names::{PROXY_GROUP, VERSION};
use crate::server::response::ServerResult;

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    V2,
    V3,
}

/// `path` is what follows `/openapi`.
pub fn serve(catalog: &Catalog, path: &[&str], headers: &HeaderMap) -> ServerResult {
    accept::discovery_version(headers)?;
    let info = json!({"title": "kubefan", "version": VERSION});
    let groups = || catalog.groups.iter().map(|group| &**group);
    let document = match *path {
        ["v2"] => {
            let (paths, definitions) = describe(groups(), Dialect::V2);
            json!({"swagger": "2.0", "info": info, "paths": paths, "definitions": definitions})
        }
        ["v3"] => index(groups().map(|group| format!("apis/{}/{VERSION}", group.name))),
        ["v3", "apis", group, VERSION] => {
            let (paths, schemas) =
                describe([catalog.group(group).ok_or(RequestError::NoSuchPath)?].into_iter(), Dialect::V3);
            json!({"openapi": "3.0.0", "info": info, "paths": paths, "components": {"schemas": schemas}})
        }
        _ => return Err(RequestError::NoSuchPath.into()),
    };
    Ok(with_etag(JSON, document.to_string(), headers))
}

/// The document at `/openapi/v3`.
pub fn index(paths: impl Iterator<Item = String>) -> Value {
    let entry = |path: String| (path.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{path}")}));
    json!({"paths": paths.map(entry).collect::<Map<_, _>>()})
}

fn describe<'a>(groups: impl Iterator<Item = &'a Group>, dialect: Dialect) -> (Map<String, Value>, Map<String, Value>) {
    let mut paths = Map::new();
    let mut schemas = Map::new();
    for resource in groups.flat_map(|group| &group.versions).flat_map(|version| &version.resources) {
        let kind = &resource.response_kind;
        let name = format!("{}.{VERSION}.{}", kind.group.rsplit('.').collect::<Vec<_>>().join("."), kind.kind);
        let (scope, parameters): (_, &[&str]) = if resource.is_namespaced() {
            ("/namespaces/{namespace}", &["namespace", "name"])
        } else {
            ("", &["name"])
        };

        let parameter = |name: &&str| match dialect {
            Dialect::V2 => json!({"name": name, "in": "path", "required": true, "type": "string"}),
            Dialect::V3 => json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
        };

        let answer = match dialect {
            Dialect::V2 => json!({"description": "OK", "schema": {"$ref": format!("#/definitions/{name}")}}),
            Dialect::V3 => {
                json!({"description": "OK", "content": {JSON: {"schema": {"$ref": format!("#/components/schemas/{name}")}}}})
            }
        };
        let read = json!({"responses": {"200": answer}, "x-kubernetes-action": "get", "x-kubernetes-group-version-kind": kind});
        let path = format!("/apis/{}/{VERSION}{scope}/{}/{{name}}", kind.group, resource.resource);
        paths.insert(path, json!({"parameters": parameters.iter().map(parameter).collect::<Value>(), "get": read}));
        schemas.insert(name, schema(resource));
    }
    (paths, schemas)
}

fn schema(resource: &Resource) -> Value {
    let kind = &resource.response_kind;
    let mut schema = match (kind.group.as_str(), kind.kind.as_str()) {
        (PROXY_GROUP, "Cluster") => cluster(),
        (PROXY_GROUP, _) => fleet(),
        _ => json!({
            "type": "object",
            "description": format!("A {} of a member cluster, named NAME@CLUSTER. For its fields, explain the type that it mirrors.", kind.kind),
            "x-kubernetes-preserve-unknown-fields": true,
        }),
    };
    schema["x-kubernetes-group-version-kind"] = json!([kind]);
    schema
}

fn cluster() -> Value {
    let spec = json!({
        "source": field("string", "Where its record comes from: joined, kubeconfig, or the name of an import."),
        "server": field("string", "The URL of its API server. Empty if it has an agent."),
        "agent": field("boolean", "Whether it is reached through an agent."),
        "access": field("string", "Who decides what callers see: viewer (the hub), impersonate or owner (the member)."),
        "withSecrets": field("boolean", "Whether a viewer member shows Secrets."),
    });

    let status = json!({
        "version": field("string", "Its last known version of Kubernetes."),
        "credentialExpiry": field("string", "When kubefan's token or certificate for it expires, if that is known."),
        "orphanedGroups": names("The group versions that it lists and does not serve. They are left out of discovery."),
        "agent": agent(),
        "cache": cache(),
        "conditions": conditions("Ready says whether it can be read, and why not. NameClash names records that are ignored."),
    });
    object("A member of the fleet. Its own API is at the subresource proxy.", spec, status)
}

fn agent() -> Value {
    json!({"type": "object", "description": "Its agents, if it is reached through any.", "properties": {
        "connected": field("integer", "How many have a tunnel to the replica that answered."),
        "hasConnected": field("boolean", "Whether any has ever connected."),
        "lastConnected": field("string", "When one last had a tunnel."),
        "version": field("string", "The version of kubefan that the last one runs."),
    }})
}

fn cache() -> Value {
    let states = "Loading, Current, LastKnown, NotServed, Forbidden, DoesNotFit, Unsupported or Failed.";
    json!({"type": "array", "description": "One entry for each type in --cache.", "items": {"type": "object", "properties": {
        "type": field("string", "The type, as --cache names it."),
        "state": field("string", states),
        "message": field("string", "Why it is not current."),
        "objects": field("integer", "How many objects are in memory."),
        "bytes": field("integer", "How much memory they take."),
        "lastSeen": field("string", "When they were last known to be current."),
    }}})
}

fn fleet() -> Value {
    let spec = json!({
        "selector": field("string", "The label selector that chooses its members."),
        "strict": field("boolean", "Whether an answer that would lack a member is refused. If unset, that depends on the client."),
        "lastKnown": field("string", "For how long the cached objects of a member that is down are shown, marked as old."),
    });
    let status = json!({
        "members": names("The names of its members."),
        "readyMembers": field("integer", "How many of them are ready."),
        "conditions": conditions("Ready says whether it can be read, and why not."),
    });
    object("A named set of members. They are read as one cluster at the subresource proxy.", spec, status)
}

fn object(description: &str, spec: Value, status: Value) -> Value {
    json!({"type": "object", "description": description, "properties": {
        "apiVersion": field("string", "The object's group and version."),
        "kind": field("string", "The object's type."),
        "metadata": {"type": "object", "description": "Its name and labels.", "x-kubernetes-preserve-unknown-fields": true},
        "spec": {"type": "object", "description": "What its record says.", "properties": spec},
        "status": {"type": "object", "description": "What this replica of kubefan has observed.", "properties": status},
    }})
}

fn conditions(description: &str) -> Value {
    json!({"type": "array", "description": description, "items": {"type": "object", "properties": {
        "type": field("string", "What the condition is about."),
        "status": field("string", "True, False or Unknown."),
        "reason": field("string", "The cause, in one word."),
        "message": field("string", "The cause, in full."),
        "lastTransitionTime": field("string", "When a Cluster's Ready last changed. Absent unless this replica saw that."),
    }}})
}

fn names(description: &str) -> Value {
    json!({"type": "array", "description": description, "items": {"type": "string"}})
}

fn field(kind: &str, description: &str) -> Value {
    json!({"type": kind, "description": description})
}
