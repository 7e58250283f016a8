//! The client for one Kubernetes API server: kubeconfig, credentials, TLS and pooled connections.

mod backoff;
mod connection;
mod connector;
mod credentials;
mod dialer;
mod endpoint;
mod error;
mod headers;
pub mod kubeconfig;
mod pool;
mod proxy;
mod run_limit;
mod standby;
#[cfg(test)]
mod tests;
mod tls;
mod token_claims;
mod transport;
pub mod tunnel;

pub use self::backoff::Backoff;
pub use self::connector::{ConnectOptions, Connected, Connector, RouteId, Stream};
pub use self::credentials::{allow_plugin_retries, await_prompts, release_terminal};
pub use self::endpoint::{ClientCertificate, Credential, Endpoint, Impersonation, Sensitive, split_url};
pub use self::error::{Reason, TransportError};
pub use self::headers::ESCAPED_IN_EXTRA_KEY;
pub use self::pool::RequestClass;
pub use self::tls::certified_key;
pub use self::token_claims::TokenClaims;
pub use self::transport::Transport;
