//! One line on standard error that shows that work goes on. Only a terminal gets it, and it is erased at the end.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::inspect::Progress;
use crate::terminal::escape_controls;

const TICK: Duration = Duration::from_millis(100);

pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn new(work: &'static str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} ({elapsed}){wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self(ProgressBar::new_spinner().with_style(style).with_prefix(work))
    }

    pub fn on_progress(&self) -> impl Fn(Progress) + Sync + use<> {
        let bar = self.0.clone();
        move |Progress { total, waiting }| {
            let rest = if waiting.is_empty() { String::new() } else { format!(", waiting for {}", waiting.join(", ")) };
            bar.set_message(escape_controls(&format!(": {} of {total} types{rest}", total - waiting.len())));
        }
    }

    pub fn say(&self, state: &str) {
        self.0.set_message(escape_controls(&format!(": {state}")));
    }

    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.enable_steady_tick(TICK);
        let outcome = work.await;
        self.0.finish_and_clear();
        outcome
    }
}
