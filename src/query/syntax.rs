//! Cuts a field selector into terms, and each term into its key, operator and value.

use crate::api::error::RequestError;
use crate::api::status::CauseType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Equals,
    NotEquals,
    Matches,
    DoesNotMatch,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// A path alone.
    Exists,
    /// `!` and a path.
    DoesNotExist,
}

const OPERATORS: [(&str, Operator); 9] = [
    ("=~", Operator::Matches),
    ("==", Operator::Equals),
    ("=", Operator::Equals),
    ("!=", Operator::NotEquals),
    ("!~", Operator::DoesNotMatch),
    ("<=", Operator::LessOrEqual),
    ("<", Operator::Less),
    (">=", Operator::GreaterOrEqual),
    (">", Operator::Greater),
];

pub const SORT_BY: &str = "sortBy";
pub const COUNT_BY: &str = "countBy";
pub const SUM: &str = "sum";
pub const SELECT: &str = "select";
pub const TOP: &str = "top";
/// The terms that shape the answer, and select no objects.
pub const DIRECTIVES: [&str; 5] = [SORT_BY, COUNT_BY, SUM, SELECT, TOP];
pub const AT: &str = "at";
pub const LIVE: &str = "live";
pub const LAST_KNOWN: &str = "lastKnown";
pub const STRICT: &str = "strict";

pub struct RawTerm<'a> {
    pub text: &'a str,
    pub key: &'a str,
    pub operator: Operator,
    /// With its escapes.
    pub value: &'a str,
}

/// Why a term is refused.
pub enum Problem {
    Invalid(String),
    /// The term may be good for another type.
    NoSuchKey(String),
}

impl<T: Into<String>> From<T> for Problem {
    fn from(text: T) -> Self {
        Self::Invalid(text.into())
    }
}

pub fn invalid(term: &str, problem: impl Into<Problem>) -> RequestError {
    let (cause, problem) = match problem.into() {
        Problem::Invalid(text) => (CauseType::FieldValueInvalid, text),
        Problem::NoSuchKey(text) => (CauseType::FieldValueNotSupported, text),
    };
    let cut = if term.chars().count() > 120 { "…" } else { "" };
    RequestError::InvalidTerm { message: format!("invalid field selector term `{term:.120}{cut}`: {problem}"), cause }
}

pub fn split(mut text: &str) -> Result<Vec<RawTerm<'_>>, RequestError> {
    let mut terms: Vec<RawTerm<'_>> = Vec::new();
    loop {
        text = text.trim_start_matches(|character: char| character == ',' || character.is_whitespace());
        if text.is_empty() {
            return Ok(terms);
        }

        let unclosed = || invalid(text, "a `[` or a quote is not closed");
        let unsigned = text.strip_prefix('!').unwrap_or(text);
        let (key, rest) = unsigned.split_at(key_length(unsigned, &['=', '!', '<', '>', ',']).ok_or_else(unclosed)?);
        let is_negated = unsigned.len() < text.len();
        if (rest.is_empty() || rest.starts_with(',')) && may_stand_alone(key.trim()) {
            let operator = if is_negated { Operator::DoesNotExist } else { Operator::Exists };
            terms.push(RawTerm { text: &text[..text.len() - rest.len()], key: key.trim(), operator, value: "" });
            text = rest;
            continue;
        }

        let with_operator = OPERATORS.iter().find_map(|(sign, it)| Some((*it, rest.strip_prefix(sign)?)));
        let Some((operator, rest)) = with_operator.filter(|_| !is_negated) else {
            let follows_pattern = terms.last().is_some_and(|term| term.text.contains('~'));
            let hint = if follows_pattern { ". In a regular expression, write a comma as `\\,`" } else { "" };
            let term = &text[..text.len() - rest.len() + value_length(rest)];
            if is_negated && with_operator.is_some() {
                return Err(invalid(term, "`!` goes before a path that stands alone: write != or !~"));
            }
            return Err(invalid(term, format!("it needs one of =, !=, =~, !~, <, <=, > and >={hint}")));
        };

        let length = match key.trim_end() {
            SORT_BY | COUNT_BY | SUM | SELECT => key_length(rest, &[',']).ok_or_else(unclosed)?,
            _ => value_length(rest),
        };
        let (term, next) = text.split_at(text.len() - rest.len() + length);
        // Space belongs to a value, as in Kubernetes, unless the term is written `a = b`.
        let value = if key.ends_with(' ') { rest[..length].trim() } else { &rest[..length] };
        terms.push(RawTerm { text: term, key: key.trim_end(), operator, value });
        text = next;
    }
}

/// Any other single word is more likely the rest of a value with a comma, or a term whose operator was forgotten.
fn may_stand_alone(key: &str) -> bool {
    key.contains(['.', '[']) || ["containers", "host", "image", "ip", "owner", "spec", "status", "uses"].contains(&key)
}

/// Up to the first of `ends` that is not within brackets.
pub fn key_length(text: &str, ends: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    let mut quote = None;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match character {
            _ if is_escaped => {}
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != character),
            '\'' | '"' if depth > 0 => quote = Some(character),
            '[' => depth += 1,
            ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && ends.contains(&character) => return Some(at),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    (depth == 0).then_some(text.len())
}

fn value_length(text: &str) -> usize {
    let mut is_escaped = false;
    let ends = |character: char| {
        let ends = character == ',' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        ends
    };
    text.find(ends).unwrap_or(text.len())
}
