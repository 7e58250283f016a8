//! Lets pages from other origins call kubefan.

use std::str::FromStr;
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method, header};
use regex::Regex;
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::api::names::{CACHED_CLUSTERS_HEADER, LAST_KNOWN_CLUSTERS_HEADER, MISSING_CLUSTERS_HEADER};

/// A regular expression, as in kube-apiserver.
#[derive(Clone)]
pub struct Origin(Regex);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        Regex::new(pattern).ok().filter(|_| !pattern.is_empty()).map(Self).ok_or("it is not a regular expression")
    }
}

impl Origin {
    /// A match must cover a whole host, or `example.com` would let in `example.com.attacker.test`.
    pub fn allows(&self, origin: &str) -> bool {
        self.0.find(origin).is_some_and(|found| {
            (found.start() == 0 || found.as_str().starts_with("//"))
                && (found.end() == origin.len() || found.as_str().ends_with(':'))
        })
    }
}

pub fn layer(origins: &[Origin]) -> Option<CorsLayer> {
    let origins = Some(origins.to_vec()).filter(|origins| !origins.is_empty())?;
    let allows = move |origin: &HeaderValue, _: &_| {
        origin.to_str().is_ok_and(|origin| origins.iter().any(|it| it.allows(origin)))
    };

    let layer = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(allows))
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([header::ACCEPT, header::AUTHORIZATION, header::CONTENT_TYPE, header::IF_NONE_MATCH])
        .expose_headers([
            header::WARNING,
            header::RETRY_AFTER,
            header::ETAG,
            HeaderName::from_static(MISSING_CLUSTERS_HEADER),
            HeaderName::from_static(CACHED_CLUSTERS_HEADER),
            HeaderName::from_static(LAST_KNOWN_CLUSTERS_HEADER),
        ]);
    Some(layer.max_age(Duration::from_secs(600)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_hosts_only() {
        let allows = |pattern: &str, origin| pattern.parse::<Origin>().unwrap().allows(origin);
        assert!(allows(r"//a\.test(:|$)", "https://a.test:8443") && allows("https://a.test", "https://a.test"));
        assert!(!allows("https://a.test", "https://a.test.other.test") && !allows("a.test", "https://data.test"));
    }
}
