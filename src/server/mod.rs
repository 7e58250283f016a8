//! The HTTPS server. `handler.rs` shows everything that happens to a request.

pub mod agents;
pub mod authentication;
pub mod authorization;
pub mod certificate;
mod connection;
mod endpoints;
mod error;
mod filters;
mod handler;
mod hub_reviews;
mod listener;
mod local;
mod memory;
mod metrics;
pub mod oidc;
mod proxy;
pub mod registration;
mod request_body;
pub mod response;
mod state;
mod tls;
mod websocket;

pub use self::endpoints::discovery::announce_changes;
pub use self::filters::cors::Origin;
pub use self::filters::max_in_flight::Limits;
pub use self::filters::request_size::{MAX_HEAD_BYTES, MAX_HEADERS};
pub use self::hub_reviews::{HubReviews, REVIEW_LIFETIME};
pub use self::listener::{listen, run};
pub use self::local::{LocalConfig, LocalServer};
pub use self::memory::default_budget;
pub use self::metrics::Metrics;
pub use self::state::{Lifecycle, Server};
