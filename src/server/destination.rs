//! Which part of kubefan a path is for.

use crate::api::names::{MIRROR_GROUP, PROXY_GROUP, VERSION};
use crate::api::path::Path;
use crate::api::request_info::Call;

/// `apis`, group, version, resource, name and `proxy`.
const PROXY_SEGMENTS: usize = 6;

#[derive(Clone, PartialEq)]
pub enum Destination {
    Public(Page),
    /// kubefan's own discovery and OpenAPI, and every path that is nothing at all.
    Description,
    Metrics,
    Inventory,
    Cluster(String),
    Fleet(String),
    Mirror,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Liveness,
    Readiness,
    Version,
}

impl Destination {
    pub fn of(path: &Path) -> Self {
        match *path.segments().as_slice() {
            ["livez" | "healthz"] | ["livez" | "healthz" | "readyz", "ping"] => Self::Public(Page::Liveness),
            ["readyz"] => Self::Public(Page::Readiness),
            ["version"] => Self::Public(Page::Version),
            ["metrics"] => Self::Metrics,
            ["apis", PROXY_GROUP, VERSION, "clusters", name, "proxy", ..] => Self::Cluster(name.to_owned()),
            ["apis", PROXY_GROUP, VERSION, "fleets", name, "proxy", ..] => Self::Fleet(name.to_owned()),
            ["apis", PROXY_GROUP, VERSION, ref rest @ ..] => match rest.strip_prefix(&["watch"]).unwrap_or(rest) {
                ["clusters" | "fleets"] | ["clusters" | "fleets", _] => Self::Inventory,
                _ => Self::Description,
            },
            ["apis", MIRROR_GROUP, VERSION, _, ..] => Self::Mirror,
            _ => Self::Description,
        }
    }

    /// The request as it is behind the door.
    pub fn enter(&self, call: Call) -> Call {
        if matches!(self, Self::Cluster(_) | Self::Fleet(_)) { call.inner(PROXY_SEGMENTS) } else { call }
    }

    pub fn label(&self) -> &'static str {
        match self {
            Self::Public(_) => "health",
            Self::Description => "discovery",
            Self::Metrics => "metrics",
            Self::Inventory => "inventory",
            Self::Cluster(_) => "cluster",
            Self::Fleet(_) => "fleet",
            Self::Mirror => "mirror",
        }
    }
}
