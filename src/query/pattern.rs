//! Regular expressions, compiled whole into a DFA. Matching then takes one step for each byte, whatever the expression,
//! so no caller can make the server spend long on one object.

use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::{Error, ParserBuilder};

/// In one query.
pub const MAX_PATTERNS: usize = 8;
const MAX_TEXT_BYTES: usize = 1024;
const MAX_COMPILED_BYTES: usize = 512 << 10;

#[derive(Debug)]
pub struct Pattern {
    text: String,
    automaton: Box<dense::DFA<Vec<u32>>>,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Pattern {
    pub fn compile(text: &str) -> Result<Self, String> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(format!("a regular expression may have {MAX_TEXT_BYTES} bytes"));
        }
        // Every comma was escaped to keep the term whole, also the one in `{1\,2}`.
        let text = &text.replace("\\,", ",");

        // As in Go, classes such as `\w` are ASCII.
        let parsed = ParserBuilder::new().unicode(false).utf8(false).nest_limit(50).build().parse(text);
        let parsed = parsed.map_err(|error| describe(text, &error))?;
        let limit = Some(MAX_COMPILED_BYTES);
        let nfa_config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None).nfa_size_limit(limit);
        let nfa = thompson::Compiler::new().configure(nfa_config).build_from_hir(&parsed).ok();
        let config =
            dense::Config::new().start_kind(StartKind::Unanchored).dfa_size_limit(limit).determinize_size_limit(limit);
        let dfa = nfa.and_then(|nfa| dense::Builder::new().configure(config).build_from_nfa(&nfa).ok());
        let too_complex = "the regular expression is too complex: shorten its counted repetitions, or anchor it with ^";
        dfa.map(|dfa| Self { text: text.clone(), automaton: Box::new(dfa) }).ok_or_else(|| too_complex.to_owned())
    }

    pub fn is_match(&self, text: &str) -> bool {
        matches!(self.automaton.try_search_fwd(&Input::new(text).earliest(true)), Ok(Some(_)))
    }

    pub fn memory_usage(&self) -> usize {
        self.automaton.memory_usage()
    }
}

/// The library's own message draws a caret on a second line.
fn describe(text: &str, error: &Error) -> String {
    let (problem, at) = match error {
        Error::Parse(error) => (error.kind().to_string(), error.span().start.offset),
        Error::Translate(error) => (error.kind().to_string(), error.span().start.offset),
        other => (other.to_string(), 0),
    };
    format!("bad regular expression at `{:.20}`: {problem}", text.get(at..).unwrap_or(text))
}
