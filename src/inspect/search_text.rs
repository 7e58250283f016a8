//! What someone looks for, as she may have copied it: a name from a listing, a URL, or an address with its port.

use std::net::{IpAddr, SocketAddr};

use http::Uri;

use super::resource_type::ResourceType;
use crate::api::names::is_dns_label;
use crate::query::wildcard_labels;

/// A longer text is only looked for as it is, since its other readings would not fit in one regular expression.
const MAX_BYTES_WITH_READINGS: usize = 100;
const MAX_WILDCARD_LABELS: usize = 8;

/// The host of a URL, and any other text as it is. The rest of a URL may hold a credential.
pub fn without_url(text: &str) -> String {
    let url = text.contains("://").then(|| text.trim().parse::<Uri>().ok()).flatten();
    url.as_ref().and_then(Uri::host).map_or(text, |host| host.trim_matches(['[', ']'])).to_owned()
}

/// The type that a text such as `pod/web` may name.
pub(super) fn type_in(text: &str) -> Option<&str> {
    text.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/')).map(|(kind, _)| kind)
}

/// The term that finds the text among this type's objects.
pub(super) fn term(text: &str, resource: &ResourceType) -> String {
    let is_qualified = text.rsplit_once('@').is_some_and(|(_, cluster)| is_dns_label(cluster));
    // An image's digest also follows an `@`.
    let end = if is_qualified { "($|:)" } else { "" };
    let mut patterns = vec![format!("{}{end}", address_or_text(text))];

    if text.len() <= MAX_BYTES_WITH_READINGS {
        if let Some(kind) = type_in(text).filter(|kind| resource.is_called(kind)) {
            patterns.push(format!("^{}{end}", escape(&text[kind.len() + 1..])));
        }
        let host = without_port(text);
        if host != text {
            patterns.push(format!("^{}$", escape(&host)));
        }
        patterns.extend(wildcard_pattern(&host, wildcard_labels(&resource.resource_path())));
    }

    let name = if is_qualified { "NAME" } else { "name" };
    format!("{name}|image|ip|host=~(?i){}", patterns.join("|"))
}

/// A whole address may be part of an image or a host name, but not of a longer address.
fn address_or_text(text: &str) -> String {
    match text.parse() {
        Ok(IpAddr::V4(_)) => format!("(^|[^0-9]){}($|[^0-9])", escape(text)),
        // Kubernetes writes the shortest form.
        Ok(IpAddr::V6(address)) => format!("(^|[^0-9a-f:]){}($|[^0-9a-f:.])", escape(&address.to_string())),
        Err(_) => escape(text),
    }
}

/// A host must have a dot, or `web:1` would lose its tag.
fn without_port(text: &str) -> String {
    if let Ok(address) = text.parse::<SocketAddr>() {
        return address.ip().to_string();
    }
    let host = text.split_once(':').filter(|(host, port)| is_host(host) && port.parse::<u16>().is_ok());
    host.map_or(text, |(host, _)| host).to_owned()
}

fn is_host(text: &str) -> bool {
    text.contains('.') && text.to_ascii_lowercase().split('.').all(is_dns_label)
}

/// Matches the wildcards that cover the host, if `*` may stand for up to `labels` labels.
fn wildcard_pattern(host: &str, labels: usize) -> Option<String> {
    if labels == 0 || !is_host(host) {
        return None;
    }
    let suffixes = host.match_indices('.').take(labels.min(MAX_WILDCARD_LABELS)).map(|(at, _)| &host[at..]);
    let suffixes: Vec<_> = suffixes.map(|suffix| suffix.replace('.', r"\.")).collect();
    Some(format!(r"^\*({})$", suffixes.join("|"))).filter(|pattern| pattern.len() <= 4 * MAX_BYTES_WITH_READINGS)
}

/// The result means nothing else to a regular expression, a field selector or a terminal.
pub(super) fn escape(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'/' | b':' => char::from(byte).to_string(),
        _ => format!(r"\x{byte:02x}"),
    };
    text.bytes().map(escape).collect()
}
