//! Writes and tunnels through the fleet view.

mod headlamp;
mod k9s;
mod kubectl;
mod refusals;
mod replace;
mod rollback;
pub mod setup;
