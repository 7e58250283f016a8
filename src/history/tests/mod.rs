//! The parts that need no real member. `tests/e2e/history` has the whole, with real ones.

mod format;
mod model;
mod replica;
