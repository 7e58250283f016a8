//! The past: `--history`, `at`, and `kubefan changes`. `src/history/tests` has the model test with a fake member.

mod access;
mod changes;
mod incident;
mod local;
mod model;
mod past;
pub mod setup;
mod stores;
