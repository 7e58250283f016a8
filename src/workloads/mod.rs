//! What an object says, with no I/O: its health, images, requests and references, and how its copies differ.

pub mod capacity;
pub mod distribution;
pub mod drift;
pub mod fields;
pub mod group_kind;
pub mod health;
pub mod images;
pub mod quantity;
pub mod references;
pub mod resources;
