//! What the commands print.

pub mod cells;
pub mod exit_status;
pub mod json;
pub mod line_diff;
pub mod omissions;
pub mod progress;
pub mod rows;
pub mod table;
