//! The values of `--output` and `--image`.

use anyhow::{Context, ensure};

use crate::api::names::is_dns_label;
use crate::workloads::quantity;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
}

pub fn image_reference(text: &str) -> anyhow::Result<String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/:@[]".contains(&byte);
    ensure!(
        !text.is_empty() && text.bytes().all(allowed) && !text.contains("://"),
        "an image is named as in registry.example/kubefan:0.1.0"
    );
    Ok(text.to_owned())
}

/// Manuals write MiB and MB where Kubernetes writes Mi and M.
pub fn bytes(text: &str) -> anyhow::Result<u64> {
    quantity::parse(text.trim().trim_end_matches('B'), 0).context("write a quantity, as in 512Mi or 2Gi")
}

pub fn cached_type(text: &str) -> anyhow::Result<String> {
    let name = text.trim().to_lowercase();
    ensure!(name.split('.').all(is_dns_label), "write a type as kubectl takes it, as in pods or deployments.apps");
    ensure!(
        !matches!(name.as_str(), "secret" | "secrets" | "secret.v1" | "secrets.v1"),
        "Secrets are never cached or recorded"
    );
    Ok(name)
}
