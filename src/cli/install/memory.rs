//! The memory of a pod that has a cache. The chart's `_cache.tpl` applies the same rules to the same sizes.
//!
//! A request, limit or budget that differs from what these rules gave for the old flags was set by the operator, and stays.

use std::sync::LazyLock;

use anyhow::Context;
use clap::{ArgMatches, FromArgMatches};
use serde::Deserialize;
use serde_json::{Value, json};

use super::serve_flags::ServeFlags;
use crate::cli::flags::cache::CacheFlags;
use crate::workloads::quantity;

const MEBIBYTE: u64 = 1 << 20;

/// In mebibytes. The chart's file explains each.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsualSizes {
    request: u64,
    limit: u64,
    budget: u64,
    for_requests: u64,
}

static USUAL: LazyLock<UsualSizes> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../deploy/chart/files/memory.yaml")).expect("the built-in sizes")
});

/// In mebibytes.
#[derive(Debug, PartialEq)]
struct PodMemory {
    request: u64,
    limit: u64,
    /// The `--memory-budget` to add, since the server's default would be another.
    budget: Option<u64>,
}

impl PodMemory {
    /// The arguments are the user's `--cache-memory` and `--memory-budget`, in bytes.
    fn with_cache(cache: Option<usize>, budget: Option<usize>) -> Self {
        let [cache, given] = [cache, budget].map(|bytes| bytes.map(|bytes| (bytes as u64).div_ceil(MEBIBYTE)));
        let cache = cache.unwrap_or(given.unwrap_or(USUAL.budget).div_ceil(2));
        // The server gives the cache at most three quarters of the budget.
        let needed = USUAL.budget.max(cache + USUAL.for_requests).max((cache * 4).div_ceil(3));
        Self {
            request: USUAL.request + cache,
            limit: USUAL.limit + given.unwrap_or(needed).saturating_sub(USUAL.budget),
            budget: (given.is_none() && needed > USUAL.budget).then_some(needed),
        }
    }
}

/// What a server's flags say of its memory. Sizes are in bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct MemoryFlags {
    has_cache: bool,
    cache_memory: Option<usize>,
    budget: Option<usize>,
}

impl MemoryFlags {
    pub fn of(serve: &ArgMatches) -> anyhow::Result<Self> {
        let cache = CacheFlags::from_arg_matches(serve)?;
        let budget = serve.try_get_one("memory_budget")?.copied();
        Ok(Self { has_cache: cache.has_types(), cache_memory: cache.cache_memory, budget })
    }

    fn pod_memory(self) -> PodMemory {
        if !self.has_cache {
            return PodMemory { request: USUAL.request, limit: USUAL.limit, budget: None };
        }
        PodMemory::with_cache(self.cache_memory, self.budget)
    }

    fn has_derived_budget(self) -> bool {
        let derived = Self { budget: None, ..self }.pod_memory().budget;
        derived.is_some_and(|derived| self.budget == Some(derived.saturating_mul(MEBIBYTE) as usize))
    }
}

/// Changes the container's memory, and the budget in `flags`, if the flags that they follow have changed.
pub fn fit(
    container: &mut Value,
    flags: &mut ServeFlags,
    before: MemoryFlags,
    mut after: MemoryFlags,
    is_budget_named: bool,
) -> anyhow::Result<()> {
    if before == after {
        return Ok(());
    }
    if before.has_derived_budget() && !is_budget_named {
        after.budget = None;
    }
    let old = before.pod_memory();
    let new = after.pod_memory();

    let mut limit = bytes_of(container, "limits")?;
    if limit == Some(old.limit.saturating_mul(MEBIBYTE)) {
        container["resources"]["limits"]["memory"] = json!(format!("{}Mi", new.limit));
        limit = Some(new.limit.saturating_mul(MEBIBYTE));
    }
    let limit = limit.map_or(u64::MAX, |bytes| bytes / MEBIBYTE);
    if bytes_of(container, "requests")? == Some(old.request.saturating_mul(MEBIBYTE)) {
        container["resources"]["requests"]["memory"] = json!(format!("{}Mi", new.request.min(limit)));
    }

    // Under an operator's limit that is too low for the derived budget, `check` says whether the default one will do.
    match new.budget.filter(|_| new.limit <= limit) {
        Some(budget) => flags.set(&ServeFlags::from_words([format!("--memory-budget={budget}Mi")])),
        None if after.budget.is_none() => flags.remove("memory-budget"),
        None => {}
    }
    Ok(())
}

/// Fails if the server would refuse to start, because its cache is too large for its budget.
pub fn check(container: &Value, serve: &ArgMatches) -> anyhow::Result<()> {
    let half_of_limit = bytes_of(container, "limits")?.map(|limit| (limit / 2) as usize);
    if let Some(budget) = MemoryFlags::of(serve)?.budget.or(half_of_limit) {
        CacheFlags::from_arg_matches(serve)?.config(budget).context("`kubefan serve` would not start")?;
    }
    Ok(())
}

pub fn quantity(bytes: usize) -> String {
    let bytes = bytes as u64;
    if bytes.is_multiple_of(MEBIBYTE) { format!("{}Mi", bytes / MEBIBYTE) } else { bytes.to_string() }
}

/// `kind` is `requests` or `limits`.
fn bytes_of(container: &Value, kind: &str) -> anyhow::Result<Option<u64>> {
    let read = |text| quantity::parse(text, 0).with_context(|| format!("cannot read the pods' memory {kind}, {text}"));
    container["resources"][kind]["memory"].as_str().map(read).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pod_grows_with_the_cache_and_a_given_budget_is_kept() {
        for (cache, given, request, limit, budget) in [
            (None, None, 384, 1024, None),
            (Some(64), None, 192, 1024, None),
            (Some(512), None, 640, 1280, Some(768)),
            (Some(2048), None, 2176, 3243, Some(2731)),
            (None, Some(4096), 2176, 4608, None),
            (Some(64), Some(128), 192, 1024, None),
        ] {
            let [cache, given] = [cache, given].map(|size: Option<usize>| size.map(|mebibytes| mebibytes << 20));
            assert_eq!(PodMemory::with_cache(cache, given), PodMemory { request, limit, budget });
        }
    }
}
