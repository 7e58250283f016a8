//! Members that dial the hub. `test-extra` also runs the clients' suites with their members behind agents.

mod credentials;
mod faults;
mod isolation;
mod joining;
#[cfg(target_os = "linux")]
mod network;
mod setup;
