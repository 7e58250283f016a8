//! The server with no hub: on loopback, for whoever has its token.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use super::authentication::Authenticator;
use super::authorization::Authorizer;
use super::filters::max_in_flight::Limits;
use super::listener::{listen, run};
use super::metrics::Metrics;
use super::state::{Lifecycle, Server};
use crate::client::{Credential, Endpoint, Sensitive};
use crate::fleet::FleetContext;
use crate::members::Registry;
use crate::members::memory::MemoryBudget;
use crate::server::certificate::ServingCertificate;

pub struct LocalServer {
    /// How to reach it, token included.
    pub endpoint: Endpoint,
}

impl LocalServer {
    /// Serves for as long as the process runs. Port 0 is any free one.
    pub fn start(port: u16, member_timeout: Duration, registry: Arc<Registry>) -> anyhow::Result<Self> {
        let listener = listen((Ipv4Addr::LOCALHOST, port).into())?;
        let (certificate, ca_pem) = ServingCertificate::ephemeral()?;
        let token = Sensitive::random(32)?;
        let endpoint = Endpoint {
            ca_pem: Some(ca_pem.into_bytes()),
            credential: Credential::Token(token.clone()),
            ..Endpoint::new(format!("https://{}", listener.local_addr()?).parse()?)
        };
        let server = Server {
            certificate,
            authenticator: Authenticator::Token(token),
            authorizer: Arc::new(Authorizer { reviews: None, allow_writes: false }),
            fleet: Arc::new(FleetContext {
                registry,
                hub: None,
                member_timeout,
                extra_mirrored: Vec::new(),
                schemas: Default::default(),
            }),
            limits: Limits::new(0, 0),
            memory: MemoryBudget::new(usize::MAX),
            unauthenticated: Arc::default(),
            metrics: Metrics::default(),
            allowed_origins: Vec::new(),
            compresses: false,
            lifecycle: Lifecycle::default(),
        };
        tokio::spawn(run(Arc::new(server), listener));
        Ok(Self { endpoint })
    }
}
