//! kube-apiserver's `--oidc-*` flags.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jsonwebtoken::Algorithm;

use crate::server::oidc::{ClaimRules, KeySet, OidcAuthenticator, https_url};

/// Asymmetric only: with an HMAC, anyone could sign a token with the issuer's public key.
const ALGORITHMS: [&str; 8] = ["RS256", "RS384", "RS512", "ES256", "ES384", "PS256", "PS384", "PS512"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "OpenID Connect")]
pub struct OidcFlags {
    /// Accept ID tokens from this HTTPS issuer
    #[arg(long, value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer_url: Option<String>,

    /// The audience that a token must name
    #[arg(long, value_name = "ID", requires = "oidc_issuer_url")]
    oidc_client_id: Option<String>,

    /// The CAs that vouch for the issuer [default: the system's]
    #[arg(long, value_name = "FILE", requires = "oidc_issuer_url")]
    oidc_ca_file: Option<PathBuf>,

    /// The claim that holds the user's name
    #[arg(long, value_name = "CLAIM", default_value = "sub", requires = "oidc_issuer_url")]
    oidc_username_claim: String,

    /// Put before each user name; `-` for nothing [default: "ISSUER#", or nothing for the claim `email`]
    #[arg(long, value_name = "PREFIX", requires = "oidc_issuer_url")]
    oidc_username_prefix: Option<String>,

    /// The claim that holds the user's groups, as a string or a list of them
    #[arg(long, value_name = "CLAIM", requires = "oidc_issuer_url")]
    oidc_groups_claim: Option<String>,

    /// Put before each group name
    #[arg(long, value_name = "PREFIX", requires = "oidc_issuer_url")]
    oidc_groups_prefix: Option<String>,

    /// The algorithms with which a token may be signed
    #[arg(
        long,
        value_name = "ALGORITHMS",
        value_delimiter = ',',
        default_value = "RS256",
        requires = "oidc_issuer_url",
        value_parser = PossibleValuesParser::new(ALGORITHMS).try_map(|name| name.parse::<Algorithm>()),
    )]
    oidc_signing_algs: Vec<Algorithm>,

    /// A claim that a token must have, with this value; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "oidc_issuer_url", value_parser = key_and_value)]
    oidc_required_claim: Vec<(String, String)>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).ok_or("write KEY=VALUE")
}

impl OidcFlags {
    /// `None` without an issuer. The issuer is first contacted for a token, so an outage does not prevent startup.
    pub fn authenticator(&self) -> anyhow::Result<Option<OidcAuthenticator>> {
        let (Some(issuer), Some(client_id)) = (&self.oidc_issuer_url, &self.oidc_client_id) else { return Ok(None) };
        ensure!(
            https_url(issuer).is_some() && !issuer.contains(['?', '#']),
            "--oidc-issuer-url must be an https URL with no password, query or fragment"
        );

        ensure!(!client_id.is_empty(), "--oidc-client-id must not be empty");
        let ca_pem = self
            .oidc_ca_file
            .as_ref()
            .map(|path| std::fs::read(path).with_context(|| format!("cannot read --oidc-ca-file {}", path.display())));
        let username_prefix = match self.oidc_username_prefix.as_deref().unwrap_or_default() {
            "" if self.oidc_username_claim != "email" => format!("{issuer}#"),
            "-" => String::new(),
            prefix => prefix.to_owned(),
        };

        Ok(Some(OidcAuthenticator {
            issuer: issuer.clone(),
            client_id: client_id.clone(),
            algorithms: self.oidc_signing_algs.clone(),
            keys: KeySet::new(issuer, ca_pem.transpose()?).context("cannot use the OIDC issuer")?,
            rules: ClaimRules {
                username_claim: self.oidc_username_claim.clone(),
                username_prefix,
                groups_claim: self.oidc_groups_claim.clone(),
                groups_prefix: self.oidc_groups_prefix.clone().unwrap_or_default(),
                required: self.oidc_required_claim.clone(),
            },
        }))
    }
}
