//! The fleet view and the mirror: a fleet read as one cluster.

mod bad_input;
mod by_cluster;
mod callers;
mod clients;
pub mod discovery;
mod failing_watches;
mod get;
mod health;
mod kubectl;
mod lists;
mod long_streams;
mod member_state;
mod paging;
mod read_ahead;
pub mod real_pair;
pub mod reflector;
mod selectors;
pub mod setup;
mod skew;
mod throttling;
mod types;
mod watch;
mod watch_faults;
