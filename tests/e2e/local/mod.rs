//! A fleet with no hub: `kubefan local` and `kubectl fan`.

mod kept;
mod kubectl_plugin;
mod memory;
mod names;
mod other_users;
mod plugins;
mod serving;
pub mod user;
