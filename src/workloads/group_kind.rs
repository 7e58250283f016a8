//! Identifies an object's type.

/// A type's API group and kind. It is passed beside an object because the items of a list do not carry their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupKind<'a> {
    pub group: &'a str,
    pub kind: &'a str,
}

pub const POD: GroupKind<'static> = GroupKind { group: "", kind: "Pod" };

#[cfg(test)]
impl<'a> GroupKind<'a> {
    /// From `Kind` or `Kind.group`.
    pub fn parse(text: &'a str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self { group, kind }
    }
}
