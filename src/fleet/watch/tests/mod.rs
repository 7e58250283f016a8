//! The merger and the members' watches, against members in memory and with a paused clock.

mod fake;
mod member_watch;
mod merger;
mod reconnect;
mod short_versions;
