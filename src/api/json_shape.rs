//! Cuts JSON that has been validated down to the fields that a reader needs, since parsing the others costs far more.

use super::json::{JsonError, Scanner};

/// A value of another type than its shape has is kept whole, so that the reader can report it.
pub enum Shape {
    Whole,
    /// An object with only these keys, which need no escaping.
    Fields(&'static [(&'static str, Shape)]),
    Each(&'static Shape),
}

impl Shape {
    /// `json` is bytes that begin with a value.
    pub fn cut(&self, json: &[u8]) -> Option<Vec<u8>> {
        let mut out = Vec::with_capacity(1000);
        self.copy(&mut Scanner::of_validated(json), &mut out).ok().map(|()| out)
    }

    fn copy(&self, scanner: &mut Scanner<'_>, out: &mut Vec<u8>) -> Result<(), JsonError> {
        match (self, scanner.peek()?) {
            (Self::Fields(fields), b'{') => {
                out.push(b'{');
                scanner.entries(*b"{}", |scanner| copy_field(fields, scanner, out))?;
                close(b'}', out);
            }
            (Self::Each(element), b'[') => {
                out.push(b'[');
                scanner.entries(*b"[]", |scanner| element.copy(scanner, out).map(|()| out.push(b',')))?;
                close(b']', out);
            }
            _ => {
                let value = scanner.value()?;
                out.extend_from_slice(scanner.bytes(value));
            }
        }
        Ok(())
    }
}

fn copy_field(fields: &[(&str, Shape)], scanner: &mut Scanner<'_>, out: &mut Vec<u8>) -> Result<(), JsonError> {
    let key = scanner.key()?;
    let Some((_, shape)) = fields.iter().find(|(wanted, _)| wanted.as_bytes() == &*key) else {
        return scanner.value().map(drop);
    };
    out.push(b'"');
    out.extend_from_slice(&key);
    out.extend_from_slice(b"\":");
    shape.copy(scanner, out)?;
    out.push(b',');
    Ok(())
}

fn close(closer: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(closer);
}

#[cfg(test)]
mod tests {
    use super::Shape::{self, Each, Fields, Whole};

    #[test]
    fn keeps_the_wanted_fields_and_values_of_other_types() {
        const SHAPE: Shape = Fields(&[("a", Whole), ("list", Each(&Fields(&[("b", Whole)])))]);
        let cut = |json: &str| String::from_utf8(SHAPE.cut(json.as_bytes()).unwrap()).unwrap();
        assert_eq!(
            cut(r#" { "x": [1], "\u0061": {"x": ","}, "list": [{"b": 1, "c": 2}, {"c": 3}, 4, []] }, 5"#),
            r#"{"a":{"x": ","},"list":[{"b":1},{},4,[]]}"#
        );
        assert_eq!(cut(r#"{"list": {"c": 1}}"#), r#"{"list":{"c": 1}}"#);
        assert_eq!(cut(r#"{"list": [], "x": 1}"#), r#"{"list":[]}"#);
    }
}
