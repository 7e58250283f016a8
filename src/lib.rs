//! kubefan makes a fleet of Kubernetes clusters readable as one cluster.
//!
//! Its interfaces are the command line and the HTTP API; the library only carries the binary.
//!
//! Each folder imports only from those before it: `api`, `workloads`, `client`, `members`, `fleet`, `server`,
//! `dashboard`, `cli`, `properties`.

mod api;
mod cli;
mod client;
mod dashboard;
mod fleet;
mod members;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod server;
mod workloads;

pub use cli::run;
