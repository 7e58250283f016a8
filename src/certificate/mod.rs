//! The server's own certificate.
