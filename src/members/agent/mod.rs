//! Members that dial the hub: their tunnels, what is remembered of their agents, and the replicas that agents must reach.

mod credential;
mod history;
mod history_writer;
mod replicas;
#[cfg(test)]
mod tests;
mod tunnels;

pub use self::credential::AgentCredential;
pub(super) use self::history::AgentHistory;
pub use self::history_writer::keep_history;
pub use self::replicas::Replica;
pub use self::tunnels::{AgentRefusal, AgentStatus, AgentTunnels, TunnelSlot};
