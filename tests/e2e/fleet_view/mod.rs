//! The fleet view and the mirror: a fleet read as one cluster.

mod bad_input;
mod callers;
mod clients;
mod discovery;
mod get;
mod health;
mod kubectl;
mod lists;
mod long_streams;
mod paging;
mod real_pair;
mod reflector;
mod selectors;
mod setup;
mod skew;
mod types;
mod watch;
mod watch_faults;
