//! The key `uses`: the objects that an object names, by the table of references.

mod fields;
mod referent;
#[cfg(test)]
mod tests;

pub use self::fields::ReferenceFields;
pub use self::referent::{Referent, UsedObject};
