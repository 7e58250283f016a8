//! Holds the process to its memory budget.

mod monitor;
mod system;

pub use self::monitor::monitor;
pub use self::system::default_budget;
