//! One module for each endpoint.

mod api_endpoint;
mod cluster;
pub mod discovery;
mod dispatch;
mod fleet;
pub mod health;
mod health_rules;
mod metrics;
mod own_resources;
mod self_review;
mod tunnel;

pub use self::api_endpoint::ApiEndpoint;
pub use self::dispatch::dispatch;
