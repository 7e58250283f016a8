//! The HTTPS server.

mod audit;
pub mod auth;
pub mod certificate;
mod chain;
mod cors;
mod delivery;
mod destination;
pub mod inventory;
mod limits;
mod listen;
mod local;
mod metrics;
pub mod oidc;
pub mod proxy;
mod routes;
mod tls;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::cors::Origin;
pub use self::limits::Limits;
pub use self::listen::{listen, run};
pub use self::local::LocalServer;
pub use self::metrics::Metrics;
use crate::fleet::Fleets;
use crate::server::auth::{Authenticator, Gate};
use crate::server::certificate::ServingCertificate;

/// All that requests share.
pub struct Server {
    pub certificate: Arc<ServingCertificate>,
    pub authenticator: Authenticator,
    pub gate: Arc<Gate>,
    pub fleets: Arc<Fleets>,
    pub limits: Limits,
    pub metrics: Metrics,
    pub allowed_origins: Vec<Origin>,
    /// Whether lists are compressed for the callers who accept that.
    pub compresses: bool,
    pub lifecycle: Lifecycle,
}

#[derive(Default)]
pub struct Lifecycle {
    /// The server is unready, and still serves.
    pub leaving: CancellationToken,
    /// It takes no more requests, and ends those that would go on for ever.
    pub stopping: CancellationToken,
    tasks: TaskTracker,
}
