//! JSON output for scripts.

use serde::Serialize;

use crate::terminal;

pub fn print(value: &impl Serialize) -> anyhow::Result<()> {
    let mut document = String::new();
    // serde_json escapes only the C0 controls, and terminals also act on DEL and the C1 controls.
    for character in serde_json::to_string_pretty(value)?.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => document += &format!("\\u{:04x}", u32::from(character)),
            other => document.push(other),
        }
    }
    terminal::print_document((document + "\n").as_bytes())
}
