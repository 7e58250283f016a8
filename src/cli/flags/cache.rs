//! The flags of the cache, and amounts of memory.

use anyhow::ensure;

use super::history::HistoryFlags;
use super::values::{bytes, cached_type};
use crate::cache::CacheConfig;

/// Where there is no `--memory-budget`.
const DEFAULT_MEMORY: usize = 1 << 30;
const MIN_MEMORY: u64 = 64 << 10;
const MIN_MEMORY_BUDGET: u64 = 32 << 20;

#[derive(Clone, Default, clap::Args)]
#[command(group = clap::ArgGroup::new("cached").multiple(true))]
pub struct CacheFlags {
    /// Keep these types in memory, fed by one watch of each member, as in pods,deployments.apps
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = cached_type, group = "cached")]
    pub cache: Vec<String>,

    /// How much memory the cache may take, as in 2Gi [default: half of the memory budget; 1Gi with no hub, unless --memory-budget is given]
    #[arg(long, value_name = "QUANTITY", value_parser = cache_memory, requires = "cached")]
    pub cache_memory: Option<usize>,

    #[command(flatten)]
    pub history: HistoryFlags,
}

impl CacheFlags {
    pub fn has_types(&self) -> bool {
        !self.cache.is_empty() || !self.history.history.is_empty()
    }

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
        // Of two names for one type the first is cached, which must be the one that is recorded.
        types.extend(self.history.types().into_iter().chain(self.cache.clone()));
        Ok(CacheConfig { types: types.into_iter().collect(), memory })
    }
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
