//! The Warning headers that members send with their answers.

use std::sync::{Mutex, MutexGuard, PoisonError};

use http::{HeaderMap, header};

/// Clients and proxies bound the size and number of headers.
const MAX_WARNINGS: usize = 10;

/// Each different text once, for one request.
#[derive(Default)]
pub struct MemberWarnings(Mutex<Vec<String>>);

impl MemberWarnings {
    pub(super) fn collect(&self, headers: &HeaderMap) {
        for text in headers.get_all(header::WARNING).iter().filter_map(|value| warning_text(value.as_bytes())) {
            self.add(&text);
        }
    }

    pub fn add(&self, text: &str) {
        let mut texts = self.texts();
        if texts.len() < MAX_WARNINGS && !texts.iter().any(|known| known == text) {
            texts.push(text.to_owned());
        }
    }

    pub fn sorted(&self) -> Vec<String> {
        let mut texts = self.texts().clone();
        texts.sort();
        texts
    }

    fn texts(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The quoted text of `299 AGENT "TEXT"`. Clients show no other code.
fn warning_text(value: &[u8]) -> Option<String> {
    let value = String::from_utf8_lossy(value);
    let mut characters = value.strip_prefix("299 ")?.split_once('"')?.1.chars();
    let mut text = String::new();
    loop {
        match characters.next()? {
            '"' => return Some(text),
            '\\' => text.push(characters.next()?),
            other => text.push(other),
        }
    }
}
