//! kubefan makes a fleet of Kubernetes clusters readable as one cluster.
//!
//! Its interfaces are the command line and the HTTP API; the library only carries the binary.
//!
//! Each folder imports only from those before it: `api`, `workloads`, `client`, `members`, `fleet`, `server`,
//! `dashboard`, `cli`.

mod api;
mod cli;
mod client;
mod dashboard;
mod fleet;
mod members;
mod server;
mod workloads;

// They test private parsers, so they are compiled into the library's own tests.
#[cfg(test)]
#[path = "../tests/properties/mod.rs"]
mod properties;

pub use cli::run;
