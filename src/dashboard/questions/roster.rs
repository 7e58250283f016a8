//! Which clusters a question is about, and which of them answered it.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::Value;

use super::listing::Listing;
use super::{Client, Failure, Gaps};
use crate::api::accept::JSON;
use crate::api::label_selector::{LabelSelector, Requirement, Test};
use crate::api::names;
use crate::client::RequestClass;
use crate::workloads::fields::Fields;
use crate::workloads::spread::Attendance;

pub(super) const CALLS_AT_ONCE: usize = 16;

pub(super) struct Roster {
    clusters: Vec<Value>,
    pub version: String,
}

impl Roster {
    pub fn listing() -> Listing {
        Listing::new(format!("{}/clusters", names::PROXY_PATH))
    }

    pub async fn read(client: &Client) -> Result<Self, Failure> {
        let (clusters, listed) = Self::listing().all(client).await.map_err(|failure| {
            let advice = match failure.code {
                StatusCode::NOT_FOUND => {
                    "kubefan is not installed on this cluster; run `kubefan install`, or use --local"
                }
                StatusCode::SERVICE_UNAVAILABLE => "kubefan does not answer; `kubefan doctor` says why",
                StatusCode::FORBIDDEN => "reading the fleet takes the ClusterRole kubefan-reader",
                _ => return failure,
            };
            Failure::new(failure.code, format!("{advice} ({failure})"))
        })?;
        Ok(Self { clusters, version: listed.version })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.clusters.iter().map(|cluster| cluster.text("/metadata/name"))
    }

    /// Takes the `@CLUSTER` off a name or a namespace, and keeps only that cluster.
    pub fn narrow_by_suffix<'a>(&mut self, text: &'a str) -> &'a str {
        let known = |(_, suffix): &(_, &str)| self.names().any(|name| name == *suffix);
        let Some((plain, member)) = text.rsplit_once('@').filter(known) else { return text };
        self.clusters.retain(|cluster| cluster.text("/metadata/name") == member);
        plain
    }

    /// Keeps the clusters that kubefan asks for this label selector.
    pub fn narrow_by_selector(&mut self, selector: &str) -> Result<(), Failure> {
        for Requirement { key, test } in
            LabelSelector::parse(selector).map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error.to_string()))?.0
        {
            if key == names::CLUSTER_LABEL {
                self.clusters.retain(|cluster| test.passes(cluster["metadata"]["name"].as_str()));
            } else if let Some(key) = key.strip_prefix(names::MEMBER_LABEL_PREFIX) {
                self.clusters.retain(|cluster| test.passes(cluster["metadata"]["labels"][key].as_str()));
            } else if let Test::Equals(value) = test {
                self.narrow_by_suffix(&value);
            }
        }
        Ok(())
    }

    /// Adds to `gaps` the clusters that sent nothing for another reason than having nothing. kubefan leaves out in
    /// silence those that the caller may not reach, and only warns of those that serve the type under another version.
    pub async fn explain_silence(&self, client: &Client, heard: &BTreeSet<&str>, gaps: &mut Gaps) {
        let silent = self.names().filter(|name| !heard.contains(name) && !gaps.missing.contains_key(*name));
        let silent: Vec<_> = silent.map(str::to_owned).collect();
        let mut checks = stream::iter(silent)
            .map(|name| async move {
                let path = format!("{}/clusters/{name}/proxy/version", names::PROXY_PATH);
                (name, client.open(&path, JSON, RequestClass::Regular).await.err())
            })
            .buffer_unordered(CALLS_AT_ONCE);
        while let Some((name, refusal)) = checks.next().await {
            let opening = format!("cluster {name} ");
            let warned = gaps.warnings.extract_if(.., |warning| warning.starts_with(&opening)).next();
            gaps.missing.extend(warned.or(refusal.map(|refusal| refusal.message)).map(|cause| (name, cause)));
        }
    }

    pub fn attendance(&self, gaps: &Gaps) -> Attendance {
        let missing = gaps.missing.iter().map(|(name, cause)| (name.clone(), Some(cause.clone())));
        self.names().map(|name| (name.to_owned(), None)).chain(missing).collect()
    }
}
