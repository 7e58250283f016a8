//! Tells the caller which members a response lacks, and which did not answer themselves.

use axum::body::Body;
use http::{HeaderValue, Response, header};
use jiff::Timestamp;

use crate::api::names::{CACHED_CLUSTERS_HEADER, LAST_KNOWN_CLUSTERS_HEADER, MISSING_CLUSTERS_HEADER};
use crate::api::time::Elapsed;
use crate::fleet::MissingMembers;
use crate::members::reader::{AnswerSource, AnswerSources};
use crate::server::response::{self, ConsultedMembers};

/// Clients and proxies bound the size and number of headers.
const MAX_WARNINGS: usize = 20;
const MAX_NAMES_IN_HEADER: usize = 500;

pub fn add(response: &mut Response<Body>, members: MissingMembers) {
    let MissingMembers { answered, missing, warnings, has_told_causes, .. } = members;
    warnings.iter().for_each(|warning| response::warn(response, warning));
    if !has_told_causes {
        for (cluster, cause) in missing.iter().take(MAX_WARNINGS) {
            response::warn(response, &format!("cluster {cluster} is left out: {cause}"));
        }
        if let Some(others) = missing.len().checked_sub(MAX_WARNINGS).filter(|count| *count > 0) {
            response::warn(response, &format!("{others} more clusters are left out"));
        }
    }

    // Also on a partial answer, where it says when a whole one can be had.
    if let Some(delay) = missing.iter().filter_map(|(_, cause)| cause.retry_after).max() {
        response.headers_mut().insert(header::RETRY_AFTER, delay.as_secs().into());
    }
    let missing: Vec<String> = missing.into_iter().map(|(cluster, _)| cluster).collect();
    name_in_header(response, MISSING_CLUSTERS_HEADER, &missing);
    response.extensions_mut().insert(ConsultedMembers { answered, missing });
}

/// `has_told_causes` says that the body has the outcome, which needs no Warning besides.
pub fn add_sources(response: &mut Response<Body>, sources: &AnswerSources, has_told_causes: bool) {
    let sources = sources.by_cluster();
    let mut last_known = Vec::new();
    for (cluster, source) in sources.iter() {
        let AnswerSource::LastKnown { last_seen, cause } = source else { continue };
        last_known.push(cluster.to_string());
        if last_known.len() <= MAX_WARNINGS && !has_told_causes {
            let age = Elapsed::between(*last_seen, Timestamp::now());
            response::warn(
                response,
                &format!("cluster {cluster} is shown in its last known state, from {age} ago: {cause}"),
            );
        }
    }

    if let Some(others) = last_known.len().checked_sub(MAX_WARNINGS).filter(|count| *count > 0 && !has_told_causes) {
        response::warn(response, &format!("{others} more clusters are shown in their last known state"));
    }
    name_in_header(response, LAST_KNOWN_CLUSTERS_HEADER, &last_known);
    response.headers_mut().insert(CACHED_CLUSTERS_HEADER, sources.len().into());
}

fn name_in_header(response: &mut Response<Body>, header: &'static str, clusters: &[String]) {
    let names = clusters[..clusters.len().min(MAX_NAMES_IN_HEADER)].join(",");
    if let Some(names) = HeaderValue::try_from(names).ok().filter(|names| !names.is_empty()) {
        response.headers_mut().insert(header, names);
    }
}
