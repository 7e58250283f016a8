//! What a command learns of a local server.

use serde::{Deserialize, Serialize};

use crate::client::Credential;
use crate::members::Member;

#[derive(Serialize, Deserialize)]
pub struct Status {
    /// Holds the server's token.
    pub kubeconfig: String,
    pub members: Vec<MemberStatus>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct MemberStatus {
    pub name: String,
    /// The version, or why the member is not ready.
    pub version: Result<String, String>,
    pub alias_of: Option<String>,
    pub has_plugin_failed: bool,
}

/// The new kubeconfig, or why the members stay as they were.
pub type Update = Result<String, String>;

impl MemberStatus {
    pub(super) fn of(member: &Member) -> Self {
        let health = member.health();
        let record = &member.record;
        let runs_plugin = record.endpoint().is_some_and(|it| matches!(it.credential, Credential::Exec(_)));
        let version = match health.ready {
            true => Ok(health.git_version().to_owned()),
            false if runs_plugin && !health.is_probed() => {
                Err("it or its credential plugin has not answered yet".to_owned())
            }
            false => Err(health.message.clone()),
        };
        let has_plugin_failed = health.reason == "CredentialPluginFailed";
        Self { name: record.name.clone(), version, alias_of: record.alias_of.clone(), has_plugin_failed }
    }
}
