//! The exec plugins that the operator lets records use, in the provider file of SIG Multicluster (KEP-5339).
//!
//! A record's author is not trusted. They choose no command, argument or variable, only the values in `input.rs`, and a
//! provider's credential goes only to the servers that the operator listed.

mod input;
mod server_pattern;
#[cfg(test)]
mod tests;

use std::path::Path;

use http::Uri;
use serde::Deserialize;

pub use self::input::ProviderInput;
use self::server_pattern::ServerPattern;
use super::error::KubeconfigError;
use super::model::{Cluster, Exec, Extension, User};
use super::resolve::{EXEC_EXTENSION, plugin};
use super::syntax;
use crate::client::endpoint::{Credential, Endpoint, ExecPlugin, InteractiveMode};
use crate::client::run_limit::RunLimit;

const FLAG: &str = "--credential-providers";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    providers: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    name: String,
    exec_config: Exec,
    servers: Vec<String>,
    roles: Option<Vec<String>>,
    #[serde(rename = "profileSourcedCLIArgsPolicy")]
    arguments_policy: Option<String>,
    #[serde(rename = "profileSourcedEnvVarsPolicy")]
    variables_policy: Option<String>,
}

/// In the order of the file.
#[derive(Default)]
pub struct CredentialProviders(Vec<CredentialProvider>);

pub struct CredentialProvider {
    pub name: String,
    exec: Exec,
    servers: Vec<ServerPattern>,
    roles: Vec<String>,
    run_limit: RunLimit,
}

impl CredentialProviders {
    pub fn load(path: &Path) -> Result<Self, KubeconfigError> {
        let bytes = std::fs::read(path).map_err(|error| KubeconfigError::unreadable(path, &error))?;
        let origin = path.display().to_string();
        let invalid = |cause: String| KubeconfigError::Invalid(format!("{origin}: {cause}"));
        let file: File = syntax::parse(&bytes, &origin)?.ok_or_else(|| invalid("the file is empty".to_owned()))?;
        let mut providers = Self::default();

        for entry in file.providers {
            let name = entry.name.clone();
            if providers.named(&name).is_ok() {
                return Err(invalid(format!("two providers have the name {name:?}")));
            }
            let provider = CredentialProvider::new(entry, path.parent().unwrap_or(path));
            providers.0.push(provider.map_err(|cause| invalid(format!("the provider {name:?}: {cause}")))?);
        }
        Ok(providers)
    }

    pub fn iter(&self) -> impl Iterator<Item = &CredentialProvider> {
        self.0.iter()
    }

    pub fn named(&self, name: &str) -> Result<&CredentialProvider, String> {
        self.iter().find(|provider| provider.name == name).ok_or_else(|| format!("{FLAG} has no provider {name:?}"))
    }

    pub fn for_server(&self, server: &Uri) -> Result<&CredentialProvider, String> {
        self.iter()
            .find(|provider| provider.lists(server))
            .ok_or_else(|| format!("no provider in {FLAG} lists its server"))
    }
}

impl CredentialProvider {
    /// A command with a relative path is relative to `folder`.
    fn new(entry: Entry, folder: &Path) -> Result<Self, String> {
        if [&entry.arguments_policy, &entry.variables_policy]
            .into_iter()
            .flatten()
            .any(|it| it != "Ignore" && !it.is_empty())
        {
            return Err(
                "kubefan takes no argument or variable from a record, so its policies must be Ignore".to_owned()
            );
        }

        if entry.servers.is_empty() {
            return Err("servers must list the servers that may get its credentials".to_owned());
        }
        let mut user = User { exec: Some(entry.exec_config.clone()), ..User::default() };
        user.resolve_paths(folder);
        let provider = Self {
            name: entry.name,
            exec: user.exec.unwrap_or(entry.exec_config),
            servers: entry.servers.iter().map(|text| ServerPattern::parse(text)).collect::<Result<_, _>>()?,
            roles: entry.roles.unwrap_or_default(),
            run_limit: RunLimit::default(),
        };
        let template = plugin(&provider.exec, &Cluster::default(), &Endpoint::new(Uri::default()))?;
        input::check_template(&template, &provider.roles).map(|()| provider)
    }

    fn lists(&self, server: &Uri) -> bool {
        self.servers.iter().any(|pattern| pattern.matches(server))
    }

    /// Returns the endpoint with this provider as its only credential.
    pub fn authenticate(&self, endpoint: Endpoint, input: &ProviderInput) -> Result<Endpoint, String> {
        let plugin =
            self.plugin(&endpoint, input).map_err(|cause| format!("the credential provider {} {cause}", self.name))?;
        Ok(Endpoint { credential: Credential::Exec(plugin), client_certificate: None, ..endpoint })
    }

    fn plugin(&self, endpoint: &Endpoint, input: &ProviderInput) -> Result<ExecPlugin, String> {
        if !self.lists(&endpoint.server) {
            return Err(format!("does not list the server {}", endpoint.server.to_string().trim_end_matches('/')));
        }
        // With any of these, another server than the listed one could receive the credential.
        let settings = [
            ("a proxy of its own", endpoint.proxy_url.is_some()),
            ("a TLS server name", endpoint.tls_server_name.is_some()),
            ("no TLS verification", endpoint.insecure),
        ];

        if let Some((setting, _)) = settings.into_iter().find(|(_, is_set)| *is_set) {
            return Err(format!("is not used for a record with {setting}"));
        }
        let config = input
            .config
            .map(|config| Extension { name: Some(EXEC_EXTENSION.to_owned()), extension: Some(config.clone()) });
        let server = Some(endpoint.server.to_string().trim_end_matches('/').to_owned());
        let cluster = Cluster { server, extensions: Some(vec![config]), ..Cluster::default() };
        let filled = input.fill(plugin(&self.exec, &cluster, endpoint)?, &self.roles)?;
        Ok(ExecPlugin { interactive: InteractiveMode::Never, run_limit: Some(self.run_limit.clone()), ..filled })
    }
}
