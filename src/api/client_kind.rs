//! The table of clients: whether each would show its user that an answer is partial.
//!
//! A client states its own kind, so the kind decides only how an outage is reported, and never what a caller may read.

use super::request_info::RequestInfo;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ClientKind {
    /// kubectl, printing for a person. It shows Warnings.
    KubectlReader,
    /// It shows neither Warnings nor errors, but it does show objects.
    Viewer,
    /// kubectl, asserting or acting. Its exit status would pass a partial or old answer for a whole one.
    KubectlActor { takes_field_selector: bool },
    /// Nothing is known to show a Warning.
    #[default]
    Program,
}

/// `__complete` only offers names in a shell.
const READING_COMMANDS: [&str; 6] = ["get", "describe", "top", "logs", "events", "__complete"];
const COMMANDS_WITH_FIELD_SELECTOR: [&str; 4] = ["wait", "delete", "label", "annotate"];
/// The first word of `User-Agent`.
const VIEWERS: [&str; 2] = ["k9s", "Headlamp"];

impl ClientKind {
    pub fn of(info: &RequestInfo) -> Self {
        Self::from_headers(info.header("kubectl-command"), info.header("user-agent"))
    }

    fn from_headers(kubectl_command: &str, user_agent: &str) -> Self {
        let program = user_agent.split(['/', ' ']).next().unwrap_or_default();
        // client-go names the program's file, which on Windows has a suffix.
        let program = program.trim_end_matches(".exe");

        match kubectl_command.split(' ').nth(1) {
            Some(command) if READING_COMMANDS.contains(&command) => Self::KubectlReader,
            Some(command) => {
                Self::KubectlActor { takes_field_selector: COMMANDS_WITH_FIELD_SELECTOR.contains(&command) }
            }
            None if VIEWERS.iter().any(|viewer| viewer.eq_ignore_ascii_case(program)) => Self::Viewer,
            None => Self::Program,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ClientKind::{self, KubectlActor, KubectlReader, Program, Viewer};

    #[test]
    fn a_client_that_is_not_known_to_show_an_outage_is_a_program() {
        for (command, user_agent, kind) in [
            ("kubectl get", "kubectl/v1.34.3", KubectlReader),
            ("kubectl top pod", "kubectl/v1.34.3", KubectlReader),
            ("kubectl wait", "kubectl/v1.34.3", KubectlActor { takes_field_selector: true }),
            ("kubectl rollout status", "kubectl/v1.34.3", KubectlActor { takes_field_selector: false }),
            ("kubectl getter", "", KubectlActor { takes_field_selector: false }),
            ("", "kubectl/v1.21.0", Program),
            ("", "k9s/v0.0.0 (linux/amd64) kubernetes/$Format", Viewer),
            ("", "k9s.exe/v0.0.0 (windows/amd64)", Viewer),
            ("", "Headlamp 0.45.0 (linux/amd64)", Viewer),
            ("", "k9s-exporter/1.0", Program),
            ("", "Prometheus/2.34.0 k9s/1", Program),
            ("", "", Program),
        ] {
            assert_eq!(ClientKind::from_headers(command, user_agent), kind, "{command:?} {user_agent:?}");
        }
    }
}
