//! A request, parsed once and classified as kube-apiserver classifies it.

use http::{HeaderMap, Method, header};

use super::error::RequestError;
use super::field_selector::FieldSelector;
use super::path::{Path, ResourcePath};
use super::query::Query;
use super::review::{AccessSpec, NonResourceAttributes, ResourceAttributes};
use super::table::IncludeObject;

pub struct RequestInfo {
    pub method: Method,
    pub path: Path,
    pub query: Query,
    /// Without the credentials, which authentication has removed.
    pub headers: HeaderMap,
    pub resource: Option<ResourcePath>,
}

impl RequestInfo {
    pub fn new(method: Method, path: Path, query: Query, headers: HeaderMap) -> Self {
        Self { resource: path.resource(), method, path, query, headers }
    }

    /// The same request without the first `segments` of its path.
    pub fn strip_prefix(self, segments: usize) -> Self {
        Self::new(self.method, self.path.without_first(segments), self.query, self.headers)
    }

    pub fn with_parameter(self, key: &str, value: &str) -> Self {
        Self { query: self.query.with(key, value), ..self }
    }

    pub fn is_read(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
    }

    pub fn require_read(&self, what: &str) -> Result<(), RequestError> {
        if self.is_read() { Ok(()) } else { Err(RequestError::MethodNotAllowed(format!("{what} is read-only"))) }
    }

    /// The type of the body, without its parameters. Empty if none is stated.
    pub fn media_type(&self) -> &str {
        self.header(header::CONTENT_TYPE.as_str()).split(';').next().unwrap_or_default().trim()
    }

    /// Empty if the header is absent or not text.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn is_upgrade(&self) -> bool {
        self.headers.contains_key(header::UPGRADE)
    }

    /// Whether the response has no natural end, as with a watch, a followed log or a tunnel.
    pub fn is_long_running(&self) -> bool {
        let follows = |path: &ResourcePath| match path.subresource.as_deref() {
            Some("log") => self.query.flag("follow") == Some(true),
            other => other.is_some_and(is_tunnel),
        };
        self.verb() == "watch" || self.is_upgrade() || self.resource.as_ref().is_some_and(follows)
    }

    pub fn verb(&self) -> &'static str {
        let is_collection = self.resource.as_ref().is_some_and(|path| path.name.is_none());
        match (&self.method, &self.resource) {
            (&Method::GET | &Method::HEAD, Some(path)) if path.legacy_watch => "watch",
            (&Method::GET | &Method::HEAD, _) if !is_collection => "get",
            (&Method::GET | &Method::HEAD, _) if self.query.flag("watch") == Some(true) => "watch",
            (&Method::GET | &Method::HEAD, _) => "list",
            (&Method::POST, Some(_)) => "create",
            (&Method::POST, None) => "post",
            (&Method::PUT, Some(_)) => "update",
            (&Method::PUT, None) => "put",
            (&Method::PATCH, _) => "patch",
            (&Method::DELETE, _) if is_collection => "deletecollection",
            (&Method::DELETE, _) => "delete",
            _ => "other",
        }
    }

    pub fn include_object(&self) -> Result<IncludeObject, RequestError> {
        match self.query.get("includeObject").unwrap_or("Metadata") {
            "None" => Ok(IncludeObject::None),
            "Metadata" => Ok(IncludeObject::Metadata),
            "Object" => Ok(IncludeObject::Object),
            _ => Err(RequestError::malformed("includeObject must be None, Metadata or Object")),
        }
    }

    /// What RBAC is asked about this request.
    pub fn access_spec(&self) -> AccessSpec {
        let verb = self.verb();
        let Some(path) = &self.resource else {
            return NonResourceAttributes { path: self.path.to_string(), verb: verb.to_owned() }.into();
        };
        // With `[` or `=~`, a query may mean something else than kube-apiserver's syntax does, so it names no object.
        let is_plain = |text: &&str| !text.contains('[') && !text.contains("=~");
        let fields = self.query.get("fieldSelector").filter(|_| self.is_read()).filter(is_plain);
        let fields = fields.and_then(|text| FieldSelector::parse(text).ok()).unwrap_or_default();
        attributes(verb, path, path.name.as_deref().or(fields.required("metadata.name"))).into()
    }
}

/// Whether the subresource opens a connection into a pod, a service or a node.
pub fn is_tunnel(subresource: &str) -> bool {
    matches!(subresource, "exec" | "attach" | "portforward" | "proxy")
}

pub fn attributes(verb: &str, path: &ResourcePath, name: Option<&str>) -> ResourceAttributes {
    // RBAC treats a Namespace as being in the namespace of the same name.
    let namespace = path.namespace.as_ref().or(path.name.as_ref().filter(|_| path.resource == "namespaces"));
    ResourceAttributes {
        namespace: namespace.cloned().unwrap_or_default(),
        verb: verb.to_owned(),
        group: path.group.clone(),
        version: path.version.clone(),
        resource: path.resource.clone(),
        subresource: path.subresource.clone().unwrap_or_default(),
        name: name.unwrap_or_default().to_owned(),
    }
}
