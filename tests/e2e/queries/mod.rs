//! Queries in field selectors, by unmodified kubectl through a real hub.

mod custom_types;
mod limits;
mod lists;
mod refusals;
mod requests;
mod setup;
mod watches;
