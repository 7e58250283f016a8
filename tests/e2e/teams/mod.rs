//! Giving a team a fleet, and keeping members up to date from the hub alone.

mod first_steps;
mod grants;
mod matrix;
mod migration;
pub mod setup;
mod upkeep;
