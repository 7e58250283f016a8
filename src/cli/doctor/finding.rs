//! What `doctor` has to say, and how it is printed.

use std::fmt::Display;
use std::process::ExitCode;

use crate::cli::terminal::say;

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Fine,
    /// Something that will break, or that could not be checked.
    Warning,
    Fault,
}

pub struct Finding {
    severity: Severity,
    text: String,
    remedy: Option<String>,
}

impl Finding {
    pub fn fine(subject: &str, state: impl Display) -> Self {
        Self { severity: Severity::Fine, text: format!("{subject}: {state}"), remedy: None }
    }

    pub fn warning(subject: &str, state: impl Display, remedy: impl Display) -> Self {
        Self { severity: Severity::Warning, remedy: Some(remedy.to_string()), ..Self::fine(subject, state) }
    }

    pub fn fault(subject: &str, state: impl Display, remedy: impl Display) -> Self {
        Self { severity: Severity::Fault, ..Self::warning(subject, state, remedy) }
    }
}

#[derive(Default)]
pub struct Report {
    faults: usize,
    warnings: usize,
}

impl Report {
    /// Prints at once, since a later check may wait on a silent cluster.
    pub fn add(&mut self, finding: Finding) {
        self.faults += usize::from(finding.severity == Severity::Fault);
        self.warnings += usize::from(finding.severity == Severity::Warning);
        let mark = match finding.severity {
            Severity::Fine => "ok",
            Severity::Warning => "warn",
            Severity::Fault => "FAULT",
        };
        say(format!("{mark:<6}{}", finding.text));
        if let Some(remedy) = finding.remedy {
            say(format!("      to mend: {remedy}"));
        }
    }

    pub fn has_faults(&self) -> bool {
        self.faults > 0
    }

    pub fn conclude(self) -> ExitCode {
        let count = |number: usize, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        say(format!("{}, {}", count(self.faults, "fault"), count(self.warnings, "warning")));
        if self.has_faults() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
