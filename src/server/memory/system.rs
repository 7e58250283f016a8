//! What the operating system says about memory. Only Linux says anything.

use std::fs;

/// Half of the container's limit, or else of the machine's memory. `usize::MAX` if neither is known.
pub fn default_budget() -> usize {
    let cgroup_limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
        .into_iter()
        .filter_map(|path| fs::read_to_string(path).ok()?.trim().parse::<usize>().ok());
    cgroup_limits.chain(kibibytes("/proc/meminfo", "MemTotal:")).min().map_or(usize::MAX, |limit| limit / 2)
}

/// The process's resident size in bytes.
pub fn resident_size() -> Option<usize> {
    kibibytes("/proc/self/status", "VmRSS:")
}

fn kibibytes(path: &str, key: &str) -> Option<usize> {
    let text = fs::read_to_string(path).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key))?;
    value.trim_end_matches("kB").trim().parse::<usize>().ok()?.checked_mul(1024)
}

/// glibc keeps freed pages unless they lie at the end of a heap, so after a burst it must be told to return them.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: malloc_trim takes no pointer, has no precondition, and is thread-safe.
    unsafe {
        libc::malloc_trim(0);
    }
}
