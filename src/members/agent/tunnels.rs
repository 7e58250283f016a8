//! The tunnels that one member's agents have to this replica.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::select_ok;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::credential::CredentialMatch;
use super::history::{AgentHistory, Entry};
use crate::api::user::UserInfo;
use crate::client::tunnel::TunnelConnection;
use crate::client::tunnel::protocol::VERSION_1;
use crate::client::{ConnectOptions, Connected, Connector, Reason, RouteId, TransportError};
use crate::members::record::AgentRecord;

/// Room for two agents amid a rollout, and for their dead tunnels that have not been noticed yet.
const MAX_TUNNELS: usize = 8;
/// How old the stored time of a connected agent may be. It is what remains if the replica is killed.
const REFRESH_SECONDS: i64 = 300;
/// The hub accepts a revoked token for 10 s more, and a replica keeps the hub's answer for another 10 s.
const REVOCATION_TIME: Duration = Duration::from_secs(25);
/// An agent that answers this much later than another gets no new requests.
const STALL_TIME: Duration = Duration::from_millis(750);

pub struct AgentTunnels {
    member: String,
    history: Arc<AgentHistory>,
    closed: CancellationToken,
    /// Until then, the revoked credential of an earlier record may still be accepted.
    is_new_until: Instant,
    state: Mutex<State>,
}

struct State {
    record: AgentRecord,
    /// A slot has no connection until its handshake is done.
    slots: BTreeMap<RouteId, Option<TunnelConnection>>,
    next_slot: RouteId,
    /// What this replica has seen itself.
    seen: Option<Entry>,
    version: String,
    refusal: Option<AgentRefusal>,
    /// Closes the tunnels that were opened under the record's present credential.
    credential_replaced: CancellationToken,
    credential_replaced_at: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum AgentRefusal {
    #[error("the agent runs in a different cluster than the one that was joined: unjoin the name to reuse it")]
    OtherCluster,
    #[error("the agent's token is not the one in the member's record: it is of an earlier join, or has been rotated")]
    OtherCredential,
    #[error(
        "the record is new and does not say who its agent is, so none is admitted for {REVOCATION_TIME:?}, in which a \
         revoked credential may still be accepted"
    )]
    TooEarly,
    #[error("the agent speaks no tunnel protocol that this kubefan does ({VERSION_1}): upgrade the hub first")]
    UnknownProtocol,
    #[error("a member may have {MAX_TUNNELS} tunnels to one replica")]
    TooManyTunnels,
}

pub struct AgentStatus {
    /// How many agents have a tunnel to this replica.
    pub connected: usize,
    /// `None` if none has ever connected to any replica.
    pub last_connected: Option<Timestamp>,
    /// Of the last one that connected here.
    pub version: String,
}

/// A place for one tunnel. Dropping it closes the tunnel.
pub struct TunnelSlot {
    tunnels: Arc<AgentTunnels>,
    id: RouteId,
    cluster_uid: String,
    pub closed: CancellationToken,
}

impl AgentTunnels {
    pub(in crate::members) fn new(member: &str, record: AgentRecord, history: Arc<AgentHistory>) -> Arc<Self> {
        let age = record.created.and_then(|created| Duration::try_from(Timestamp::now().duration_since(created)).ok());
        let is_new_until = Instant::now() + REVOCATION_TIME.saturating_sub(age.unwrap_or_default());
        let closed = CancellationToken::new();
        let state = Mutex::new(State {
            record,
            slots: BTreeMap::new(),
            next_slot: 0,
            seen: None,
            version: String::new(),
            refusal: None,
            credential_replaced: closed.child_token(),
            credential_replaced_at: None,
        });
        Arc::new(Self { member: member.to_owned(), history, closed, is_new_until, state })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::members) fn use_record(&self, record: AgentRecord) {
        let mut state = self.state();
        if state.record.credential != record.credential {
            state.credential_replaced.cancel();
            state.credential_replaced = self.closed.child_token();
            state.credential_replaced_at = Some(Instant::now());
        }
        state.record = record;
    }

    /// For when the member has left.
    pub(in crate::members) fn close(&self) {
        self.closed.cancel();
    }

    /// `protocols` are those that the agent offers.
    pub fn admit(
        self: &Arc<Self>,
        agent: &UserInfo,
        protocols: &[&str],
        cluster_uid: &str,
    ) -> Result<TunnelSlot, AgentRefusal> {
        let state = &mut *self.state();
        state.refusal = self.refusal(state, agent, protocols, cluster_uid);
        state.refusal.map_or(Ok(()), Err)?;
        let id = state.next_slot;
        let cluster_uid = cluster_uid.to_owned();
        state.next_slot += 1;
        state.slots.insert(id, None);
        state.see(&cluster_uid);
        Ok(TunnelSlot { tunnels: self.clone(), id, cluster_uid, closed: state.credential_replaced.child_token() })
    }

