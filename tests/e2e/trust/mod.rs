//! Certificates, kubeconfigs and tokens, and the members that come from them.

mod contexts;
mod fleets;
mod forms;
mod imports;
mod inventories;
mod local;
mod oidc;
mod plugins;
mod relay;
mod renewal;
mod sample;
