//! Finds where the YAML reader replaced bytes that it could not decode.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

/// The line of the first key or value that contains U+FFFD.
pub(super) struct FirstReplacement(pub Option<u64>);

impl<'de> Deserialize<'de> for FirstReplacement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Spanned::<Node>::deserialize(deserializer)?;
        Ok(Self(match node.value {
            Node::Scalar { is_replaced } => is_replaced.then(|| node.referenced.line()),
            Node::Collection { first_line } => first_line,
        }))
    }
}

enum Node {
    Scalar { is_replaced: bool },
    Collection { first_line: Option<u64> },
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

const INTACT: Node = Node::Scalar { is_replaced: false };

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Scalar { is_replaced: text.contains(char::REPLACEMENT_CHARACTER) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let mut first_line = None;
        while let Some(FirstReplacement(item)) = items.next_element()? {
            first_line = first_line.or(item);
        }
        Ok(Node::Collection { first_line })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let mut first_line = None;
        while let Some((FirstReplacement(key), FirstReplacement(value))) = entries.next_entry()? {
            first_line = first_line.or(key).or(value);
        }
        Ok(Node::Collection { first_line })
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(INTACT)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Node, E> {
        Ok(INTACT)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Node, E> {
        Ok(INTACT)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Node, E> {
        Ok(INTACT)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Node, E> {
        Ok(INTACT)
    }
}
