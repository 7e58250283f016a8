//! kube-apiserver's continue tokens. Clients must treat them as opaque, so a member is cached only while its own tokens
//! are seen to have this form.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

const FORMAT: &str = "meta.k8s.io/v1";

#[derive(Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct MemberToken {
    v: String,
    #[serde(rename = "rv")]
    pub version: u64,
    /// The least key of the next page. In a list of one namespace it lacks the namespace.
    pub start: String,
}

impl MemberToken {
    pub fn after(key: &str, version: u64) -> Self {
        Self { v: FORMAT.to_owned(), version, start: format!("{key}\0") }
    }

    pub fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    /// `None` also for what the member would refuse.
    pub fn decode(text: &str) -> Option<Self> {
        let token: Self = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
        let is_clean = token.start.split('/').all(|segment| !matches!(segment, "" | "." | ".."));
        (token.v == FORMAT && token.version > 0 && is_clean).then_some(token)
    }
}
