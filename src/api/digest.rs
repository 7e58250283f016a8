//! Shortened SHA-256 digests, for names that must be the same on every replica.

use aws_lc_rs::digest::{SHA256, digest};

/// The first `length` bytes of the input's SHA-256, in lower-case hexadecimal.
pub fn sha256_hex(input: impl AsRef<[u8]>, length: usize) -> String {
    digest(&SHA256, input.as_ref()).as_ref().iter().take(length).map(|byte| format!("{byte:02x}")).collect()
}

/// A uid for an object that kubefan makes up. It is a UUID of version 8, which no API server makes.
pub fn derived_uid(input: &str) -> String {
    let hex = sha256_hex(input, 15);
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..])
}
