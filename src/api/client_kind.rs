//! The table of clients: whether each would show its user that an answer is partial.
//!
//! A client states its own kind, so the kind decides only how an outage is reported, and never what a caller may read.

use super::request_info::RequestInfo;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ClientKind {
    /// kubectl, printing for a person. It shows Warnings.
    KubectlReader,
    /// It shows neither Warnings nor errors, but it does show objects. It may not even list again after a 410.
    Viewer { lists_again: bool },
    /// kubectl, asserting or acting. Its exit status would pass a partial or old answer for a whole one.
    KubectlActor { takes_field_selector: bool },
    /// Nothing is known to show a Warning.
    #[default]
    Program,
}

/// `__complete` only offers names in a shell.
const READING_COMMANDS: [&str; 6] = ["get", "describe", "top", "logs", "events", "__complete"];
const COMMANDS_WITH_FIELD_SELECTOR: [&str; 4] = ["wait", "delete", "label", "annotate"];
const TABLES_OF_K9S: &str =
    "application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json";

impl ClientKind {
    pub fn of(info: &RequestInfo) -> Self {
        let user_agent = info.header("user-agent");
        // k9s gives no name when it polls a Table, as it does for events and custom resources.
        let is_table_of_k9s = user_agent.starts_with("Go-http-client/")
            && info.header("accept") == TABLES_OF_K9S
            && info.query.get("includeObject").is_some();
        Self::from_headers(info.header("kubectl-command"), if is_table_of_k9s { "k9s" } else { user_agent })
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
            None if program.eq_ignore_ascii_case("k9s") => Self::Viewer { lists_again: true },
            None if program.eq_ignore_ascii_case("Headlamp") => Self::Viewer { lists_again: false },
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
            ("", "k9s/v0.0.0 (linux/amd64) kubernetes/$Format", Viewer { lists_again: true }),
            ("", "k9s.exe/v0.0.0 (windows/amd64)", Viewer { lists_again: true }),
            ("", "Headlamp 0.45.0 (linux/amd64)", Viewer { lists_again: false }),
            ("", "k9s-exporter/1.0", Program),
            ("", "Prometheus/2.34.0 k9s/1", Program),
            ("", "", Program),
        ] {
            assert_eq!(ClientKind::from_headers(command, user_agent), kind, "{command:?} {user_agent:?}");
        }
    }
}
