//! The commands that put kubefan on a hub and members in a fleet.

mod chart;
mod install;
mod join;
mod membership;
mod relay;
mod tokens;
mod usage;
