//! The clusters that a request selects, and which of them answered it.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::Value;

use super::client::Client;
use super::error::ReadError;
use super::list_watch::ListWatch;
use super::omissions::Omissions;
use crate::api::accept::JSON;
use crate::api::label_selector::{LabelSelector, Operator, Requirement};
use crate::api::names;
use crate::client::RequestClass;
use crate::workloads::distribution::QueriedClusters;
use crate::workloads::fields::Fields;

pub(super) const MAX_CONCURRENT_REQUESTS: usize = 16;

pub(super) struct ClusterList {
    clusters: Vec<Value>,
    pub resource_version: String,
}

impl ClusterList {
    pub fn list_watch() -> ListWatch {
        ListWatch::new(format!("{}/clusters", names::PROXY_PATH))
    }

    pub async fn read(client: &Client) -> Result<Self, ReadError> {
        let (clusters, list_meta) = Self::list_watch().list(client).await.map_err(with_advice)?;
        Ok(Self { clusters, resource_version: list_meta.resource_version })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.clusters.iter().map(|cluster| cluster.text("/metadata/name"))
    }

    /// If a name or namespace ends in a known `@CLUSTER`, keeps only that cluster. Returns the text without the suffix.
    pub fn narrow_by_suffix<'a>(&mut self, text: &'a str) -> &'a str {
        let known = |(_, suffix): &(_, &str)| self.names().any(|name| name == *suffix);
        let Some((plain, member)) = text.rsplit_once('@').filter(known) else { return text };
        self.clusters.retain(|cluster| cluster.text("/metadata/name") == member);
        plain
    }

    /// Keeps the clusters that kubefan would query for this label selector.
    pub fn narrow_by_selector(&mut self, selector: &str) -> Result<(), ReadError> {
        let selector = LabelSelector::parse(selector).map_err(|error| ReadError::InvalidSelector(error.to_string()))?;
        for Requirement { key, operator } in selector.0 {
            if key == names::CLUSTER_LABEL {
                self.clusters.retain(|cluster| operator.matches(cluster["metadata"]["name"].as_str()));
            } else if let Some(key) = key.strip_prefix(names::MEMBER_LABEL_PREFIX) {
                self.clusters.retain(|cluster| operator.matches(cluster["metadata"]["labels"][key].as_str()));
            } else if let Operator::Equals(value) = operator {
                self.narrow_by_suffix(&value);
            }
        }
        Ok(())
    }

    /// Probes the clusters that returned no objects, and marks as missing those that were skipped rather than empty.
    /// kubefan skips without a warning the clusters that the caller may not access, and with only a warning those that
    /// serve the type under another version.
    pub async fn find_skipped(&self, client: &Client, answered: &BTreeSet<&str>, omissions: &mut Omissions) {
        let empty = self.names().filter(|name| !answered.contains(name) && !omissions.missing.contains_key(*name));
        let empty: Vec<_> = empty.map(str::to_owned).collect();
        let mut checks = stream::iter(empty)
            .map(|name| async move {
                let path = format!("{}/clusters/{name}/proxy/version", names::PROXY_PATH);
                (name, client.open(&path, JSON, RequestClass::Regular).await.err())
            })
            .buffer_unordered(MAX_CONCURRENT_REQUESTS);
        while let Some((name, error)) = checks.next().await {
            let prefix = format!("cluster {name} ");
            let warned = omissions.warnings.extract_if(.., |warning| warning.starts_with(&prefix)).next();
            omissions.missing.extend(warned.or(error.map(|error| error.to_string())).map(|cause| (name, cause)));
        }
    }

    pub fn queried(&self, omissions: &Omissions) -> QueriedClusters {
        let missing = omissions.missing.iter().map(|(name, cause)| (name.clone(), Some(cause.clone())));
        self.names().map(|name| (name.to_owned(), None)).chain(missing).collect()
    }
}

fn with_advice(error: ReadError) -> ReadError {
    let ReadError::Api { code, message } = &error else { return error };
    let advice = match *code {
        StatusCode::NOT_FOUND => "kubefan is not installed on this cluster; run `kubefan install`, or use --local",
        StatusCode::SERVICE_UNAVAILABLE => "kubefan does not answer; `kubefan doctor` says why",
        StatusCode::FORBIDDEN => "reading the fleet takes the ClusterRole kubefan-reader",
        _ => return error,
    };
    ReadError::Api { code: *code, message: format!("{advice} ({message})") }
}
