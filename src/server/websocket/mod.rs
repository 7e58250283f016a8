//! Watches and logs over WebSocket, as kube-apiserver serves them.
//!
//! Such a request is a read and no tunnel. Its upgrade is taken out before it is authorized, so that it is limited,
//! authorized, rechecked and sent to members exactly like the same request over HTTP. Only the response is framed.

mod origin;
mod upgrade;

pub use self::origin::check_origin;
pub use self::upgrade::WebSocketRead;
