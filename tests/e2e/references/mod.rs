//! Every reference, and every selector of pods, stays in its cluster.

mod exceptions;
pub mod k9s;
mod kubectl;
mod objects;
mod openapi;
mod plain_names;
mod prometheus;
mod schemas;
mod setup;
