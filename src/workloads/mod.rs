//! Health, drift and capacity, computed from objects with no I/O. Both the commands and the web page show the results.

pub mod capacity;
pub mod distribution;
pub mod drift;
pub mod fields;
pub mod group_kind;
pub mod health;
pub mod images;
pub mod quantity;
mod requests;
