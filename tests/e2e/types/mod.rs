//! Members that disagree on a type or on a Namespace, and members whose types are unknown.

mod copies;
mod definitions;
mod large;
mod merged_rows;
mod merged_watches;
mod mirror_names;
mod self_reviews;
mod setup;
mod unknown;
