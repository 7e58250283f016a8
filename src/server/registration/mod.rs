//! The server registers its own APIServices, so that none exists before a server does.
//!
//! An APIService that is unavailable stops the hub from deleting namespaces. Three things keep one from being left so:
//!
//! - A pod is ready, and registers, only once the hub has reached it (`reachability`).
//! - A server that the hub has never routed to withdraws the APIServices after a timeout (`phase`). Any server withdraws
//!   them when its Service is gone or its namespace is being deleted (`controller`).
//! - The APIServices have an owner, so the garbage collector deletes them if no server is left to (`api_services`).

mod api_services;
mod controller;
mod phase;
mod reachability;

pub use self::api_services::CaSource;
pub use self::controller::{RegistrationConfig, keep_registered};
pub use self::reachability::{OwnPod, wait_until_reached};
