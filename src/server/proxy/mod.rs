//! Passes a request on to one member, and its response back unchanged.

mod headers;
mod request;
mod tunnel;

pub use self::request::ProxyRequest;
pub use self::tunnel::Tunnel;
