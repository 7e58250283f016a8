//! What users do, against real control planes. `docs/development.md` says how the suites share them.

mod commands;
mod guarded;
mod lab;
mod shared;
mod spare;
mod trust;
