//! What each tool takes. The comments on the fields are what the agent reads.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clusters {
    /// A selector on the clusters' own labels, such as `env=prod`.
    #[serde(default)]
    pub labels: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Find {
    /// Part of a name, image, IP address or host, in any case. It is literal.
    pub text: String,
    /// Only objects that are not Healthy.
    pub unhealthy: bool,
    /// Only objects with an image that matches this regular expression.
    pub image: String,
    /// Only objects that refer to this one, such as `secret/db`, `configmap/shop/settings` or `node/a`.
    pub uses: String,
    /// Types as kubectl names them, joined by commas, or `*` for all. By default workloads, pods, Services, Ingresses,
    /// routes, ConfigMaps, claims and nodes.
    pub types: String,
    /// By default all.
    pub namespace: String,
    /// A label selector. `kubefan.io/cluster=NAME` and `cluster.kubefan.io/KEY=VALUE` choose clusters.
    pub labels: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// Types as kubectl names them, joined by commas, such as `pods` or `deploy,sts`.
    pub types: String,
    /// Terms joined by commas, such as `restarts>3,select=image,sortBy=-restarts`.
    #[serde(default)]
    pub query: String,
    /// By default all.
    #[serde(default)]
    pub namespace: String,
    /// A label selector, such as `app=web`.
    #[serde(default)]
    pub labels: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Where {
    /// `TYPE/NAME`, such as `deployment/web`, or types joined by commas for all their objects.
    pub target: String,
    /// By default all.
    #[serde(default)]
    pub namespace: String,
    /// A label selector. `kubefan.io/cluster=NAME` and `cluster.kubefan.io/KEY=VALUE` choose clusters.
    #[serde(default)]
    pub labels: String,
    /// Only objects of which some copy is not Healthy.
    #[serde(default)]
    pub unhealthy: bool,
    /// Also show the fields in which the copies differ.
    #[serde(default)]
    pub diff: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    /// `TYPE/NAME`, such as `deployment/web`, or types joined by commas. By default the recorded types, except Events.
    pub target: String,
    /// By default all.
    pub namespace: String,
    /// A label selector. `kubefan.io/cluster=NAME` and `cluster.kubefan.io/KEY=VALUE` choose clusters.
    pub labels: String,
    /// An age such as `3h`, or a time such as `2026-12-30T14:00:00Z`. By default `1h`.
    pub since: String,
    /// The same for the end of the period. By default now.
    pub until: String,
    /// Also show from what to what each object changed.
    pub diff: bool,
    /// Also list changes of status and heartbeats.
    pub status: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    /// As kubectl names it, such as `deployment`.
    pub r#type: String,
    /// `NAME@CLUSTER`, such as `web@east`.
    pub name: String,
    /// Needed if the type has namespaces.
    #[serde(default)]
    pub namespace: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logs {
    /// `NAME@CLUSTER`, such as `web-0@east`.
    pub pod: String,
    pub namespace: String,
    /// Needed if the pod has several.
    #[serde(default)]
    pub container: String,
    /// The log of the run before the last restart.
    #[serde(default)]
    pub previous: bool,
    /// How many of the last lines to read.
    #[serde(default = "default_lines")]
    #[schemars(range(min = 1, max = MAX_LOG_LINES))]
    pub lines: usize,
}

pub const MAX_LOG_LINES: usize = 10_000;

fn default_lines() -> usize {
    200
}
