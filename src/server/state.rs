//! What all requests share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::authentication::Authenticator;
use super::authorization::Authorizer;
use super::certificate::ServingCertificate;
use super::connection::UnauthenticatedConnections;
use super::filters::cors::Origin;
use super::filters::max_in_flight::Limits;
use super::metrics::Metrics;
use crate::fleet::FleetContext;
use crate::memory::MemoryBudget;
use crate::server::agents::Replica;

pub struct Server {
    pub certificate: Arc<ServingCertificate>,
    pub authenticator: Authenticator,
    pub authorizer: Arc<Authorizer>,
    pub fleet: Arc<FleetContext>,
    pub replica: Replica,
    pub limits: Limits,
    pub memory: Arc<MemoryBudget>,
    pub unauthenticated: Arc<UnauthenticatedConnections>,
    pub metrics: Metrics,
    pub allowed_origins: Vec<Origin>,
    /// Whether lists are compressed for the callers who accept that.
    pub compresses: bool,
    pub lifecycle: Lifecycle,
}

#[derive(Default)]
pub struct Lifecycle {
    /// While the hub has not yet reached this pod, `/readyz` fails, so that a rollout keeps the pods that it does reach.
    pub awaits_hub: AtomicBool,
    /// From here on `/readyz` fails, but requests are still served.
    pub shutdown_initiated: CancellationToken,
    /// From here on no connection is accepted, and long-running requests are ended.
    pub stopping: CancellationToken,
    pub(super) tasks: TaskTracker,
}
