//! Every field by which an object names or selects others in its cluster. The fleet view rewrites these fields, and the
//! key `uses` reads them.

mod kinds;
mod shape;
mod table;

pub use self::kinds::SERVICE_ACCOUNT;
pub use self::shape::{DefaultKind, Paths, Shape, expand};
pub use self::table::{ANY_TYPE, TYPES};

/// The index in `TYPES` of this type's row.
pub fn row_of(group: &str, version: &str, resource: &str) -> Option<usize> {
    let is_group = |row: &str| row.split_once('/').map_or(row == group, |row| row == (group, version));
    TYPES.iter().position(|(group, resources, _)| resources.contains(&resource) && is_group(group))
}
