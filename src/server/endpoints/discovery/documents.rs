//! Writes a catalog as discovery documents, in each of their forms.

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::accept::{self, JSON};
use crate::api::discovery::catalog::{Catalog, Group, Kind, Resource, Version};
use crate::api::error::RequestError;
use crate::api::path::{Path, api_version};
use crate::server::response::{self, ServerResult};

#[derive(Clone, Copy, PartialEq)]
pub enum Document<'a> {
    /// `/api`
    Core,
    /// `/apis`
    Groups,
    Group(&'a str),
    Resources {
        group: &'a str,
        version: &'a str,
    },
}

impl<'a> Document<'a> {
    pub fn at(path: &'a Path) -> Option<Self> {
        match *path.segments().as_slice() {
            ["api"] => Some(Self::Core),
            ["apis"] => Some(Self::Groups),
            ["apis", group] => Some(Self::Group(group)),
            ["api", version] => Some(Self::Resources { group: "", version }),
            ["apis", group, version] => Some(Self::Resources { group, version }),
            _ => None,
        }
    }

    /// The group that it is about, unless it lists all.
    pub fn only_group(self) -> Option<&'a str> {
        match self {
            Self::Core => Some(""),
            Self::Groups => None,
            Self::Group(group) | Self::Resources { group, .. } => Some(group),
        }
    }
}

pub fn exists(catalog: &Catalog, document: Document<'_>) -> bool {
    match document {
        Document::Core | Document::Groups => true,
        Document::Group(name) => catalog.group(name).is_some(),
        Document::Resources { group, version } => catalog.version(group, version).is_some(),
    }
}

pub fn serve(catalog: &Catalog, document: Document<'_>, headers: &HeaderMap) -> ServerResult {
    let form = accept::discovery_version(headers)?;
    let groups = catalog
        .groups
        .iter()
        .map(|group| &**group)
        .filter(|group| group.name.is_empty() == (document == Document::Core));
    let legacy = match (document, form) {
        (Document::Core | Document::Groups, Some(form)) => {
            let media_type = format!("{JSON};g=apidiscovery.k8s.io;v={form};as=APIGroupDiscoveryList");
            return Ok(with_etag(&media_type, aggregated(groups, form), headers));
        }
        (Document::Core, None) => {
            let versions: Vec<&str> =
                groups.flat_map(|group| &group.versions).map(|version| version.name.as_str()).collect();
            json!({"kind": "APIVersions", "versions": versions, "serverAddressByClientCIDRs": []})
        }
        (Document::Groups, None) => {
            json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups.map(legacy_group).collect::<Value>()})
        }
        (Document::Group(name), _) => {
            let mut group = legacy_group(catalog.group(name).ok_or(RequestError::NoSuchPath)?);
            group["kind"] = json!("APIGroup");
            group["apiVersion"] = json!("v1");
            group
        }
        (Document::Resources { group, version }, _) => {
            let version = catalog.version(group, version).ok_or(RequestError::NoSuchPath)?;
            return Ok(with_etag(JSON, legacy_resources(group, version), headers));
        }
    };
    Ok(with_etag(JSON, legacy.to_string(), headers))
}

/// With an ETag, or as a 304 if the caller has it already.
pub fn with_etag(media_type: &str, document: String, headers: &HeaderMap) -> Response<Body> {
    let tag = format!("\"{}\"", URL_SAFE_NO_PAD.encode(digest(&SHA256, document.as_bytes())));
    let mut response = response::bytes(media_type, document);
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
        *response.body_mut() = Body::empty();
    }
    response.headers_mut().extend(HeaderValue::try_from(tag).map(|tag| (header::ETAG, tag)));
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("Accept"));
    response
}

fn aggregated<'a>(groups: impl Iterator<Item = &'a Group>, form: &str) -> String {
    #[derive(Serialize)]
    struct Listed<'a> {
        version: &'a str,
        resources: &'a [Resource],
        freshness: &'a str,
    }

    let item = |group: &Group| {
        let versions = group.versions.iter().map(|it| Listed {
            version: &it.name,
            resources: &it.resources,
            freshness: "Current",
        });
        let versions = serde_json::to_string(&versions.collect::<Vec<_>>()).unwrap_or_default();
        format!(r#"{{"metadata":{},"versions":{versions}}}"#, json!({"name": group.name}))
    };

    let items = groups.map(item).collect::<Vec<_>>().join(",");
    format!(
        r#"{{"kind":"APIGroupDiscoveryList","apiVersion":"apidiscovery.k8s.io/{form}","metadata":{{}},"items":[{items}]}}"#
    )
}

fn legacy_group(group: &Group) -> Value {
    let version =
        |version: &Version| json!({"groupVersion": api_version(&group.name, &version.name), "version": version.name});
    let versions: Vec<Value> = group.versions.iter().map(version).collect();
    json!({"name": group.name, "preferredVersion": versions.first(), "versions": versions})
}

fn legacy_resources(group: &str, version: &Version) -> String {
    let mut listed = Vec::new();
    for resource in &version.resources {
        let entry =
            |name: String, kind, verbs| LegacyResource::new(name, resource, kind, verbs, (group, &version.name));
        if !resource.response_kind.kind.is_empty() {
            listed.push(LegacyResource {
                singular_name: &resource.singular_resource,
                short_names: &resource.short_names,
                categories: &resource.categories,
                ..entry(resource.resource.clone(), &resource.response_kind, &resource.verbs)
            });
        }

        let parts = resource.subresources.iter();
        listed.extend(parts.map(|part| {
            entry(format!("{}/{}", resource.resource, part.subresource), &part.response_kind, &part.verbs)
        }));
    }

    let name = json!(api_version(group, &version.name));
    let listed = serde_json::to_string(&listed).unwrap_or_default();
    format!(r#"{{"kind":"APIResourceList","apiVersion":"v1","groupVersion":{name},"resources":{listed}}}"#)
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct LegacyResource<'a> {
    name: String,
    singular_name: &'a str,
    namespaced: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'a str>,
    kind: &'a str,
    verbs: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    short_names: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    categories: &'a [String],
}

impl<'a> LegacyResource<'a> {
    /// Only a kind from outside the listed group version states its own.
    fn new(name: String, of: &Resource, kind: &'a Kind, verbs: &'a [String], listed: (&str, &str)) -> Self {
        let is_foreign = !kind.version.is_empty() && (kind.group.as_str(), kind.version.as_str()) != listed;
        let (group, version) = is_foreign.then_some((kind.group.as_str(), kind.version.as_str())).unzip();
        Self { name, namespaced: of.is_namespaced(), group, version, kind: &kind.kind, verbs, ..Self::default() }
    }
}
