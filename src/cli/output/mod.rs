//! What the commands print.

pub mod exit_status;
pub mod health;
pub mod json;
pub mod last_seen;
pub mod omissions;
pub mod progress;
pub mod table;
pub mod usage;
