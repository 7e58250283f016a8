//! Content negotiation. The format is always JSON; what varies is the form.

use http::{HeaderMap, header};

use super::error::RequestError;

pub const JSON: &str = "application/json";

/// The form in which objects are returned. A Table and bare metadata carry their version in `meta.k8s.io`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Object,
    Table(&'static str),
    Metadata(&'static str),
}

impl Form {
    /// The forms that the caller accepts, best first. There is at least one.
    pub fn accepted(headers: &HeaderMap, is_list: bool) -> Result<Vec<Self>, RequestError> {
        let forms: Vec<Self> = json_clauses(headers)
            .into_iter()
            .filter_map(|clause| {
                let Some(kind) = clause.kind else { return Some(Self::Object) };
                let version = ["v1", "v1beta1"].into_iter().find(|version| clause.version == Some(version))?;
                match kind {
                    _ if clause.group != Some("meta.k8s.io") => None,
                    "Table" => Some(Self::Table(version)),
                    _ => Some(Self::Metadata(version)).filter(|_| kind == metadata_kind(is_list)),
                }
            })
            .collect();
        if forms.is_empty() { Err(RequestError::NotAcceptable) } else { Ok(forms) }
    }

    pub fn media_type(self, is_list: bool) -> String {
        match self {
            Self::Object => JSON.to_owned(),
            Self::Table(version) => format!("{JSON};as=Table;v={version};g=meta.k8s.io"),
            Self::Metadata(version) => format!("{JSON};as={};v={version};g=meta.k8s.io", metadata_kind(is_list)),
        }
    }

    /// The kind and apiVersion of a converted form.
    pub fn converted_type(self, is_list: bool) -> Option<(&'static str, String)> {
        match self {
            Self::Object => None,
            Self::Table(version) => Some(("Table", format!("meta.k8s.io/{version}"))),
            Self::Metadata(version) => Some((metadata_kind(is_list), format!("meta.k8s.io/{version}"))),
        }
    }

    /// The version of `meta.k8s.io` to use.
    pub fn meta_version(self) -> &'static str {
        if let Self::Table(version) | Self::Metadata(version) = self { version } else { "v1" }
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::Table(_))
    }
}

/// The version of aggregated discovery that the caller prefers, or `None` for the legacy documents.
pub fn discovery_version(headers: &HeaderMap) -> Result<Option<&'static str>, RequestError> {
    let understood = |clause: Clause<'_>| match (clause.kind, clause.group) {
        (None, _) => Some(None),
        (Some("APIGroupDiscoveryList"), Some("apidiscovery.k8s.io")) => {
            ["v2", "v2beta1"].into_iter().find(|version| clause.version == Some(version)).map(Some)
        }
        _ => None,
    };
    json_clauses(headers).into_iter().find_map(understood).ok_or(RequestError::NotAcceptable)
}

pub fn accepts_gzip(headers: &HeaderMap) -> bool {
    let mut codings = values(headers, header::ACCEPT_ENCODING);
    codings.any(|coding| coding.split(';').next().is_some_and(|name| name.trim() == "gzip") && quality(coding) > 0.0)
}

fn metadata_kind(is_list: bool) -> &'static str {
    if is_list { "PartialObjectMetadataList" } else { "PartialObjectMetadata" }
}

#[derive(Default)]
struct Clause<'a> {
    kind: Option<&'a str>,
    group: Option<&'a str>,
    version: Option<&'a str>,
}

fn json_clauses(headers: &HeaderMap) -> Vec<Clause<'_>> {
    if headers.get_all(header::ACCEPT).iter().all(|value| value.is_empty()) {
        return vec![Clause::default()];
    }
    let is_json = |clause: &&str| {
        let media = clause.split(';').next().unwrap_or_default().trim();
        [JSON, "application/*", "*/*"].iter().any(|known| media.eq_ignore_ascii_case(known)) && quality(clause) > 0.0
    };

    let mut clauses: Vec<&str> = values(headers, header::ACCEPT).filter(is_json).collect();
    clauses.sort_by(|a, b| quality(b).total_cmp(&quality(a)));
    let read =
        |text| Clause { kind: parameter(text, "as"), group: parameter(text, "g"), version: parameter(text, "v") };
    clauses.into_iter().map(read).collect()
}

fn values(headers: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = &str> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok()).flat_map(|value| value.split(','))
}

fn parameter<'a>(clause: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = clause.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    parameters.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

fn quality(clause: &str) -> f32 {
    parameter(clause, "q").map_or(1.0, |quality| quality.parse().unwrap_or(0.0))
}
