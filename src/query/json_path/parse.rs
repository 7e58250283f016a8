//! Parses a path, with or without the `{.…}` around it.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use super::omitted::include_zero;
use super::step::{Comparison, Step, Test};
use crate::query::magnitude::Magnitude;
use crate::query::pattern::{MAX_PATTERNS, Pattern};

const MAX_STEPS: usize = 32;
/// Of filters, parentheses and `!` within each other.
const MAX_NESTING: usize = 8;
const ORDERS: [(&str, &[Ordering]); 4] =
    [("<=", &[Less, Equal]), (">=", &[Greater, Equal]), ("<", &[Less]), (">", &[Greater])];

pub fn parse(text: &str) -> Result<Vec<Step>, String> {
    let text = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text);
    if count_patterns(text) > MAX_PATTERNS {
        return Err(format!("a query may have {MAX_PATTERNS} regular expressions"));
    }

    let mut parser = Parser { rest: text.strip_prefix('$').unwrap_or(text), nesting: 0 };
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

/// At least the number of its regular expressions, without compiling any.
pub fn count_patterns(path: &str) -> usize {
    path.matches("=~").count() + path.matches("!~").count()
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
    nesting: usize,
}

impl Parser<'_> {
    fn steps(&mut self, is_outer: bool) -> Result<Vec<Step>, String> {
        let mut steps = Vec::new();
        loop {
            steps.push(if is_outer && self.take("..") {
                Step::Descendants(if self.take("[") { self.list(Self::quoted)? } else { vec![self.name()?] })
            } else if self.take(".*") || self.take("[*]") {
                Step::Wildcard
            } else if self.take("[?(") {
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
        let test = self.nested(Self::alternatives)?;
        if self.take(")]") {
            return Ok(Step::Filter(test));
        }
        let lacks_operator = matches!(test, Test::Value { comparison: None, .. });
        Err(self.expected(if lacks_operator { "`==`, `!=`, `<`, `>` or `)]`" } else { "`&&`, `||` or `)]`" }))
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Test, String>) -> Result<Test, String> {
        if self.nesting == MAX_NESTING {
            return Err(format!("filters, parentheses and `!` may be nested {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let test = parse(self);
        self.nesting -= 1;
        test
    }

    fn alternatives(&mut self) -> Result<Test, String> {
        self.joined("||", Test::Any, |parser| parser.joined("&&", Test::All, Self::test))
    }

    fn joined(
        &mut self,
        operator: &str,
        join: fn(Vec<Test>) -> Test,
        operand: fn(&mut Self) -> Result<Test, String>,
    ) -> Result<Test, String> {
        let mut tests = Vec::new();
        while tests.is_empty() || self.take(operator) {
            tests.push(operand(self)?);
            self.skip_space();
        }
        Ok(if tests.len() == 1 { tests.remove(0) } else { join(tests) })
    }

    fn test(&mut self) -> Result<Test, String> {
        self.skip_space();
        if self.take("!") {
            return Ok(Test::Not(Box::new(self.nested(Self::test)?)));
        }
        if self.take("(") {
            let test = self.nested(Self::alternatives)?;
            return self.require(")").map(|()| test);
        }

        self.require("@")?;
        let mut path = self.steps(false)?;
        self.skip_space();
        let is_negated = self.rest.starts_with('!');
        let comparison = self.comparison()?;
        if comparison.is_some() {
            include_zero(&mut path);
        }

        let test = Test::Value { path, comparison };
        Ok(if is_negated { Test::Not(Box::new(test)) } else { test })
    }

    /// Reads `!=` as `==`, and `!~` as `=~`.
    fn comparison(&mut self) -> Result<Option<Comparison>, String> {
        if self.take("=~") || self.take("!~") {
            self.skip_space();
            return Ok(Some(Comparison::Matches(Arc::new(Pattern::compile(&self.quoted_pattern()?)?))));
        }
        let is_equality = self.take("==") || self.take("!=");
        let order = || ORDERS.into_iter().find(|(sign, _)| self.take(sign)).map(|(_, accepted)| accepted);
        let Some(accepted) = is_equality.then_some(&[Equal][..]).or_else(order) else { return Ok(None) };

        self.skip_space();
        let is_quoted = self.rest.starts_with(['\'', '"']);
        let expected = self.expected("a number, true, false or a text in quotes");
        let literal = match is_quoted {
            true => self.quoted()?,
            false => self.text_while(|character| !matches!(character, ')' | ' ' | '&' | '|')),
        };
        match Magnitude::parse(&literal) {
            Some(bound) if !(is_quoted && is_equality) => Ok(Some(Comparison::Magnitude { accepted, bound })),
            _ if is_quoted || literal == "true" || literal == "false" => {
                Ok(Some(Comparison::Text { accepted, literal }))
            }
            _ => Err(expected),
        }
    }

    /// A backslash stays, so that `'\.'` is a dot. So is `'\\.'`, as RFC 9535 writes it.
    fn quoted_pattern(&mut self) -> Result<String, String> {
        let start = self.rest;
        self.quoted()?;
        Ok(start[1..start.len() - self.rest.len() - 1].replace(r"\\", r"\"))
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
