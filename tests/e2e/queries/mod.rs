//! Queries in field selectors, by unmodified kubectl through a real hub.

mod audits;
mod clock;
mod custom_types;
mod health;
mod limits;
mod lists;
mod mcp;
mod recipes;
mod refusals;
mod reports;
mod requests;
mod setup;
mod watches;
