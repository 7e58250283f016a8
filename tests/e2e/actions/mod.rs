//! Writes and tunnels through the fleet view.

mod k9s;
mod kubectl;
mod refusals;
pub mod setup;
