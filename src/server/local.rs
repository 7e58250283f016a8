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
use crate::history::History;
use crate::members::Registry;
use crate::memory::MemoryBudget;
use crate::query::HealthRules;
use crate::server::certificate::ServingCertificate;

pub struct LocalConfig {
    /// On loopback. The first that is free is used, and 0 is any free one.
    pub ports: Vec<u16>,
    pub member_timeout: Duration,
    pub memory_budget: usize,
    pub allow_writes: bool,
    pub health_rules: HealthRules,
    pub history: Option<Arc<History>>,
    /// For advice: the command that runs kubectl against such a server, with writes allowed.
    pub kubectl: String,
}

pub struct LocalServer {
    /// How to reach it, token included.
    pub endpoint: Endpoint,
    server: Arc<Server>,
}

impl LocalServer {
    /// Serves for as long as the process runs.
    pub fn start(config: LocalConfig, registry: Arc<Registry>) -> anyhow::Result<Self> {
        let LocalConfig { ports, member_timeout, memory_budget, allow_writes, health_rules, history, kubectl } = config;
        let listen_on = |port: &u16| listen((Ipv4Addr::LOCALHOST, *port).into());
        let (last, preferred) = ports.split_last().unwrap_or((&0, &[]));
        let listener = preferred.iter().find_map(|port| listen_on(port).ok()).map_or_else(|| listen_on(last), Ok)?;
        let (certificate, ca_pem) = ServingCertificate::ephemeral()?;
        let token = Sensitive::random(32)?;
        let endpoint = Endpoint {
            ca_pem: Some(ca_pem.into_bytes()),
            credential: Credential::Token(token.clone()),
            ..Endpoint::new(format!("https://{}", listener.local_addr()?).parse()?)
        };

        let lifecycle = Lifecycle::default();
        let server = Arc::new(Server {
            certificate,
            authenticator: Authenticator::Token(token),
            authorizer: Arc::new(Authorizer {
                reviews: None,
                grants: Arc::default(),
                registry: registry.clone(),
                allow_writes,
                kubectl,
            }),
            fleet: Arc::new(FleetContext {
                registry,
                hub: None,
                member_timeout,
                extra_mirrored: Vec::new(),
                health_rules,
                history,
                schemas: Default::default(),
                viewers: Default::default(),
                version_logs: Default::default(),
                next_pages: Default::default(),
                stopping: lifecycle.stopping.clone(),
            }),
            replica: Default::default(),
            limits: Limits::new(0, 0),
            memory: MemoryBudget::for_one_user(memory_budget),
            unauthenticated: Arc::default(),
            metrics: Metrics::default(),
            allowed_origins: Vec::new(),
            compresses: false,
            lifecycle,
        });
        tokio::spawn(run(server.clone(), listener));
        Ok(Self { endpoint, server })
    }

    /// Whether any authenticated request has been in flight since the last call.
    pub fn was_used(&self) -> bool {
        self.server.limits.were_used()
    }
}
