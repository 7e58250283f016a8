//! What users do, against real control planes. `docs/development.md` says how the suites share them.

mod access;
mod actions;
mod agent;
mod cache;
mod commands;
mod configuration;
mod dashboard;
mod exclusive;
mod fleet_view;
mod history;
mod lab;
mod local;
mod operations;
mod outage;
mod outage_clients;
mod queries;
mod references;
#[cfg(target_os = "linux")]
mod release;
mod shared;
mod teams;
mod types;
mod websocket;
mod writable;
