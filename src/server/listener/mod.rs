//! From a TCP connection to a request.

mod accept;
mod long_url;

pub use self::accept::{listen, run};
