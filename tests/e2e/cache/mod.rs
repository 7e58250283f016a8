//! The cache answers as the member would, and never passes old objects off as current.

mod access;
mod doctor;
mod equality;
mod freshness;
mod large_queries;
mod last_known;
mod last_known_commands;
mod memory;
mod model;
mod restore;
pub mod setup;
mod unwritten_changes;
mod watches;
