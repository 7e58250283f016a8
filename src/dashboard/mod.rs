//! A client of kubefan's public API: the questions that it asks, and the web page that shows the answers.

pub mod questions;
pub mod web;
