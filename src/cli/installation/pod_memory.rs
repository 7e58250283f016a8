//! The memory of a pod that has a cache. The chart's `_cache.tpl` applies the same rules.

/// All are in mebibytes. The first two are as in `deploy/deployment.yaml`.
const USUAL_REQUEST: u64 = 128;
const USUAL_LIMIT: u64 = 1024;
const USUAL_BUDGET: u64 = USUAL_LIMIT / 2;
/// What the usual budget leaves to requests beside a cache of the default size.
const FOR_REQUESTS: u64 = USUAL_BUDGET / 2;

/// In mebibytes.
#[derive(Debug, PartialEq)]
pub struct PodMemory {
    pub request: u64,
    pub limit: u64,
    /// The `--memory-budget` to add, since the server's default would be another.
    pub budget: Option<u64>,
}

impl PodMemory {
    /// The arguments are the user's `--cache-memory` and `--memory-budget`, in bytes.
    pub fn with_cache(cache: Option<usize>, budget: Option<usize>) -> Self {
        let [cache, given] = [cache, budget].map(|bytes| bytes.map(|bytes| (bytes as u64).div_ceil(1 << 20)));
        let cache = cache.unwrap_or(given.unwrap_or(USUAL_BUDGET).div_ceil(2));
        // The server gives the cache at most three quarters of the budget.
        let needed = USUAL_BUDGET.max(cache + FOR_REQUESTS).max((cache * 4).div_ceil(3));
        Self {
            request: USUAL_REQUEST + cache,
            limit: USUAL_LIMIT + given.unwrap_or(needed).saturating_sub(USUAL_BUDGET),
            budget: (given.is_none() && needed > USUAL_BUDGET).then_some(needed),
        }
    }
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
