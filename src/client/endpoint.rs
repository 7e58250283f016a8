//! The address, TLS settings and credential for one API server, like client-go's `rest.Config`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::anyhow;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::Uri;
use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};

use super::run_limit::RunLimit;
use super::token_claims::TokenClaims;

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// Has a scheme and a host, may have a path, and never has a password.
    pub server: Uri,
    /// `None` trusts the system's roots.
    pub ca_pem: Option<Vec<u8>>,
    pub tls_server_name: Option<String>,
    pub insecure: bool,
    /// May hold a password. With `None`, the proxy environment variables apply.
    pub proxy_url: Option<Sensitive>,
    pub client_certificate: Option<ClientCertificate>,
    pub credential: Credential,
    pub impersonation: Option<Impersonation>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientCertificate {
    pub certificate_pem: Vec<u8>,
    pub key_pem: Sensitive,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Credential {
    None,
    Token(Sensitive),
    TokenFile(PathBuf),
    Basic { username: String, password: Sensitive },
    Exec(ExecPlugin),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Impersonation {
    pub user: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExecPlugin {
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<Sensitive>,
    pub env: Vec<(String, Sensitive)>,
    pub install_hint: Option<String>,
    pub interactive: InteractiveMode,
    /// The `spec.cluster` of the plugin's input as JSON, if it asked for one.
    pub cluster_info: Option<Sensitive>,
    pub run_limit: Option<RunLimit>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InteractiveMode {
    Never,
    IfAvailable,
    Always,
}

/// A string that `Debug` redacts. Unlike `SecretString` it can be compared, to detect a rotated credential.
#[derive(Clone)]
pub struct Sensitive(SecretString);

impl Sensitive {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    /// A new token of this many random bytes, safe in a header or a URL.
    pub fn random(length: usize) -> anyhow::Result<Self> {
        let mut bytes = vec![0; length];
        aws_lc_rs::rand::fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
        Ok(Self::new(URL_SAFE_NO_PAD.encode(bytes)))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Sensitive {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

impl fmt::Debug for Sensitive {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[redacted]")
    }
}

impl Endpoint {
    /// An anonymous endpoint that trusts the system's roots.
    pub fn new(server: Uri) -> Self {
        Self {
            server,
            ca_pem: None,
            tls_server_name: None,
            insecure: false,
            proxy_url: None,
            client_certificate: None,
            credential: Credential::None,
            impersonation: None,
        }
    }

    /// When the token (if it is a JWT) or the client certificate expires, whichever comes first.
    pub fn credential_expiry(&self) -> Option<Timestamp> {
        let token = match &self.credential {
            Credential::Token(token) => TokenClaims::of(token.expose()).and_then(|claims| claims.expiry()),
            _ => None,
        };
        let certificate = self.client_certificate.as_ref().and_then(ClientCertificate::expiry);
        token.into_iter().chain(certificate).min()
    }
}

impl ClientCertificate {
    fn expiry(&self) -> Option<Timestamp> {
        let der = CertificateDer::from_pem_slice(&self.certificate_pem).ok()?;
        let (_, certificate) = x509_parser::parse_x509_certificate(&der).ok()?;
        Timestamp::from_second(certificate.validity().not_after.timestamp()).ok()
    }
}

/// The host without an IPv6 literal's brackets, as resolvers and certificates need it.
pub(super) fn bare_host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_start_matches('[').trim_end_matches(']')
}

pub(super) fn host_port(url: &Uri) -> String {
    format!("{}:{}", url.host().unwrap_or_default(), port(url))
}

pub(super) fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(match url.scheme_str() {
        Some("https") => 443,
        Some("socks5" | "socks5h") => 1080,
        _ => 80,
    })
}

/// Parses a URL. Returns it without its user name and password, and those separately.
pub fn split_url(text: &str) -> Option<(Uri, Option<(String, Sensitive)>)> {
    let (scheme, rest) = text.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (userinfo, address) =
        authority.rsplit_once('@').map_or((None, authority), |(userinfo, host)| (Some(userinfo), host));
    let url: Uri = format!("{}://{address}{path}", scheme.to_ascii_lowercase()).parse().ok()?;
    let host = url.host().filter(|host| !host.is_empty())?;

    // `Uri` accepts any text as a port, and the default port would then be dialed.
    if url.port_u16().is_none() && address.trim_end_matches(':') != host {
        return None;
    }
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let userinfo = userinfo.map(|userinfo| userinfo.split_once(':').unwrap_or((userinfo, "")));
    Some((url, userinfo.map(|(user, password)| (decode(user), Sensitive::new(decode(password))))))
}
