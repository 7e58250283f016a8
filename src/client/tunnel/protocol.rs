//! What a replica and an agent agree on. Agents are upgraded later than the hub, so none of it may change its meaning: a
//! change needs a new subprotocol beside this one.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::names::PROXY_PATH;

/// The WebSocket subprotocol. An agent offers all that it speaks, and the replica chooses.
pub const VERSION_1: &str = "v1.tunnel.kubefan.io";
/// In the request: the uid of the member's namespace `kube-system`.
pub const CLUSTER_UID_HEADER: &str = "kubefan-cluster-uid";
/// In the request: the replicas to which this agent has a tunnel, separated by commas. Each of them answers 409.
pub const REACHED_HEADER: &str = "kubefan-reached-replicas";
/// In the 101: the replica that answered.
pub const REPLICA_HEADER: &str = "kubefan-replica";
/// The only target of a CONNECT. It is no address: the agent alone knows where its API server is.
pub const API_SERVER: &str = "api-server:443";
/// The replica puts [`Replicas`] here, at first and at each change.
pub const REPLICAS_URL: &str = "http://agent/replicas";
/// An agent refuses this URL like any other that it does not know. The refusal shows that it runs.
pub const LIVENESS_URL: &str = "http://agent/liveness";

/// Both ends ping a quiet tunnel, and so notice a dead one within the sum of these.
pub const PING_INTERVAL: Duration = Duration::from_secs(5);
pub const PING_TIMEOUT: Duration = Duration::from_secs(9);
/// A stream of HTTP/2 is always read at once. Only an exec or a port-forward can leave this much unread.
pub const STREAM_WINDOW: u32 = 1 << 20;
/// Far above the sum of the stream windows, so that a stalled stream blocks no other.
pub const CONNECTION_WINDOW: u32 = 1 << 30;

/// Which replicas an agent must reach. The hub chooses the replica for each dial, so it dials until it has them all.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Replicas {
    pub names: BTreeSet<String>,
    /// False if the replica cannot tell whether there are others.
    pub is_complete: bool,
    /// The least time between an agent's dials. It grows with the fleet, since all agents dial for a new replica at once.
    pub redial_milliseconds: u32,
}

/// The subresource `tunnel`, by the verb `watch`. To the hub a plain get is a short request, so each tunnel would take one of
/// its seats for requests in flight for as long as it lasts.
pub fn path(member: &str) -> String {
    format!("{PROXY_PATH}/watch/clusters/{member}/tunnel")
}
