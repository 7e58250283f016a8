//! kubefan makes a fleet of Kubernetes clusters readable as one cluster.
//!
//! Its interfaces are the command line and the HTTP API; the library only carries the binary.

mod auth;
mod certificate;
mod cli;
mod discovery;
mod fingerprint;
mod fleet;
mod insight;
mod inventory;
mod kubeconfig;
mod members;
mod names;
mod oidc;
#[cfg(test)]
mod properties;
mod protocol;
mod proxy;
mod server;
mod survey;
mod transport;
mod ui;

pub use cli::run;
