//! Text from callers and members, made safe for logs, headers and terminals.

/// Messages quote callers and members, and travel on into headers and logs.
const MAX_MESSAGE_CHARS: usize = 2000;

/// Bounded, and with nothing that could drive a terminal or forge a line.
pub fn one_line(text: &str) -> String {
    text.chars().take(MAX_MESSAGE_CHARS).map(|c| if drives_terminal(c) { ' ' } else { c }).collect()
}

/// Control characters, line breaks included, and those that reorder text.
pub fn drives_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The candidate that is most like `text`, whatever its case.
pub fn nearest<'a>(text: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text = text.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&text, &candidate.to_lowercase());
    // The first of equals wins.
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}
