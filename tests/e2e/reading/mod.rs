//! Reading a fleet as one cluster.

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
mod reflector;
mod selectors;
mod setup;
mod skew;
mod twins;
mod types;
mod watch;
mod watch_faults;
