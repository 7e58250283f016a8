//! A member record: what a source says about one member.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::agent::AgentCredential;
use crate::api::names::{ACCESS_ANNOTATION, IDENTITY_PREFIX_ANNOTATION, WITH_SECRETS_ANNOTATION};
use crate::client::Endpoint;

/// The source of the records that `kubefan join` writes.
pub const JOINED_SOURCE: &str = "joined";
/// The source of a member that stands for imported records that could never be listed.
pub const UNLISTED_SOURCE: &str = "unlisted";
/// On a member whose labels could never be read. No fleet selects it by a label, or by the lack of one.
pub const LABELS_UNKNOWN_LABEL: &str = "kubefan.io/labels-unknown";

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub source: &'static str,
    /// Where the record is kept, for messages: `Secret argocd/prod`.
    pub origin: String,
    pub labels: BTreeMap<String, String>,
    pub created: Option<Timestamp>,
    pub access: Access,
    /// The error says why the record cannot be used, and is shown to callers.
    pub connection: Result<Connection, String>,
    /// The member that has the same server and user. The fleet asks an alias only when a request names it.
    pub alias_of: Option<String>,
}

/// How kubefan reaches a member.
#[derive(Clone, Debug, PartialEq)]
pub enum Connection {
    Dialed(Box<Endpoint>),
    Agent(AgentRecord),
}

#[derive(Clone, Debug, PartialEq)]
pub struct AgentRecord {
    /// The Secret's. A name that is joined again is another member.
    pub uid: String,
    pub created: Option<Timestamp>,
    /// The uid of the member's namespace `kube-system`, if `join` could read it.
    pub cluster_uid: Option<String>,
    /// A record from Git may hold none.
    pub credential: Option<AgentCredential>,
    pub credential_expiry: Option<Timestamp>,
}

impl From<Endpoint> for Connection {
    fn from(endpoint: Endpoint) -> Self {
        Self::Dialed(Box::new(endpoint))
    }
}

impl Record {
    /// Such a member passes every selector of labels, since those that it stands for might.
    pub fn stands_for_unlisted(&self) -> bool {
        self.source == UNLISTED_SOURCE
    }

    /// `None` for an agent's member, and for a record that cannot be used.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.connection {
            Ok(Connection::Dialed(endpoint)) => Some(endpoint),
            _ => None,
        }
    }

    pub fn agent(&self) -> Option<&AgentRecord> {
        match &self.connection {
            Ok(Connection::Agent(agent)) => Some(agent),
            _ => None,
        }
    }

    pub fn credential_expiry(&self) -> Option<Timestamp> {
        self.agent().map_or_else(|| self.endpoint()?.credential_expiry(), |agent| agent.credential_expiry)
    }
}

/// Who decides what a caller may see on a member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// kubefan and the hub's RBAC.
    Viewer { with_secrets: bool },
    /// The member's RBAC, for the caller.
    Impersonate { prefix: Option<String> },
    /// The member's RBAC, for the credential, which is the caller's own.
    Owner,
}

impl Access {
    /// `default` is the mode, by name, of a record that states none.
    pub fn from_annotations(annotations: &BTreeMap<String, String>, default: &str) -> Result<Self, String> {
        let annotation = |key: &str| annotations.get(key).map(String::as_str);
        match annotation(ACCESS_ANNOTATION).unwrap_or(default) {
            "viewer" => match annotation(WITH_SECRETS_ANNOTATION) {
                None | Some("false") => Ok(Self::Viewer { with_secrets: false }),
                Some("true") => Ok(Self::Viewer { with_secrets: true }),
                Some(other) => Err(format!("{WITH_SECRETS_ANNOTATION} must be true or false, not {other:?}")),
            },
            "impersonate" => match annotation(IDENTITY_PREFIX_ANNOTATION).filter(|prefix| !prefix.is_empty()) {
                // Such a prefix could complete a caller's name to one of the member's own.
                Some(prefix) if prefix.starts_with("system:") || "system:".starts_with(prefix) => {
                    Err(format!("{IDENTITY_PREFIX_ANNOTATION} must not lead to names that begin with system:"))
                }
                prefix => Ok(Self::Impersonate { prefix: prefix.map(str::to_owned) }),
            },
            other => Err(format!("{ACCESS_ANNOTATION} must be viewer or impersonate, not {other:?}")),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Viewer { .. } => "viewer",
            Self::Impersonate { .. } => "impersonate",
            Self::Owner => "owner",
        }
    }

    pub fn impersonates(&self) -> bool {
        matches!(self, Self::Impersonate { .. })
    }
}
