//! `clusters/NAME/tunnel`: accepts an agent, and holds its tunnel.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use axum::body::Body;
use http::{Response, StatusCode, header};
use hyper::upgrade::OnUpgrade;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use crate::api::error::{AuthorizationError, RequestError};
use crate::api::interval::Interval;
use crate::api::names::{PROXY_GROUP, is_dns_label, is_label_value};
use crate::api::request_info::RequestInfo;
use crate::client::tunnel::protocol::{CLUSTER_UID_HEADER, REACHED_HEADER, REPLICA_HEADER, Replicas, VERSION_1};
use crate::client::tunnel::{Role, TunnelConnection, byte_stream};
use crate::fleet::{FleetAuthorizer, FleetError, NoSuchObject};
use crate::members::Registry;
use crate::members::agent::{AgentRefusal, TunnelSlot};
use crate::server::authorization::AuthorizedUser;
use crate::server::error::{LimitError, ServerError};
use crate::server::request_body::RequestBody;
use crate::server::response::ServerResult;
use crate::server::state::Server;

const UPGRADE_TIMEOUT: Duration = Duration::from_secs(10);
const VALIDITY_INTERVAL: Interval = Interval::from_secs(5);
/// Longer than for a user's watch, since each check is a request to the hub, and there may be thousands of tunnels.
const AUTHORIZATION_INTERVAL: Interval = Interval::from_secs(60);

pub fn serve(server: &Server, user: AuthorizedUser, name: &str, info: &RequestInfo, body: RequestBody) -> ServerResult {
    let registry = server.fleet.registry.clone();
    let member = registry.snapshot().member(name).cloned();
    let member = member.ok_or_else(|| FleetError::from(NoSuchObject::new(PROXY_GROUP, "clusters", name)))?;
    let no_agent = || RequestError::malformed(format!("cluster {name} has no usable record of `kubefan join --agent`"));
    let agent = member.agent.as_ref().ok_or_else(no_agent)?;
    let key = info.header("sec-websocket-key");
    let cluster_uid = info.header(CLUSTER_UID_HEADER);
    let is_websocket = info.is_read() && info.header("upgrade").eq_ignore_ascii_case("websocket") && !key.is_empty();
    let not_an_agent = || RequestError::malformed("this is the WebSocket that `kubefan agent` opens");
    let upgrade = body.upgrade.filter(|_| is_websocket).ok_or_else(not_an_agent)?;
    let list = |name| info.header(name).split(',').map(str::trim).collect::<Vec<_>>();
    if list(REACHED_HEADER).contains(&server.replica.name.as_str()) {
        return Err(RequestError::Conflict("this agent has a tunnel to this replica already").into());
    }

    let protocols = list("sec-websocket-protocol");
    if protocols.contains(&VERSION_1) && !is_dns_label(cluster_uid) {
        return Err(not_an_agent().into());
    }
    let slot = agent.admit(&user.info, &protocols, cluster_uid).inspect_err(|_| member.health_state.request_probe())?;

    let version = info.header("user-agent").strip_prefix("kubefan/").filter(|version| is_label_value(version));
    let version = version.unwrap_or_default().to_owned();
    // It is no task of the server's lifecycle: requests that drain at a shutdown still need it.
    tokio::spawn(Tunnel { registry, member: name.to_owned(), version, slot, user }.run(upgrade, server.replica.all()));
    let response = Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))
        .header(header::SEC_WEBSOCKET_PROTOCOL, VERSION_1)
        .header(REPLICA_HEADER, &server.replica.name);
    response.body(Body::empty()).map_err(|_| ServerError::Unavailable("the handshake cannot be written"))
}

impl From<AgentRefusal> for ServerError {
    fn from(refusal: AgentRefusal) -> Self {
        match refusal {
            AgentRefusal::OtherCluster | AgentRefusal::OtherCredential => {
                AuthorizationError::Forbidden(refusal.to_string()).into()
            }
            AgentRefusal::UnknownProtocol => RequestError::malformed(refusal.to_string()).into(),
            AgentRefusal::TooEarly | AgentRefusal::TooManyTunnels => {
                LimitError::TooManyRequests(refusal.to_string()).into()
            }
        }
    }
}

struct Tunnel {
    registry: Arc<Registry>,
    member: String,
    version: String,
    slot: TunnelSlot,
    user: AuthorizedUser,
}

impl Tunnel {
    async fn run(self, upgrade: OnUpgrade, replicas: watch::Receiver<Replicas>) {
        let outcome = tokio::select! {
            biased;
            () = self.slot.closed.cancelled() => Ok(()),
            outcome = self.serve(upgrade, replicas) => outcome,
            outcome = self.check_validity() => outcome,
            outcome = self.check_authorization() => outcome,
        };
        let Self { registry, member, slot, .. } = self;
        drop(slot);
        tracing::info!(cluster = member, cause = outcome.err().map(|error| error.to_string()), "a tunnel closed");
        request_probe(&registry, &member);
    }

    async fn serve(&self, upgrade: OnUpgrade, mut replicas: watch::Receiver<Replicas>) -> anyhow::Result<()> {
        let start = async {
            let stream = byte_stream(timeout(UPGRADE_TIMEOUT, upgrade).await??, Role::Server).await;
            anyhow::Ok(TunnelConnection::start(stream, self.slot.closed.clone()).await?)
        };

        let connection = Box::pin(start).await?;
        self.slot.fill(connection.clone(), &self.version);
        request_probe(&self.registry, &self.member);
        loop {
            let current = replicas.borrow_and_update().clone();
            Box::pin(connection.announce(&current)).await?;
            replicas.changed().await?;
        }
    }

    async fn check_validity(&self) -> anyhow::Result<()> {
        loop {
            sleep(VALIDITY_INTERVAL.get()).await;
            ensure!(self.slot.is_valid(), "the name is tied to another cluster now");
        }
    }

    async fn check_authorization(&self) -> anyhow::Result<()> {
        loop {
            // Agents that dialed at once are not checked at once.
            sleep(AUTHORIZATION_INTERVAL.get().mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            self.user.authorize_endpoint().await?;
        }
    }
}

fn request_probe(registry: &Registry, member: &str) {
    registry.snapshot().member(member).inspect(|member| member.health_state.request_probe());
}
