//! Which members an answer lacks, and whether it may still be given.

use super::error::FleetError;
use crate::members::MemberError;

const MAX_CAUSES_IN_ERROR: usize = 5;

#[derive(Default)]
pub struct MissingMembers {
    pub answered: Vec<String>,
    pub missing: Vec<(String, MemberError)>,
    /// What else the caller should know of the answer.
    pub warnings: Vec<String>,
    /// The request's error gives the causes, so no warning needs to.
    pub is_in_error: bool,
}

impl MissingMembers {
    pub(super) fn add_answered(&mut self, cluster: &str) {
        self.answered.push(cluster.to_owned());
    }

    pub(super) fn add(&mut self, cluster: &str, cause: MemberError) {
        tracing::debug!(cluster, cause = cause.message, "left out");
        self.missing.push((cluster.to_owned(), cause));
    }

    /// Fails if every member is missing, or if any is and the request is strict.
    pub(super) fn check(&mut self, strict: bool) -> Result<(), FleetError> {
        self.missing.sort_by(|a, b| a.0.cmp(&b.0));
        let Some((_, first)) = self.missing.first() else { return Ok(()) };
        if self.answered.is_empty() {
            // Refusals of different kinds are still refusals, so the caller should not be told to retry.
            let is_like_first =
                |cause: &MemberError| cause.kind == first.kind || !(cause.is_transient() || first.is_transient());
            let common = self.missing.iter().all(|(_, cause)| is_like_first(cause)).then(|| first.clone());
            let message = self.describe_causes();
            return Err(match common {
                Some(common) => FleetError::Members(MemberError { message, ..common }),
                None => FleetError::Incomplete(message),
            });
        }
        if strict { Err(self.incomplete("a strict request needs every cluster")) } else { Ok(()) }
    }

    /// Fails if a missing member might have an object of this plain name too.
    pub(super) fn check_unambiguous(&mut self, name: &str) -> Result<(), FleetError> {
        if self.missing.iter().any(|(_, cause)| cause.is_transient()) {
            return Err(self.incomplete(&format!("the name {name:?} might be ambiguous, so ask for {name}@CLUSTER")));
        }
        Ok(())
    }

    /// To be called when no member has an object of this name. Fails if a missing member might.
    pub(super) fn check_absent(&mut self, name: &str) -> Result<(), FleetError> {
        if self.missing.iter().any(|(_, cause)| cause.is_transient()) {
            return Err(self.incomplete(&format!("{name:?} might be in a cluster that did not answer")));
        }
        Ok(())
    }

    pub(super) fn incomplete(&mut self, why: &str) -> FleetError {
        FleetError::Incomplete(format!("{why}: {}", self.describe_causes()))
    }

    fn describe_causes(&mut self) -> String {
        self.is_in_error = true;
        let mut by_cause: Vec<(Vec<&str>, &str)> = Vec::new();
        for (cluster, cause) in self.missing.iter().take(MAX_CAUSES_IN_ERROR) {
            match by_cause.iter_mut().find(|(_, message)| *message == cause.message) {
                Some((clusters, _)) => clusters.push(cluster),
                None => by_cause.push((vec![cluster], &cause.message)),
            }
        }
        let describe = |(clusters, message): &(Vec<&str>, &str)| {
            format!("cluster{} {}: {message}", if clusters.len() > 1 { "s" } else { "" }, clusters.join(", "))
        };
        let others = self.missing.len().checked_sub(MAX_CAUSES_IN_ERROR).filter(|count| *count > 0);
        let others = others.map(|count| format!("and {count} more"));
        by_cause.iter().map(describe).chain(others).collect::<Vec<_>>().join("; ")
    }
}
