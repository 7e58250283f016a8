//! Which members an answer lacks, and whether it may still be given.

use super::error::FleetError;
use super::strictness::Strictness;
use crate::api::outcome::{ClusterOutcome, Outcome, Reason};
use crate::members::MemberError;
use crate::members::reader::AnswerSources;

const MAX_CAUSES_IN_ERROR: usize = 5;
/// A `Status` cuts its message, and the advice after the causes must not be lost.
const MAX_CAUSES_BEFORE_ADVICE: usize = 1200;

#[derive(Default)]
pub struct MissingMembers {
    pub answered: Vec<String>,
    /// The members that lack the type.
    pub(super) without_type: Vec<String>,
    pub missing: Vec<(String, MemberError)>,
    /// What else the caller should know of the answer.
    pub warnings: Vec<String>,
    /// The request's error or its outcome gives the causes, so no warning needs to.
    pub has_told_causes: bool,
}

impl MissingMembers {
    pub(super) fn add_answered(&mut self, cluster: &str) {
        self.answered.push(cluster.to_owned());
    }

    pub(super) fn add(&mut self, cluster: &str, cause: MemberError) {
        tracing::debug!(cluster, cause = cause.message, "left out");
        self.missing.push((cluster.to_owned(), cause));
    }

    pub fn outcome(&self, sources: &AnswerSources) -> Outcome {
        let answered = self.answered.iter().map(|cluster| sources.outcome_of(cluster));
        let without_type = self.without_type.iter().map(|cluster| ClusterOutcome::new(cluster, Reason::NotServed, ""));
        answered.chain(without_type).chain(self.causes()).collect()
    }

    /// Fails if every member is missing, or if any is and the caller must not get the rest.
    pub(super) fn check(&mut self, strictness: Strictness) -> Result<(), FleetError> {
        self.missing.sort_by(|a, b| a.0.cmp(&b.0));
        if self.missing.is_empty() {
            return Ok(());
        }
        // A viewer shows an error as an empty list, so it gets its placeholders even with no other object.
        if self.answered.is_empty() && !(strictness == Strictness::Placeholders && self.has_outage()) {
            return Err(self.error_of_all());
        }

        match strictness {
            Strictness::Partial | Strictness::Placeholders => Ok(()),
            Strictness::Strict => {
                Err(FleetError::Strict { message: self.describe_causes(), causes: self.causes().collect() })
            }
            Strictness::Whole(remedy) => {
                let missing = self.missing.iter().filter(|(_, cause)| cause.reason().is_missing());
                let missing: Vec<&str> = missing.map(|(cluster, _)| cluster.as_str()).collect();
                if missing.is_empty() {
                    return Ok(());
                }
                let advice = remedy.describe(&missing);

                // The members that only refuse the caller come last, since they are not why the request fails.
                self.missing.sort_by_key(|(_, cause)| !cause.reason().is_missing());
                let causes: String = self.describe_causes().chars().take(MAX_CAUSES_BEFORE_ADVICE).collect();
                let message = format!("the answer would be incomplete: {causes}. {advice}");
                Err(FleetError::Incomplete { message, causes: self.causes().collect() })
            }
        }
    }

    /// Fails if a missing member might have an object of this plain name too.
    pub(super) fn check_unambiguous(&mut self, name: &str) -> Result<(), FleetError> {
        if self.has_outage() {
            return Err(self.incomplete(&format!("the name {name:?} might be ambiguous, so ask for {name}@CLUSTER")));
        }
        Ok(())
    }

    /// To be called when no member has an object of this name. Fails if a missing member might.
    pub(super) fn check_absent(&mut self, name: &str) -> Result<(), FleetError> {
        if self.has_outage() {
            return Err(self.incomplete(&format!("{name:?} might be in a cluster that did not answer")));
        }
        Ok(())
    }

    pub(super) fn incomplete(&mut self, why: &str) -> FleetError {
        let message = format!("{why}: {}", self.describe_causes());
        FleetError::Incomplete { message, causes: self.causes().collect() }
    }

    /// Whether a member is missing that may answer later.
    fn has_outage(&self) -> bool {
        self.missing.iter().any(|(_, cause)| cause.is_transient())
    }

    /// The members' own kind of error, if they have one in common.
    fn error_of_all(&mut self) -> FleetError {
        let message = self.describe_causes();
        let causes = self.causes().collect();

        // Refusals of different kinds are still refusals, so the caller should not be told to retry.
        let is_common = |first: &&MemberError| {
            let is_alike =
                |cause: &MemberError| cause.kind == first.kind || !(cause.is_transient() || first.is_transient());
            self.missing.iter().all(|(_, cause)| is_alike(cause))
        };
        match self.missing.first().map(|(_, cause)| cause).filter(is_common) {
            Some(common) => FleetError::Members { error: MemberError { message, ..common.clone() }, causes },
            None => FleetError::Incomplete { message, causes },
        }
    }

    fn causes(&self) -> impl Iterator<Item = ClusterOutcome> {
        self.missing.iter().map(|(cluster, cause)| cause.outcome_of(cluster))
    }

    fn describe_causes(&mut self) -> String {
        self.has_told_causes = true;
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
