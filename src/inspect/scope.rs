//! The members that the questions are about: those of a fleet, or one.

use http::Uri;
use percent_encoding::percent_decode_str;

use crate::api::names::{FLEET_OF_ALL, PROXY_PATH, fleet_member_path};
use crate::query::AT;

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Fleet(String),
    /// With `fleet`, it is reached below that fleet's URL.
    Member {
        name: String,
        fleet: Option<String>,
    },
}

impl Default for Scope {
    fn default() -> Self {
        Self::Fleet(FLEET_OF_ALL.to_owned())
    }
}

impl Scope {
    /// A per-cluster URL is the member's own API, which takes none.
    pub(super) fn has_queries(&self) -> bool {
        matches!(self, Self::Fleet(_))
    }

    /// Splits the URL of a fleet view, or a per-cluster URL, into the hub's URL and the scope.
    pub fn split(server: &Uri) -> Option<(Uri, Self)> {
        let server = server.to_string();
        let (hub, view) = server.trim_end_matches('/').rsplit_once(PROXY_PATH)?;
        let scope = match *view.split('/').collect::<Vec<_>>() {
            ["", "fleets", name, "proxy"] | ["", "fleets", name, "proxy", AT, _] => Self::Fleet(name.to_owned()),
            ["", "clusters", name, "proxy"] => Self::Member { name: name.to_owned(), fleet: None },
            ["", "fleets", fleet, "proxy", "members", name] => {
                Self::Member { name: name.to_owned(), fleet: Some(fleet.to_owned()) }
            }
            _ => return None,
        };
        Some((hub.parse().ok()?, scope))
    }

    /// The past moment at which a fleet view's URL is fixed, as it is written there.
    pub fn moment_of(server: &Uri) -> Option<String> {
        let (_, view) = server.path().trim_end_matches('/').rsplit_once(PROXY_PATH)?;
        let ["", "fleets", _, "proxy", AT, moment] = *view.split('/').collect::<Vec<_>>() else { return None };
        Some(percent_decode_str(moment).decode_utf8_lossy().into_owned())
    }

    /// The path of its `Fleet` or `Cluster`.
    pub(super) fn object_path(&self) -> String {
        match self {
            Self::Fleet(name) => format!("{PROXY_PATH}/fleets/{name}"),
            Self::Member { name, .. } => format!("{PROXY_PATH}/clusters/{name}"),
        }
    }

    /// The path of its Kubernetes API.
    pub fn api_path(&self) -> String {
        match self {
            Self::Member { name, fleet: Some(fleet) } => fleet_member_path(fleet, name),
            _ => format!("{}/proxy", self.object_path()),
        }
    }

    /// The fleet that its requests go through.
    pub fn fleet(&self) -> Option<&str> {
        match self {
            Self::Fleet(name) => Some(name),
            Self::Member { fleet, .. } => fleet.as_deref(),
        }
    }
}
