//! Label selectors. Values may hold `@` and keys a second slash, which Kubernetes refuses and the fleet view uses.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Peekable;

use super::error::RequestError;

const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '<', '>'];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelSelector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operator {
    Exists,
    DoesNotExist,
    Equals(String),
    NotEquals(String),
    In(Vec<String>),
    NotIn(Vec<String>),
    GreaterThan(i64),
    LessThan(i64),
}

impl LabelSelector {
    pub fn parse(text: &str) -> Result<Self, RequestError> {
        let mut tokens = tokens(text).peekable();
        let mut requirements = Vec::new();
        let invalid = |problem| RequestError::malformed(format!("invalid label selector {text:?}: {problem}"));
        while tokens.peek().is_some() {
            if !requirements.is_empty() && tokens.next() != Some(",") {
                return Err(invalid("expected a comma between its terms"));
            }
            requirements.push(requirement(&mut tokens).map_err(invalid)?);
        }
        Ok(Self(requirements))
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|requirement| requirement.operator.matches(labels.get(&requirement.key).map(String::as_str)))
    }
}

impl Operator {
    pub fn matches(&self, value: Option<&str>) -> bool {
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match self {
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Equals(wanted) => value == Some(wanted),
            Self::NotEquals(unwanted) => value != Some(unwanted),
            Self::In(set) => set.iter().any(|wanted| value == Some(wanted)),
            Self::NotIn(set) => set.iter().all(|unwanted| value != Some(unwanted)),
            Self::GreaterThan(bound) => number().is_some_and(|number| number > *bound),
            Self::LessThan(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, operator }) in self.0.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "," })?;
            match operator {
                Operator::Exists => write!(out, "{key}"),
                Operator::DoesNotExist => write!(out, "!{key}"),
                Operator::Equals(value) => write!(out, "{key}={value}"),
                Operator::NotEquals(value) => write!(out, "{key}!={value}"),
                Operator::In(set) => write!(out, "{key} in ({})", set.join(",")),
                Operator::NotIn(set) => write!(out, "{key} notin ({})", set.join(",")),
                Operator::GreaterThan(bound) => write!(out, "{key}>{bound}"),
                Operator::LessThan(bound) => write!(out, "{key}<{bound}"),
            }?;
        }
        Ok(())
    }
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let length = match text.find(|c: char| SYMBOLS.contains(&c) || c.is_ascii_whitespace()) {
            Some(0) if text.starts_with("!=") || text.starts_with("==") => 2,
            Some(0) => 1,
            Some(length) => length,
            None => text.len(),
        };
        let (token, rest) = text.split_at(length);
        text = rest;
        Some(token).filter(|token| !token.is_empty())
    })
}

fn requirement<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Requirement, &'static str> {
    let negated = tokens.next_if_eq(&"!").is_some();
    let key = tokens.next().filter(|key| is_word(key, '/')).ok_or("expected a label's key")?.to_owned();
    if negated {
        return Ok(Requirement { key, operator: Operator::DoesNotExist });
    }

    let operator = match tokens.next_if(|token| *token != ",") {
        None => Operator::Exists,
        Some("=" | "==") => Operator::Equals(value(tokens)?),
        Some("!=") => Operator::NotEquals(value(tokens)?),
        Some("in") => Operator::In(set(tokens)?),
        Some("notin") => Operator::NotIn(set(tokens)?),
        Some(">") => Operator::GreaterThan(value(tokens)?.parse().map_err(|_| "> needs a whole number")?),
        Some("<") => Operator::LessThan(value(tokens)?.parse().map_err(|_| "< needs a whole number")?),
        Some(_) => return Err("expected =, ==, !=, in, notin, < or > after a key"),
    };
    Ok(Requirement { key, operator })
}

fn value<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<String, &'static str> {
    match tokens.next_if(|token| !matches!(*token, "," | ")")) {
        None => Ok(String::new()),
        Some(value) if is_word(value, '@') => Ok(value.to_owned()),
        Some(_) => {
            Err("a value is made of letters, digits, '-', '_' and '.', and begins and ends with a letter or digit")
        }
    }
}

fn set<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Vec<String>, &'static str> {
    tokens.next_if_eq(&"(").ok_or("expected ( after in or notin")?;
    let mut values = Vec::new();
    loop {
        values.push(value(tokens)?);
        match tokens.next() {
            Some(",") => {}
            Some(")") => return Ok(values),
            _ => return Err("expected a comma or ) in a set of values"),
        }
    }
}

fn is_word(text: &str, separator: char) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.split(separator).all(|part| {
        part.starts_with(plain) && part.ends_with(plain) && part.chars().all(|c| plain(c) || "-_.".contains(c))
    })
}
