//! The commands that put kubefan on a hub and members in a fleet.

mod access_modes;
pub mod chart;
mod install;
mod join;
mod managed;
mod membership;
mod relay;
mod removal;
mod tokens;
mod usage;
