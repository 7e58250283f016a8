//! The flags of the cache, and amounts of memory.

use anyhow::{Context, ensure};

use crate::api::names::is_dns_label;
use crate::cache::CacheConfig;
use crate::workloads::quantity;

/// Where there is no `--memory-budget`.
const DEFAULT_MEMORY: usize = 1 << 30;
const MIN_MEMORY: u64 = 64 << 10;
const MIN_MEMORY_BUDGET: u64 = 32 << 20;

#[derive(Clone, Default, clap::Args)]
pub struct CacheFlags {
    /// Keep these types in memory, fed by one watch of each member, as in pods,deployments.apps
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = cached_type)]
    pub cache: Vec<String>,

    /// How much memory the cache may take, as in 2Gi [default: half of the memory budget; 1Gi with no hub, unless --memory-budget is given]
    #[arg(long, value_name = "QUANTITY", value_parser = cache_memory, requires = "cache")]
    pub cache_memory: Option<usize>,
}

impl CacheFlags {
    /// `budget` is the whole process's, of which the cache is a part. `usize::MAX` is none.
    pub fn config(&self, budget: usize) -> anyhow::Result<CacheConfig> {
        let memory = self.cache_memory.unwrap_or(if budget == usize::MAX { DEFAULT_MEMORY } else { budget / 2 });
        ensure!(
            memory <= budget / 4 * 3,
            "--cache-memory may be three quarters of --memory-budget, which is {}Mi: raise the budget, or the container's \
             memory limit",
            budget >> 20
        );
        let mut types = indexmap::IndexSet::new();
        types.extend(self.cache.iter().cloned());
        Ok(CacheConfig { types: types.into_iter().collect(), memory })
    }
}

/// Manuals write MiB and MB where Kubernetes writes Mi and M.
fn bytes(text: &str) -> anyhow::Result<u64> {
    quantity::parse(text.trim().trim_end_matches('B'), 0).context("write a quantity, as in 512Mi or 2Gi")
}

pub fn memory_budget(text: &str) -> anyhow::Result<usize> {
    let bytes = bytes(text)?;
    ensure!(bytes >= MIN_MEMORY_BUDGET, "it must be at least {}Mi", MIN_MEMORY_BUDGET >> 20);
    Ok(usize::try_from(bytes).unwrap_or(usize::MAX))
}

fn cache_memory(text: &str) -> anyhow::Result<usize> {
    let bytes = bytes(text)?;
    ensure!(bytes >= MIN_MEMORY, "it must be at least {}Ki", MIN_MEMORY >> 10);
    Ok(usize::try_from(bytes).unwrap_or(usize::MAX))
}

fn cached_type(text: &str) -> anyhow::Result<String> {
    let name = text.trim().to_lowercase();
    ensure!(name.split('.').all(is_dns_label), "write a type as kubectl takes it, as in pods or deployments.apps");
    ensure!(!matches!(name.as_str(), "secret" | "secrets" | "secret.v1" | "secrets.v1"), "Secrets are never cached");
    Ok(name)
}
