//! Writes and tunnels through the fleet view.

mod headlamp;
mod helm;
mod k9s;
mod kubectl;
mod refusals;
mod replace;
mod rollback;
pub mod setup;
