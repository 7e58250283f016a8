//! kubefan makes a fleet of Kubernetes clusters readable as one cluster.
//!
//! Its interfaces are the command line and the HTTP API; the library only carries the binary. `docs/architecture.md` says
//! what each folder is for, and which others it may import from.

mod admin;
mod agent;
mod api;
mod cache;
mod cli;
mod client;
mod dashboard;
mod fleet;
mod history;
mod inspect;
mod local;
mod members;
mod memory;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod query;
mod server;
mod sources;
mod terminal;
mod workloads;

pub use cli::run;
/// For the test that checks this table against real schemas.
#[doc(hidden)]
pub use workloads::references;
