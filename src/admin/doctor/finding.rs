//! The findings of `doctor`, and how they are printed.

use std::fmt::{self, Display};
use std::process::ExitCode;

use crate::api::shell::command_line;
use crate::terminal::info;

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Ok,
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
    pub fn ok(subject: &str, state: impl Display) -> Self {
        Self { severity: Severity::Ok, text: format!("{subject}: {state}"), remedy: None }
    }

    pub fn warning(subject: &str, state: impl Display, remedy: impl Display) -> Self {
        Self { severity: Severity::Warning, remedy: Some(remedy.to_string()), ..Self::ok(subject, state) }
    }

    pub fn fault(subject: &str, state: impl Display, remedy: impl Display) -> Self {
        Self { severity: Severity::Fault, ..Self::warning(subject, state, remedy) }
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.severity {
            Severity::Ok => "ok",
            Severity::Warning => "warn",
            Severity::Fault => "FAULT",
        };
        write!(out, "{mark:<6}{}", self.text)
    }
}

#[derive(Default)]
pub struct Report {
    /// What an advised command needs to reach the same hub.
    hub_flags: Vec<String>,
    faults: usize,
    warnings: usize,
}

impl Report {
    pub fn new(hub_flags: Vec<String>) -> Self {
        Self { hub_flags, ..Self::default() }
    }

    /// Prints immediately, since a later check may wait for an unresponsive cluster.
    pub fn add(&mut self, finding: Finding) {
        self.faults += usize::from(finding.severity == Severity::Fault);
        self.warnings += usize::from(finding.severity == Severity::Warning);
        info(&finding);
        if let Some(remedy) = finding.remedy {
            let parts: Vec<_> = remedy.split('`').map(|part| self.with_hub_flags(part)).collect();
            info(format!("      to mend: {}", parts.join("`")));
        }
    }

    fn with_hub_flags(&self, text: &str) -> String {
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["kubefan", "join" | "install" | "uninstall", ..]
            | ["kubefan", "grant", "--migrate"]
            | ["kubectl", "describe", ..]
                if !self.hub_flags.is_empty() =>
            {
                format!("{text} {}", command_line(&self.hub_flags))
            }
            _ => text.to_owned(),
        }
    }

    pub fn has_faults(&self) -> bool {
        self.faults > 0
    }

    pub fn finish(self) -> ExitCode {
        info(format!("{}, {}", count(self.faults, "fault"), count(self.warnings, "warning")));
        if self.has_faults() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
