//! The cache answers as the member would, and never passes old objects off as current.

mod access;
mod equality;
mod freshness;
mod last_known;
mod memory;
mod model;
pub mod setup;
mod watches;
