//! Queries in field selectors, by unmodified kubectl through a real hub.

mod audits;
mod custom_types;
mod health;
mod limits;
mod lists;
mod refusals;
mod requests;
mod setup;
mod watches;
