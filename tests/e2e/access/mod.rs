//! Nobody sees or changes more than they were given.

mod detours;
mod identity;
mod stage;
mod table;
mod tunnels;

pub use self::tunnels::converse;
