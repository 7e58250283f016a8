//! Narrows every question to some of a client's clusters.

use super::client::{Client, FLEET};
use super::error::ReadError;
use super::scope::Scope;
use crate::api::label_selector::{LabelSelector, Operator, Requirement};
use crate::api::names::{self, CLUSTER_LABEL, MEMBER_LABEL_PREFIX};
use crate::api::query::Query;

/// How many names `Client::only` is given at a time.
pub(super) const MAX_NAMED_CLUSTERS: usize = 100;

/// What is empty leaves out nothing.
pub struct Narrowing<'a> {
    pub fleet: &'a str,
    pub cluster: &'a str,
    /// A selector on the clusters' own labels, as in `env=prod`.
    pub cluster_labels: &'a str,
}

impl Client {
    pub fn narrowed(mut self, narrowing: &Narrowing<'_>) -> Result<Self, ReadError> {
        let &Narrowing { fleet, cluster, cluster_labels } = narrowing;
        if let Some(name) = [fleet, cluster].into_iter().find(|name| !name.is_empty() && !names::is_dns_label(name)) {
            return Err(ReadError::InvalidName(name.to_owned()));
        }

        if !fleet.is_empty() {
            if self.scope != Scope::default() {
                return Err(ReadError::InvalidRequest("this context cannot choose another fleet".to_owned()));
            }
            self.scope = Scope::Fleet(fleet.to_owned());
        }

        let parsed = LabelSelector::parse(cluster_labels);
        let mut selector = parsed.map_err(|error| ReadError::InvalidSelector(error.to_string()))?;
        for term in selector.0.iter_mut().filter(|term| !term.key.starts_with(MEMBER_LABEL_PREFIX)) {
            term.key.insert_str(0, MEMBER_LABEL_PREFIX);
        }
        let by_name = Requirement { key: CLUSTER_LABEL.to_owned(), operator: Operator::Equals(cluster.to_owned()) };
        selector.0.extend((!cluster.is_empty()).then_some(by_name));
        self.cluster_selector = selector.to_string();
        Ok(self)
    }

    /// For a few of its clusters, whose names must fit in a URL.
    pub(super) fn only(mut self, clusters: &[String]) -> Self {
        let term = format!("{CLUSTER_LABEL} in ({})", clusters.join(","));
        self.cluster_selector = format!("{},{term}", self.cluster_selector).trim_start_matches(',').to_owned();
        self
    }

    /// Adds the choice of clusters to the URL of a list or a watch.
    pub fn narrow_list(&self, url: String) -> String {
        if self.cluster_selector.is_empty() || !url.starts_with(FLEET) {
            return url;
        }
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let query = Query::parse(query);
        let own = query.get("labelSelector").map(|own| format!(",{own}")).unwrap_or_default();
        format!("{path}{}", query.with("labelSelector", format!("{}{own}", self.cluster_selector)))
    }
}
