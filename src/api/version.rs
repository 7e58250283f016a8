//! A server's `gitVersion`.

/// Major, minor and patch, which compare as releases do.
pub fn release(git_version: &str) -> Vec<u32> {
    git_version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).take(3).collect()
}
