//! Field selectors.

use std::fmt;

use super::error::RequestError;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldSelector(pub Vec<FieldTerm>);

#[derive(Clone, Debug, PartialEq)]
pub struct FieldTerm {
    pub field: String,
    pub equal: bool,
    pub value: String,
}

impl FieldSelector {
    pub fn parse(text: &str) -> Result<Self, RequestError> {
        let mut escaped = false;
        let ends_term = |c: char| {
            let ends = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            ends
        };
        let terms = text.split(ends_term).filter(|term| !term.is_empty()).map(term);
        let invalid = |problem| RequestError::malformed(format!("invalid field selector {text:?}: {problem}"));
        terms.collect::<Result<_, _>>().map(Self).map_err(invalid)
    }

    /// The value that `field` must have, if the selector names one.
    pub fn required(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|term| term.equal && term.field == field).map(|term| term.value.as_str())
    }

    /// The new term comes first, and so is the one that `required` finds.
    pub fn require(&mut self, field: &str, value: &str) {
        self.0.insert(0, FieldTerm { field: field.to_owned(), equal: true, value: value.to_owned() });
    }
}

impl fmt::Display for FieldSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, term) in self.0.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            let operator = if term.equal { "=" } else { "!=" };
            write!(out, "{comma}{}{operator}{}", term.field, escape(&term.value))?;
        }
        Ok(())
    }
}

fn term(text: &str) -> Result<FieldTerm, &'static str> {
    let (left, right) = text.split_once('=').ok_or("each term needs =, == or !=")?;
    let (field, equal, escaped) = match left.strip_suffix('!') {
        Some(field) => (field, false, right),
        None => (left, true, right.strip_prefix('=').unwrap_or(right)),
    };
    if field.is_empty() || field.contains(['\\', '!']) {
        return Err("expected the name of a field");
    }
    Ok(FieldTerm { field: field.to_owned(), equal, value: unescape(escaped)? })
}

pub fn escape(value: &str) -> String {
    value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=")
}

pub fn unescape(escaped: &str) -> Result<String, &'static str> {
    let mut value = String::new();
    let mut characters = escaped.chars();
    while let Some(character) = characters.next() {
        value.push(match character {
            '\\' => characters.next().filter(|c| matches!(c, '\\' | ',' | '=')).ok_or("only \\ , and = are escaped")?,
            '=' => return Err("= in a value must be escaped as \\="),
            other => other,
        });
    }
    Ok(value)
}
