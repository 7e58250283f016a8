//! What an object's health or resources take in memory to read. Its spec and status are parsed into a tree, which can be
//! ninety times the size of their JSON.

use crate::api::json::{JsonError, Scanner};

/// The first node of a map's B-tree.
const MAP_BYTES: usize = 640;
/// A value's place in a list or a map that may be half empty, and the allocations for its key and its text.
const VALUE_BYTES: usize = 128;

pub fn tree_bytes(object: &[u8]) -> usize {
    let mut bytes = 0;
    let _ = Scanner::new(object).entries(*b"{}", |scanner| {
        if !matches!(&*scanner.key()?, b"spec" | b"status") {
            return scanner.value().map(drop);
        }
        let start = scanner.position();
        measure(scanner, &mut bytes)?;
        bytes += scanner.position() - start;
        Ok(())
    });
    bytes
}

fn measure(scanner: &mut Scanner<'_>, bytes: &mut usize) -> Result<(), JsonError> {
    *bytes += VALUE_BYTES;
    match scanner.peek()? {
        b'[' => scanner.entries(*b"[]", |scanner| measure(scanner, bytes)),
        b'{' => {
            *bytes += MAP_BYTES;
            scanner.entries(*b"{}", |scanner| scanner.key().and_then(|_| measure(scanner, bytes)))
        }
        _ => scanner.value().map(drop),
    }
}
