//! Selects the HTTP or SOCKS5 proxy for a server, and opens a tunnel through it.

use std::net::IpAddr;

use futures::FutureExt;
use http::Uri;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use tower::{ServiceExt, service_fn};

use super::connector::Stream;
use super::endpoint::{Endpoint, Sensitive, bare_host, port, split_url};
use super::error::{Reason, TransportError};
use super::headers::basic_header;

pub(super) struct Proxy {
    pub url: Uri,
    userinfo: Option<(String, Sensitive)>,
}

impl Proxy {
    /// The endpoint's own proxy, else the one that Go would take from these environment variables.
    pub fn for_endpoint(
        endpoint: &Endpoint,
        getenv: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, TransportError> {
        if let Some(url) = &endpoint.proxy_url {
            return Self::parse(url.expose(), "proxy-url").map(Some);
        }
        let either_case = |name: &str| {
            [name, &name.to_ascii_lowercase()].into_iter().filter_map(&getenv).find(|value| !value.is_empty())
        };

        let name = if endpoint.server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
        match either_case(name) {
            None => Ok(None),
            Some(_) if bypasses_proxy(&endpoint.server, &either_case("NO_PROXY").unwrap_or_default()) => Ok(None),
            Some(url) if url.contains("://") => Self::parse(&url, name).map(Some),
            Some(address) => Self::parse(&format!("http://{address}"), name).map(Some),
        }
    }

    fn parse(text: &str, setting: &str) -> Result<Self, TransportError> {
        match split_url(text.trim()) {
            Some((url, userinfo)) if matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")) => {
                Ok(Self { url, userinfo })
            }
            _ => {
                Err(TransportError::new(Reason::BadEndpoint, format!("{setting} is not an http, https or socks5 URL")))
            }
        }
    }

    /// `stream` is a connection to the proxy. Returns it as a tunnel to `server`.
    pub async fn tunnel(&self, stream: Stream, server: &Uri) -> Result<Stream, String> {
        let mut stream = Some(TokioIo::new(stream));
        let connected = service_fn(move |_: Uri| std::future::ready(stream.take().ok_or("the connection is spent")));
        let tunnel = if matches!(self.url.scheme_str(), Some("http" | "https")) {
            let mut tunnel = Tunnel::new(self.url.clone(), connected);
            if let Some((user, password)) = &self.userinfo {
                tunnel = tunnel.with_auth(basic_header(user, password).map_err(|error| error.to_string())?);
            }
            tunnel.oneshot(server.clone()).boxed().await.map_err(|error| error.to_string())?
        } else {
            let mut socks = SocksV5::new(self.url.clone(), connected);
            if let Some((user, password)) = &self.userinfo {
                socks = socks.with_auth(user.clone(), password.expose().to_owned());
            }
            socks.oneshot(server.clone()).boxed().await.map_err(|error| error.to_string())?
        };
        Ok(tunnel.into_inner())
    }
}

/// NO_PROXY as Go interprets it. Rust libraries follow curl, which treats ports, `*.` and loopback differently.
fn bypasses_proxy(server: &Uri, no_proxy: &str) -> bool {
    let host = bare_host(server).to_ascii_lowercase();
    let address = host.parse::<IpAddr>().ok();
    if host == "localhost" || address.is_some_and(|address| address.is_loopback()) {
        return true;
    }

    let port_suffix = format!(":{}", port(server));
    no_proxy.to_ascii_lowercase().split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(|entry| {
        let pattern = entry.strip_suffix(&port_suffix).unwrap_or(entry);
        match address {
            _ if entry == "*" => true,
            Some(address) => {
                in_network(address, entry)
                    || [entry, pattern.trim_matches(['[', ']'])].iter().any(|text| text.parse() == Ok(address))
            }
            None => match pattern.strip_prefix("*.").or(pattern.strip_prefix('.')) {
                Some(parent) => host.ends_with(&format!(".{parent}")),
                None => host == pattern || host.ends_with(&format!(".{pattern}")),
            },
        }
    })
}

fn in_network(address: IpAddr, cidr: &str) -> bool {
    let Some((Ok(network), Ok(prefix))) = cidr.split_once('/').map(|(net, bits)| (net.parse(), bits.parse::<u32>()))
    else {
        return false;
    };
    match (address, network) {
        (IpAddr::V4(address), IpAddr::V4(network)) => (address.to_bits() ^ network.to_bits()).leading_zeros() >= prefix,
        (IpAddr::V6(address), IpAddr::V6(network)) => (address.to_bits() ^ network.to_bits()).leading_zeros() >= prefix,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let getenv = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Proxy::for_endpoint(&Endpoint::new(server.parse().unwrap()), getenv).unwrap().map(|proxy| proxy.url.to_string())
    }

    #[test]
    fn the_variable_is_chosen_by_scheme_as_in_go() {
        let variables = [("HTTPS_PROXY", ""), ("https_proxy", "u:p@secure:3128"), ("HTTP_PROXY", "socks5://plain")];
        assert_eq!(chosen("https://api.test", &variables).as_deref(), Some("http://secure:3128/"));
        assert_eq!(chosen("http://api.test", &variables).as_deref(), Some("socks5://plain/"));
        assert_eq!(chosen("https://api.test", &[("ALL_PROXY", "http://all")]), None);
    }

    #[test]
    fn no_proxy_is_read_as_in_go() {
        for (server, no_proxy, exempt) in [
            ("https://localhost:6443", "", true),
            ("https://127.0.0.2", "", true),
            ("https://[::1]", "", true),
            ("https://api.corp.test", "other.test, CORP.test", true),
            ("https://corp.test", "corp.test", true),
            ("https://corp.test", ".corp.test", false),
            ("https://api.corp.test", "*.corp.test", true),
            ("https://notcorp.test", "corp.test", false),
            ("https://corp.test", "corp.test:443", true),
            ("https://corp.test:6443", "corp.test:443", false),
            ("https://192.0.2.7", "192.0.2.0/24", true),
            ("https://192.0.2.7", "192.0.2.8/29", false),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://[2001:db8::1]", "2001:db8::/32", true),
            ("https://[2001:db8::1]", "[2001:db8::1]:443", true),
            ("https://192.0.2.7", "*", true),
        ] {
            let proxy = chosen(server, &[("HTTPS_PROXY", "http://proxy"), ("no_proxy", no_proxy)]);
            assert_eq!(proxy.is_none(), exempt, "{server} with {no_proxy}");
        }
    }
}
