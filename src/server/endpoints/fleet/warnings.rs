//! Tells the caller which members a response lacks.

use axum::body::Body;
use http::{HeaderValue, Response, header};

use crate::api::names::MISSING_CLUSTERS_HEADER;
use crate::fleet::MissingMembers;
use crate::server::response::{self, ConsultedMembers};

/// Clients and proxies bound the size and number of headers.
const MAX_WARNINGS: usize = 20;
const MAX_NAMES_IN_HEADER: usize = 500;

pub fn add(response: &mut Response<Body>, members: MissingMembers) {
    let MissingMembers { answered, missing, warnings, is_in_error } = members;
    warnings.iter().for_each(|warning| response::warn(response, warning));
    if !is_in_error {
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
    let names = missing[..missing.len().min(MAX_NAMES_IN_HEADER)].join(",");
    if let Some(names) = HeaderValue::try_from(names).ok().filter(|names| !names.is_empty()) {
        response.headers_mut().insert(MISSING_CLUSTERS_HEADER, names);
    }
    response.extensions_mut().insert(ConsultedMembers { answered, missing });
}
