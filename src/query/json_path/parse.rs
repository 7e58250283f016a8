//! Parses a path, with or without the `{.…}` around it.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::step::{Comparison, Step};

const MAX_STEPS: usize = 32;
const COMPARATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

pub fn parse(text: &str) -> Result<Vec<Step>, String> {
    let text = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text);
    let mut parser = Parser { rest: text.strip_prefix('$').unwrap_or(text) };
    let first = if parser.rest.starts_with(['.', '[']) { None } else { Some(Step::Fields(vec![parser.name()?])) };
    let steps: Vec<Step> = first.into_iter().chain(parser.steps(true)?).collect();
    if !parser.rest.is_empty() {
        return Err(parser.expected("`.` or `[`"));
    }
    if steps.iter().filter(|step| matches!(step, Step::Descendants(_))).count() > 1 {
        return Err("a path may have one `..`".to_owned());
    }
    if steps.len() > MAX_STEPS { Err(format!("a path may have {MAX_STEPS} steps")) } else { Ok(steps) }
}

/// Whether a field's name can be written after a dot as it is.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '/')
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn steps(&mut self, is_outer: bool) -> Result<Vec<Step>, String> {
        let mut steps = Vec::new();
        loop {
            steps.push(if is_outer && self.take("..") {
                Step::Descendants(if self.take("[") { self.list(Self::quoted)? } else { vec![self.name()?] })
            } else if self.take(".*") || self.take("[*]") {
                Step::Wildcard
            } else if is_outer && self.take("[?(") {
                self.filter()?
            } else if self.take("[") || self.take(".[") {
                self.subscript()?
            } else if self.take(".") {
                Step::Fields(vec![self.name()?])
            } else {
                return Ok(steps);
            });
        }
    }

    fn name(&mut self) -> Result<String, String> {
        let name = self.text_while(is_name_character);
        if name.is_empty() { Err(self.expected("the name of a field")) } else { Ok(name) }
    }

    /// After `[`.
    fn subscript(&mut self) -> Result<Step, String> {
        self.skip_space();
        if self.rest.starts_with(['\'', '"']) {
            return self.list(Self::quoted).map(Step::Fields);
        }

        if !self.rest.split(']').next().is_some_and(|inside| inside.contains(':')) {
            return self.list(|parser| parser.index(None)).map(Step::Indexes);
        }
        let start = self.index(Some(0))?;
        self.require(":")?;
        let end = self.index(Some(i64::MAX))?;
        let stride = if self.take(":") { self.index(Some(1))? } else { 1 };
        self.require("]")?;
        if stride > 0 {
            Ok(Step::Slice { start, end, stride })
        } else {
            Err("a slice's step must be above 0".to_owned())
        }
    }

    /// Up to and including `]`.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while items.is_empty() || self.take(",") {
            self.skip_space();
            items.push(item(self)?);
            self.skip_space();
        }
        self.require("]").map(|()| items)
    }

    fn index(&mut self, default: Option<i64>) -> Result<i64, String> {
        let expected = self.expected("an index, `*`, a quoted name or `?(`");
        let digits = self.text_while(|character| character == '-' || character.is_ascii_digit());
        default.filter(|_| digits.is_empty()).or_else(|| digits.parse().ok()).ok_or(expected)
    }

    fn quoted(&mut self) -> Result<String, String> {
        let quote = ["'", "\""].into_iter().find(|quote| self.take(quote));
        let quote = quote.ok_or_else(|| self.expected("a text in quotes"))?;
        let text = self.text_while(|character| !quote.contains(character));
        self.require(quote).map(|()| text)
    }

    /// After `[?(`.
    fn filter(&mut self) -> Result<Step, String> {
        self.skip_space();
        self.require("@")?;
        let path = self.steps(false)?;
        self.skip_space();
        let comparator = COMPARATORS.into_iter().find(|(sign, _)| self.take(sign));
        let comparison = comparator.map(|(_, accepted)| self.comparison(accepted)).transpose()?;
        self.skip_space();
        if !self.take(")]") {
            return Err(self.expected(if comparison.is_some() { "`)]`" } else { "`==`, `!=`, `<`, `>` or `)]`" }));
        }
        Ok(Step::Filter { path, comparison })
    }

    fn comparison(&mut self, accepted: &'static [Ordering]) -> Result<Comparison, String> {
        self.skip_space();
        if self.rest.starts_with(['\'', '"']) {
            return Ok(Comparison { accepted, literal: self.quoted()?, number: None });
        }
        let expected = self.expected("a number, true, false or a text in quotes");
        let literal = self.text_while(|character| !matches!(character, ')' | ' '));
        let number = literal.parse().ok().filter(|number: &f64| number.is_finite());
        let is_valid = number.is_some() || literal == "true" || literal == "false";
        is_valid.then_some(Comparison { accepted, literal, number }).ok_or(expected)
    }

    /// A backslash makes any character part of the text.
    fn text_while(&mut self, is_part: impl Fn(char) -> bool) -> String {
        let mut text = String::new();
        loop {
            let mut characters = self.rest.chars();
            match characters.next() {
                Some('\\') => text.extend(characters.next()),
                Some(character) if is_part(character) => text.push(character),
                _ => return text,
            }
            self.rest = characters.as_str();
        }
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start();
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("expected {what} at the end of the path"),
            rest => format!("expected {what} at `{rest:.20}`"),
        }
    }
}
