//! What users do, against real control planes. `docs/development.md` says how the suites share them.

mod access;
mod commands;
mod dashboard;
mod guarded;
mod lab;
mod operations;
mod reading;
mod shared;
mod spare;
mod trust;
