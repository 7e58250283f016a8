//! Request paths, read as kube-apiserver reads them.

use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::error::RequestError;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':').remove(b'@');

/// Decoded segments, none of them empty or a dot segment. The path sent to a member is encoded again from these,
/// so the member cannot read it differently from how it was authorized.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    segments: Vec<String>,
    trailing_slash: bool,
}

impl Path {
    pub fn parse(raw: &str) -> Result<Self, RequestError> {
        let decoded =
            percent_decode_str(raw).decode_utf8().map_err(|_| RequestError::malformed("the path is not UTF-8"))?;
        let rest =
            decoded.strip_prefix('/').ok_or_else(|| RequestError::malformed("the path must begin with a slash"))?;
        if rest.is_empty() {
            return Ok(Self::default());
        }
        let inner = rest.strip_suffix('/');
        let segments = inner.unwrap_or(rest).split('/').map(|segment| check_segment(segment).map(str::to_owned));
        Ok(Self { segments: segments.collect::<Result<_, _>>()?, trailing_slash: inner.is_some() })
    }

    pub fn segments(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn without_first(&self, count: usize) -> Self {
        Self { segments: self.segments.iter().skip(count).cloned().collect(), trailing_slash: self.trailing_slash }
    }

    /// `None` for discovery, health and other paths that name no type.
    pub fn resource(&self) -> Option<ResourcePath> {
        let segments = self.segments();
        let (group, version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return None,
        };

        let (legacy_watch, rest) = match rest {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, rest),
        };

        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize", ..] => (None, rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(*namespace), rest),
            _ => (None, rest),
        };

        Some(ResourcePath {
            group: group.to_owned(),
            version: version.to_owned(),
            namespace: namespace.map(str::to_owned),
            resource: (*rest.first()?).to_owned(),
            name: rest.get(1).map(|name| (*name).to_owned()),
            subresource: rest.get(2).map(|name| (*name).to_owned()),
            has_tail: rest.len() > 3,
            legacy_watch,
        })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_segments(out, self.segments.iter().map(String::as_str))?;
        if self.trailing_slash || self.segments.is_empty() { out.write_char('/') } else { Ok(()) }
    }
}

/// Must also be applied to what is left of a segment once `@CLUSTER` is removed.
pub fn check_segment(segment: &str) -> Result<&str, RequestError> {
    if matches!(segment, "" | "." | "..") || segment.chars().any(char::is_control) {
        return Err(RequestError::malformed(
            "a path may not hold an empty segment, a dot segment or a control character",
        ));
    }
    Ok(segment)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourcePath {
    pub group: String,
    pub version: String,
    pub namespace: Option<String>,
    pub resource: String,
    pub name: Option<String>,
    pub subresource: Option<String>,
    /// Something follows the subresource, as with `proxy`.
    pub has_tail: bool,
    /// The legacy form, `/api/v1/watch/pods`.
    pub legacy_watch: bool,
}

impl ResourcePath {
    pub fn is(&self, group: &str, resource: &str) -> bool {
        self.group == group && self.resource == resource
    }

    /// The fleet view shows Namespaces and CRDs once, under their plain names.
    pub fn is_shared(&self) -> bool {
        self.is("", "namespaces") || self.is("apiextensions.k8s.io", "customresourcedefinitions")
    }

    pub fn type_name(&self) -> String {
        type_name(&self.group, &self.resource)
    }

    pub fn api_version(&self) -> String {
        api_version(&self.group, &self.version)
    }
}

/// Writes the path up to its subresource, never in the legacy watch form.
impl fmt::Display for ResourcePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root: &[&str] = if self.group.is_empty() { &["api"] } else { &["apis", &self.group] };
        let namespace = self.namespace.iter().flat_map(|namespace| ["namespaces", namespace.as_str()]);
        let object = [Some(&self.resource), self.name.as_ref(), self.subresource.as_ref()];
        let object = object.into_iter().flatten().map(String::as_str);
        write_segments(out, root.iter().copied().chain([self.version.as_str()]).chain(namespace).chain(object))
    }
}

/// As kubectl writes it: `pods`, `deployments.apps`.
pub fn type_name(group: &str, resource: &str) -> String {
    if group.is_empty() { resource.to_owned() } else { format!("{resource}.{group}") }
}

pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

/// The path of a group version's discovery document.
pub fn group_version_path(group: &str, version: &str) -> String {
    let group = utf8_percent_encode(group, ESCAPED);
    let version = utf8_percent_encode(version, ESCAPED);
    match group.to_string().as_str() {
        "" => format!("/api/{version}"),
        group => format!("/apis/{group}/{version}"),
    }
}

fn write_segments<'a>(out: &mut impl Write, mut segments: impl Iterator<Item = &'a str>) -> fmt::Result {
    segments.try_for_each(|segment| write!(out, "/{}", utf8_percent_encode(segment, ESCAPED)))
}
