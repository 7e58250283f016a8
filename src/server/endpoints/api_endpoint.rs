//! Which endpoint a path belongs to.

use crate::api::names::{MIRROR_GROUP, PROXY_GROUP, VERSION};
use crate::api::path::Path;
use crate::api::request_info::RequestInfo;
use crate::query::AT;

/// `apis`, group, version, resource, name and `proxy`.
const PROXY_SEGMENTS: usize = 6;

#[derive(Clone, PartialEq)]
pub enum ApiEndpoint {
    Public(PublicPath),
    /// kubefan's own discovery and OpenAPI, and every unknown path.
    Discovery,
    Metrics,
    /// The resources `clusters`, `fleets` and `fleets/members`.
    OwnResources,
    /// A per-cluster URL. The one below a fleet's URL is for callers whom the hub lets through to that fleet alone.
    Cluster {
        name: String,
        fleet: Option<String>,
    },
    Fleet(String),
    /// The same list as `fleets/members`, below the fleet's URL, where the hub lets the holders of grants through.
    FleetMembers(String),
    Mirror,
    /// Where this member's agents dial.
    Tunnel(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum PublicPath {
    Liveness,
    Readiness,
    Version,
}

impl ApiEndpoint {
    pub fn of(path: &Path) -> Self {
        match *path.segments().as_slice() {
            ["livez" | "healthz"] | ["livez" | "healthz" | "readyz", "ping"] => Self::Public(PublicPath::Liveness),
            ["readyz"] => Self::Public(PublicPath::Readiness),
            ["version"] => Self::Public(PublicPath::Version),
            ["metrics"] => Self::Metrics,
            ["apis", PROXY_GROUP, VERSION, "clusters", name, "proxy", ..] => {
                Self::Cluster { name: name.to_owned(), fleet: None }
            }
            ["apis", PROXY_GROUP, VERSION, "fleets", fleet, "proxy", "members", name, ..] => {
                Self::Cluster { name: name.to_owned(), fleet: Some(fleet.to_owned()) }
            }
            ["apis", PROXY_GROUP, VERSION, "fleets", fleet, "proxy", "members"] => Self::FleetMembers(fleet.to_owned()),
            ["apis", PROXY_GROUP, VERSION, "fleets", _, "members"] => Self::OwnResources,
            ["apis", PROXY_GROUP, VERSION, "fleets", name, "proxy", ..] => Self::Fleet(name.to_owned()),
            ["apis", PROXY_GROUP, VERSION, ref rest @ ..] => match rest.strip_prefix(&["watch"]).unwrap_or(rest) {
                ["clusters" | "fleets"] | ["clusters" | "fleets", _] => Self::OwnResources,
                ["clusters", name, "tunnel"] => Self::Tunnel((*name).to_owned()),
                _ => Self::Discovery,
            },
            ["apis", MIRROR_GROUP, VERSION, _, ..] => Self::Mirror,
            _ => Self::Discovery,
        }
    }

    /// The request that is addressed to the member or the fleet. `at/TIME` after a fleet's URL becomes a parameter.
    pub fn strip_prefix(&self, info: RequestInfo) -> RequestInfo {
        match self {
            Self::Cluster { fleet: Some(_), .. } => info.strip_prefix(PROXY_SEGMENTS + 2),
            Self::Fleet(_) => match info.path.segments()[PROXY_SEGMENTS..] {
                [AT, moment, ..] => {
                    let moment = moment.to_owned();
                    info.strip_prefix(PROXY_SEGMENTS + 2).with_parameter(AT, &moment)
                }
                _ => info.strip_prefix(PROXY_SEGMENTS),
            },
            Self::Cluster { .. } | Self::FleetMembers(_) => info.strip_prefix(PROXY_SEGMENTS),
            _ => info,
        }
    }

    /// The value of the metrics' label `door`.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Public(_) => "health",
            Self::Discovery => "discovery",
            Self::Metrics => "metrics",
            Self::OwnResources | Self::FleetMembers(_) => "inventory",
            Self::Cluster { .. } => "cluster",
            Self::Fleet(_) => "fleet",
            Self::Mirror => "mirror",
            Self::Tunnel(_) => "tunnel",
        }
    }
}
