//! Members that dial the hub: their tunnels, and what is remembered of their agents.

mod credential;
mod history;
#[cfg(test)]
mod tests;
mod tunnels;

pub use self::credential::AgentCredential;
pub use self::history::AgentHistory;
pub use self::tunnels::{AgentRefusal, AgentStatus, AgentTunnels, TunnelSlot};
