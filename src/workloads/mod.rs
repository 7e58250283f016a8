//! What objects say about health, drift and capacity. The terminal and the page both show these results. No I/O.

pub mod capacity;
pub mod drift;
pub mod fields;
pub mod health;
mod quantity;
mod requests;
pub mod spread;

/// A type's API group and kind. Items of a list do not carry their own.
#[derive(Clone, Copy)]
pub struct Kind<'a> {
    pub group: &'a str,
    pub name: &'a str,
}

#[cfg(test)]
impl<'a> Kind<'a> {
    /// From `Kind` or `Kind.group`.
    fn parse(text: &'a str) -> Self {
        let (name, group) = text.split_once('.').unwrap_or((text, ""));
        Self { group, name }
    }
}
