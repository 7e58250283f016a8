//! Every field of every type that a member serves, from its OpenAPI v3.

use serde_json::Value;
use xtask::programs::Version;
use xtask::{Cluster, wait_for};

/// One field of one version of a type.
pub struct Field {
    pub group: String,
    pub version: String,
    /// `scale` for that subresource.
    pub resource: String,
    /// Its keys divided by spaces, with `[]` for the elements of a list.
    pub path: String,
    /// The short name of the schema that declares it.
    pub owner: String,
    pub key: String,
    /// The short name of its own schema, or else `string`, `map` or another JSON type.
    pub schema: String,
}

/// The fields, and the kinds of the types.
pub fn served_by(member: &Cluster, version: Version) -> (Vec<Field>, Vec<String>) {
    // In 1.24 the aggregator does not describe its own types.
    let last_group = if version == Version::V1_24 { "apiextensions" } else { "apiregistration" };
    let index = wait_for("the whole index of OpenAPI", || {
        let index = member.get("/openapi/v3").json();
        if index["paths"][format!("apis/{last_group}.k8s.io/v1")].is_object() { Ok(index) } else { Err(index) }
    });
    let mut fields = Vec::new();
    let mut kinds = Vec::new();
    for prefix in index["paths"].as_object().unwrap().keys() {
        let (group, version) = match prefix.split('/').collect::<Vec<_>>()[..] {
            ["api", version] => ("", version),
            ["apis", group, version] => (group, version),
            _ => continue,
        };
        let document = member.get(&format!("/openapi/v3/{prefix}")).ok();
        for (url, operations) in document["paths"].as_object().unwrap() {
            let resource = match url.rsplit('/').collect::<Vec<_>>()[..] {
                ["{name}", resource, ..] if operations["get"]["x-kubernetes-action"] == "get" => resource,
                ["scale", "{name}", ..] => "scale",
                _ => continue,
            };
            let group = if resource == "scale" { "autoscaling" } else { group };
            let root = &operations["get"]["responses"]["200"]["content"]["application/json"]["schema"];
            kinds.push(resolve(&document, root).0.to_owned());
            walk(&document, root, "", &mut |path, owner, key, schema| {
                let [group, version, resource, path, owner, key, schema] =
                    [group, version, resource, path, owner, key, schema].map(str::to_owned);
                fields.push(Field { group, version, resource, path, owner, key, schema });
            });
        }
    }
    (fields, kinds)
}

fn walk(document: &Value, schema: &Value, prefix: &str, found: &mut impl FnMut(&str, &str, &str, &str)) {
    let (owner, schema) = resolve(document, schema);
    // A CRD's schema is recursive, and describes objects without naming any.
    if owner == "JSONSchemaProps" {
        return;
    }
    for (key, mut property) in schema["properties"].as_object().into_iter().flatten() {
        let mut path = format!("{prefix}{key}");
        if property["type"] == "array" {
            path = format!("{path} []");
            property = &property["items"];
        }
        found(&path, owner, key, resolve(document, property).0);
        walk(document, property, &format!("{path} "), found);
        walk(document, &property["additionalProperties"], &format!("{path} * "), found);
    }
}

fn resolve<'a>(document: &'a Value, schema: &'a Value) -> (&'a str, &'a Value) {
    match schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        Some(link) => (link.rsplit('.').next().unwrap(), document.pointer(&link[1..]).unwrap()),
        None if schema["additionalProperties"].is_object() => ("map", schema),
        None => (schema["type"].as_str().unwrap_or_default(), schema),
    }
}
