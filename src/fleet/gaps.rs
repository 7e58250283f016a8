//! Which members an answer lacks, and what that makes of the answer.

use axum::body::Body;
use http::{HeaderValue, Response, StatusCode};

use crate::api::names::MISSING_CLUSTERS_HEADER;
use crate::api::reply::{self, Consulted};
use crate::api::status::Status;

/// Clients and proxies bound the size and number of headers.
const MAX_WARNINGS: usize = 20;
const MAX_NAMES_IN_HEADER: usize = 500;
const MAX_CAUSES_IN_ERROR: usize = 5;

#[derive(Default)]
pub struct Gaps {
    answered: Vec<String>,
    missing: Vec<(String, Status)>,
    /// The error already tells the causes.
    is_fatal: bool,
}

impl Gaps {
    pub fn note_answer(&mut self, cluster: &str) {
        self.answered.push(cluster.to_owned());
    }

    pub fn note_missing(&mut self, cluster: &str, cause: Status) {
        self.missing.push((cluster.to_owned(), cause));
    }

    pub fn cause(&self, cluster: &str) -> Option<&Status> {
        self.missing.iter().find(|(name, _)| name == cluster).map(|(_, cause)| cause)
    }

    /// Fails if every member failed, or if any did and the answer must be whole.
    pub fn judge(&mut self, strict: bool) -> Result<(), Status> {
        self.missing.sort_by(|a, b| a.0.cmp(&b.0));
        let Some((_, first)) = self.missing.first() else { return Ok(()) };
        if self.answered.is_empty() {
            // Refusals of different kinds are still refusals, which asking again would not change.
            let is_refusal =
                |cause: &Status| cause.code.is_client_error() && cause.code != StatusCode::TOO_MANY_REQUESTS;
            let agreed = self
                .missing
                .iter()
                .all(|(_, cause)| cause.code == first.code || (is_refusal(cause) && is_refusal(first)));
            let status = if agreed { first.clone() } else { Status::unavailable("") };
            return Err(Status { message: self.causes(), ..status });
        }
        if strict { Err(self.refusal("a strict request needs every cluster")) } else { Ok(()) }
    }

    /// Fails if a member could not say whether it has a plain name too.
    pub fn judge_ambiguity(&mut self, name: &str) -> Result<(), Status> {
        if self.missing.iter().any(|(_, cause)| cause.is_passing()) {
            return Err(self.refusal(&format!("the name {name:?} might be ambiguous, so ask for {name}@CLUSTER")));
        }
        Ok(())
    }

    pub fn refusal(&mut self, why: &str) -> Status {
        Status::unavailable(self.causes()).within(why)
    }

    fn causes(&mut self) -> String {
        self.is_fatal = true;
        let mut told: Vec<(Vec<&str>, &str)> = Vec::new();
        for (cluster, cause) in self.missing.iter().take(MAX_CAUSES_IN_ERROR) {
            match told.iter_mut().find(|(_, message)| *message == cause.message) {
                Some((clusters, _)) => clusters.push(cluster),
                None => told.push((vec![cluster], &cause.message)),
            }
        }
        let tell = |(clusters, message): &(Vec<&str>, &str)| {
            format!("cluster{} {}: {message}", if clusters.len() > 1 { "s" } else { "" }, clusters.join(", "))
        };
        let untold = self.missing.len().checked_sub(MAX_CAUSES_IN_ERROR).filter(|count| *count > 0);
        told.iter().map(tell).chain(untold.map(|count| format!("and {count} more"))).collect::<Vec<_>>().join("; ")
    }

    pub fn annotate(self, response: &mut Response<Body>) {
        if !self.is_fatal {
            for (cluster, cause) in self.missing.iter().take(MAX_WARNINGS) {
                reply::warn(response, &format!("cluster {cluster} is left out: {cause}"));
            }
            if let Some(untold) = self.missing.len().checked_sub(MAX_WARNINGS).filter(|count| *count > 0) {
                reply::warn(response, &format!("{untold} more clusters are left out"));
            }
        }
        let missing: Vec<String> = self.missing.into_iter().map(|(cluster, _)| cluster).collect();
        let names = missing[..missing.len().min(MAX_NAMES_IN_HEADER)].join(",");
        if let Some(names) = HeaderValue::try_from(names).ok().filter(|names| !names.is_empty()) {
            response.headers_mut().insert(MISSING_CLUSTERS_HEADER, names);
        }
        response.extensions_mut().insert(Consulted { answered: self.answered, missing });
    }
}
