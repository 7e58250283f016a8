//! What an on-call engineer relies on: limits, faults, restarts, and the signs that tell of them.

mod doctor;
mod faults;
mod hub;
mod load;
mod restarts;
