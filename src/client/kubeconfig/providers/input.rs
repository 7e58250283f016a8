//! The values that a record gives a provider, and the places that the operator left for them.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::client::endpoint::{ExecPlugin, Sensitive};

const CLUSTER_NAME: &str = "$(CLUSTER_NAME)";
const ROLE: &str = "$(ROLE)";
const MAX_VALUE_BYTES: usize = 2048;

#[derive(Default)]
pub struct ProviderInput<'a> {
    pub cluster_name: Option<&'a str>,
    pub role: Option<&'a str>,
    /// A ClusterProfile's exec extension. Only a provider with `provideClusterInfo` gets it, as data.
    pub config: Option<&'a Value>,
}

fn texts(plugin: &ExecPlugin) -> impl Iterator<Item = &str> {
    plugin.args.iter().chain(plugin.env.iter().map(|(_, value)| value)).map(Sensitive::expose)
}

pub(super) fn check_template(plugin: &ExecPlugin, roles: &[String]) -> Result<(), String> {
    if texts(plugin).any(|text| text.replace(CLUSTER_NAME, "").replace(ROLE, "").contains("$(")) {
        return Err(format!("the only values that a record can give are {CLUSTER_NAME} and {ROLE}"));
    }
    if texts(plugin).any(|text| text.contains(ROLE)) == roles.is_empty() {
        return Err(format!("{ROLE} and roles go together: roles lists those that a record may name"));
    }
    Ok(())
}

impl ProviderInput<'_> {
    /// The error is a phrase to follow "the credential provider NAME".
    pub(super) fn fill(&self, mut plugin: ExecPlugin, roles: &[String]) -> Result<ExecPlugin, String> {
        let cluster_name = match self.cluster_name {
            _ if !texts(&plugin).any(|text| text.contains(CLUSTER_NAME)) => "",
            Some(name) if is_plain(name, "-_.") => name,
            Some(_) => {
                return Err("takes a cluster's name of letters, digits, hyphens, underscores and dots".to_owned());
            }
            None => return Err("needs the cluster's name, and the record gives none".to_owned()),
        };

        let is_listed = |role| roles.iter().any(|pattern| WildMatch::new(pattern).matches(role));
        match self.role {
            // The AWS command line would read a value such as `file://…` from that place.
            Some(role) if is_plain(role, "-_.+=,@:/") && !role.contains("://") && is_listed(role) => {}
            Some(_) => return Err("does not list the role that the record names".to_owned()),
            // Without it, the flag before it would take the next argument.
            None if plugin.args.iter().any(|argument| argument.expose() == ROLE) => {
                return Err("needs a role, and the record names none".to_owned());
            }
            None => {
                plugin.args.retain(|argument| !argument.expose().contains(ROLE));
                plugin.env.retain(|(_, value)| !value.expose().contains(ROLE));
            }
        }

        for text in plugin.args.iter_mut().chain(plugin.env.iter_mut().map(|(_, value)| value)) {
            let filled = text.expose().replace(CLUSTER_NAME, cluster_name).replace(ROLE, self.role.unwrap_or_default());
            *text = Sensitive::new(filled);
        }
        Ok(plugin)
    }
}

/// Such a value is no flag, and stays one word even if the plugin is a shell script.
fn is_plain(value: &str, punctuation: &str) -> bool {
    value.len() <= MAX_VALUE_BYTES
        && value.starts_with(|first: char| first.is_ascii_alphanumeric())
        && value.chars().all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}