    fn refusal(&self, state: &State, agent: &UserInfo, protocols: &[&str], cluster_uid: &str) -> Option<AgentRefusal> {
        let credential = state.record.credential.as_ref().map_or(CredentialMatch::Unknown, |it| it.compare(agent));
        if !protocols.contains(&VERSION_1) {
            Some(AgentRefusal::UnknownProtocol)
        } else if credential == CredentialMatch::Other {
            Some(AgentRefusal::OtherCredential)
        } else if credential == CredentialMatch::Unknown && self.may_be_revoked(state) {
            Some(AgentRefusal::TooEarly)
        } else if self.cluster_uid(state).is_some_and(|joined| joined != cluster_uid) {
            Some(AgentRefusal::OtherCluster)
        } else {
            (state.slots.len() >= MAX_TUNNELS).then_some(AgentRefusal::TooManyTunnels)
        }
    }

    /// Whether a credential that the hub accepts may yet be one that was revoked when the record was written.
    fn may_be_revoked(&self, state: &State) -> bool {
        // If the history has this record, some replica has waited that time out already.
        let is_new = Instant::now() < self.is_new_until && self.history.get(&self.member, &state.record).is_none();
        is_new || state.credential_replaced_at.is_some_and(|time| time.elapsed() < REVOCATION_TIME)
    }

    pub fn status(&self) -> AgentStatus {
        let state = self.state();
        let last_connected = self.entry(&state).as_ref().map(Entry::last_connected);
        AgentStatus { connected: state.connections().len(), last_connected, version: state.version.clone() }
    }

    /// What the history lacks.
    pub fn unwritten_entry(&self) -> Option<Entry> {
        let state = self.state();
        let entry = self.entry(&state)?;
        let stored = self.history.get(&self.member, &state.record);
        let allowed_age = if state.slots.is_empty() { 0 } else { REFRESH_SECONDS };
        stored
            .is_none_or(|stored| entry.last_connected.saturating_sub(stored.last_connected) > allowed_age)
            .then_some(entry)
    }

    /// The stored entry and this replica's own, as one.
    fn entry(&self, state: &State) -> Option<Entry> {
        let known = [self.history.get(&self.member, &state.record), state.seen.clone()];
        let now = (!state.slots.is_empty()).then(|| Timestamp::now().as_second());
        let last_connected = known.iter().flatten().map(|entry| entry.last_connected).chain(now).max()?;
        Some(Entry { last_connected, ..known.into_iter().flatten().next()? })
    }

    /// If `join` could not read it, the first agent decides.
    fn cluster_uid(&self, state: &State) -> Option<String> {
        state.record.cluster_uid.clone().or_else(|| Some(self.entry(state)?.cluster_uid))
    }

    fn not_connected(&self) -> TransportError {
        let state = self.state();
        let refusal = state.refusal.map(|cause| format!("; the last attempt was refused: {cause}")).unwrap_or_default();
        match self.entry(&state).map(|entry| entry.last_connected()) {
            Some(time) => {
                let message = format!("its agent is not connected, and last was at {time}{refusal}");
                TransportError::new(Reason::AgentNotConnected, message)
            }
            None => TransportError::new(Reason::AgentNeverConnected, format!("its agent has never connected{refusal}")),
        }
    }
}

impl State {
    fn connections(&self) -> BTreeMap<RouteId, TunnelConnection> {
        self.slots.iter().filter_map(|(id, connection)| Some((*id, connection.clone()?))).collect()
    }

    fn see(&mut self, cluster_uid: &str) {
        let record_uid = self.record.uid.clone();
        let last_connected = Timestamp::now().as_second();
        self.seen = Some(Entry { record_uid, cluster_uid: cluster_uid.to_owned(), last_connected });
    }
}

#[async_trait]
impl Connector for AgentTunnels {
    /// All agents are asked, and the first to reach its API server wins. So a dead tunnel delays nothing.
    async fn connect(&self, options: ConnectOptions) -> Result<Connected, TransportError> {
        let connections = self.state().connections();
        if connections.is_empty() {
            return Err(self.not_connected());
        }
        let attempts = connections.into_iter().map(|(route, connection)| {
            Box::pin(async move {
                let stream = connection.connect().await?;
                Ok::<_, TransportError>(Connected { stream, protocol: options.max_protocol, route: Some(route) })
            })
        });
        Ok(select_ok(attempts).await?.0)
    }

    async fn is_stalled(&self, route: RouteId) -> bool {
        let mut standbys = self.state().connections();
        let own = standbys.remove(&route);
        if standbys.is_empty() {
            return false;
        }
        let Some(own) = own else { return true };

        let standby_is_ahead = async {
            let answered = select_ok(standbys.values().map(|standby| Box::pin(standby.check_liveness()))).await.is_ok();
            sleep(STALL_TIME).await;
            answered
        };
        tokio::select! {
            biased;
            answer = own.check_liveness() => answer.is_err(),
            true = standby_is_ahead => true,
        }
    }
}

impl TunnelSlot {
    pub fn fill(&self, connection: TunnelConnection, version: &str) {
        let mut state = self.tunnels.state();
        state.slots.insert(self.id, Some(connection));
        version.clone_into(&mut state.version);
    }

    /// False once another replica has recorded another cluster for the name.
    pub fn is_valid(&self) -> bool {
        let state = self.tunnels.state();
        self.tunnels.cluster_uid(&state).as_ref() == Some(&self.cluster_uid)
    }
}

impl Drop for TunnelSlot {
    fn drop(&mut self) {
        self.closed.cancel();
        let mut state = self.tunnels.state();
        state.slots.remove(&self.id);
        state.see(&self.cluster_uid);
    }
}
