//! What a phase, or a condition's type or reason, means by its words.

use std::collections::HashMap;
use std::sync::LazyLock;

/// A longer text is a message, which may mention anything.
const MAX_WORDS: usize = 16;

const FAILURE: &str = "aborted backoff broken canceled cancelled conflict conflicted corrupt corrupted crash crashed \
    critical degraded denied err error errored errors exceeded expired fail failed failing failure failures fatal faulted \
    forbidden impaired inconsistent insufficient invalid lost misconfigured pressure red refused rejected stalled \
    terminal timed timeout unable unauthorized unhealthy unreachable unrecoverable unschedulable unsuccessful \
    unsupported violation violations";
const WARNING: &str = "warn warning warnings";
const SUSPENSION: &str = "halted hibernated hibernating paused stopped suspended";
const PROGRESS: &str = "applying awaiting bootstrapping building cloning configuring creating deleting deploying \
    expanding finalising finalizing init initialising initializing inprogress installing issuing launching loading \
    migrating pending preparing processing progress progressing promoting provisioning queued reconciling recovering \
    restarting restoring rolling scaling scheduling starting stopping submitted syncing terminating updating upgrading \
    waiting yellow";
const SHORTFALL: &str = "disconnected down false inactive incomplete noncompliant notready offline out partial partially \
    unavailable unbound unready";
const SUCCESS: &str = "accepted active admitted alive applied approved attached available bound complete completed \
    compliant configured connected created deployed done enabled established exists finished good green healthy \
    initialised initialized installed issued live normal ok online operational passed programmed provisioned published \
    ready reconciled registered resolved running stable started succeeded success successful synced synchronized true up \
    valid validated verified";
const NEGATIONS: [&str; 3] = ["no", "non", "not"];

/// Of several words, the one that is first here decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Failure,
    Warning,
    Suspension,
    Progress,
    /// The lack of a success, as in `NotReady`.
    Shortfall,
    /// The word "unknown".
    Undecided,
    Success,
}

static MEANINGS: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
    let lists = [
        (FAILURE, Meaning::Failure),
        (WARNING, Meaning::Warning),
        (SUSPENSION, Meaning::Suspension),
        (PROGRESS, Meaning::Progress),
        (SHORTFALL, Meaning::Shortfall),
        ("unknown", Meaning::Undecided),
        (SUCCESS, Meaning::Success),
    ];
    lists.into_iter().flat_map(|(words, meaning)| words.split(' ').map(move |word| (word, meaning))).collect()
});

pub fn meaning_of(text: &str) -> Option<Meaning> {
    let mut is_negated = false;
    let mut meanings = Vec::new();
    for word in words_of(text) {
        meanings.extend(match (MEANINGS.get(word.as_str()).copied(), is_negated) {
            (_, true) if word == "found" => Some(Meaning::Failure),
            (Some(Meaning::Success), true) => Some(Meaning::Shortfall),
            (Some(Meaning::Failure | Meaning::Warning | Meaning::Suspension), true) => None,
            (meaning, _) => meaning,
        });
        is_negated |= NEGATIONS.contains(&word.as_str());
    }
    meanings.into_iter().min()
}

/// In lower case. `ACK.ResourceSynced` has the words `ack`, `resource` and `synced`.
fn words_of(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let ends_acronym = characters.peek().is_some_and(char::is_ascii_lowercase);
        let begins_word = character.is_ascii_uppercase() && (previous.is_ascii_lowercase() || ends_acronym);
        if (begins_word || !character.is_ascii_alphabetic()) && previous.is_ascii_alphabetic() {
            if words.len() == MAX_WORDS {
                break;
            }
            words.push(String::new());
        }

        if let Some(word) = words.last_mut().filter(|_| character.is_ascii_alphabetic()) {
            word.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::Meaning::*;
    use super::*;

    #[test]
    fn the_weightiest_word_decides_and_a_negation_turns_it() {
        for (text, meaning) in [
            ("UpdateFailed", Some(Failure)),
            ("HEALTH_ERR", Some(Failure)),
            ("SecretNotFound", Some(Failure)),
            ("DNSError", Some(Failure)),
            ("NotReadyInProgress", Some(Progress)),
            ("NotAllPodsReady", Some(Shortfall)),
            ("cluster is up", Some(Success)),
            ("NoErrors", None),
            ("Terror", None),
            ("", None),
        ] {
            assert_eq!(meaning_of(text), meaning, "{text}");
        }
    }
}
