//! The only headers that pass between a caller and a member.

use http::{HeaderMap, HeaderName, HeaderValue, header};

const TO_MEMBER: [&str; 4] = ["accept", "accept-encoding", "content-type", "if-none-match"];
const FROM_MEMBER: [&str; 7] =
    ["content-type", "content-encoding", "etag", "last-modified", "retry-after", "vary", "warning"];
const FOR_UPGRADES: [&str; 8] = [
    "upgrade",
    "sec-websocket-accept",
    "sec-websocket-extensions",
    "sec-websocket-key",
    "sec-websocket-protocol",
    "sec-websocket-version",
    "x-accepted-stream-protocol-versions",
    "x-stream-protocol-version",
];

pub fn to_member(headers: &HeaderMap, is_upgrade: bool) -> HeaderMap {
    pick(headers, &TO_MEMBER, is_upgrade)
}

pub fn from_member(headers: &HeaderMap, is_upgrade: bool) -> HeaderMap {
    pick(headers, &FROM_MEMBER, is_upgrade)
}

fn pick(headers: &HeaderMap, names: &[&str], is_upgrade: bool) -> HeaderMap {
    let passes =
        |name: &HeaderName| names.contains(&name.as_str()) || (is_upgrade && FOR_UPGRADES.contains(&name.as_str()));
    let mut passed: HeaderMap =
        headers.iter().filter(|(name, _)| passes(name)).map(|(name, value)| (name.clone(), value.clone())).collect();
    if is_upgrade {
        passed.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    }
    passed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_credential_or_identity_reaches_a_member() {
        let sent = [
            ("accept", "*/*"),
            ("authorization", "Bearer secret"),
            ("cookie", "secret"),
            ("impersonate-user", "admin"),
            ("x-remote-user", "admin"),
            ("sec-websocket-protocol", "v5.channel.k8s.io"),
        ];
        let sent = sent.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let mut passed: Vec<_> = to_member(&sent, true).values().cloned().collect();
        passed.sort();
        assert_eq!(passed, ["*/*", "Upgrade", "v5.channel.k8s.io"]);
    }
}
