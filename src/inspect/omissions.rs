//! What a partial response leaves out: the missing clusters, and other warnings.

use std::collections::{BTreeMap, BTreeSet};

use http::HeaderMap;
use http::header::WARNING;
use jiff::Timestamp;
use serde::Serialize;

use super::last_known::LastKnownClusters;
use crate::api::outcome::{ClusterOutcome, Outcome, Reason};
use crate::workloads::distribution::QueriedClusters;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Omissions {
    /// The clusters whose present objects are not in the answer, each with the cause.
    pub missing: BTreeMap<String, String>,
    /// These are among the missing, so that nothing takes an answer with old objects for a whole one.
    #[serde(rename = "lastKnown", skip_serializing_if = "BTreeMap::is_empty")]
    pub last_known: LastKnownClusters,
    pub warnings: BTreeSet<String>,
    /// Every cluster that the request was for.
    #[serde(skip)]
    pub selected: BTreeSet<String>,
    /// Those of the missing that refuse the user.
    #[serde(skip)]
    pub refusing: BTreeSet<String>,
    /// Whether the answer lacks what the user may see. It does not if the missing clusters only refuse her.
    #[serde(skip)]
    pub is_incomplete: bool,
}

impl Omissions {
    pub(super) fn of(outcome: Outcome) -> Self {
        let mut omissions = Self::default();
        for ClusterOutcome { name, reason, message, last_seen } in outcome.clusters {
            match reason {
                Reason::Answered | Reason::NotServed => {}
                Reason::LastKnown => {
                    omissions.missing.insert(name.clone(), format!("{message} (its last known state is shown)"));
                    omissions.add_last_known(name.clone(), last_seen.unwrap_or_default());
                }
                _ => _ = omissions.missing.insert(name.clone(), message),
            }
            omissions.refusing.extend((reason == Reason::Forbidden).then(|| name.clone()));
            omissions.is_incomplete |= reason.is_missing();
            omissions.selected.insert(name);
        }
        omissions
    }

    /// Of one answer for each type. A cluster that is missing from only some has them in its cause.
    pub fn of_types<'a>(answers: impl ExactSizeIterator<Item = (String, &'a Self)>) -> Self {
        let total = answers.len();
        let mut united = Self::default();
        let mut types = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (name, omissions) in answers {
            united.add(omissions.clone());
            for (cluster, cause) in &omissions.missing {
                types.entry(cluster).or_default().entry(cause).or_default().push(name.clone());
            }
        }

        let describe = |(cause, types): (&String, Vec<String>)| {
            if types.len() == total { cause.clone() } else { format!("for {}: {cause}", types.join(", ")) }
        };
        for (cluster, causes) in types {
            united.missing.insert(cluster.clone(), causes.into_iter().map(describe).collect::<Vec<_>>().join("; "));
        }
        united
    }

    /// What it says of some of the clusters.
    pub(super) fn of_clusters(&self, is_wanted: impl Fn(&String) -> bool) -> Self {
        let mut part = Self { warnings: BTreeSet::new(), ..self.clone() };
        part.missing.retain(|cluster, _| is_wanted(cluster));
        part.last_known.retain(|cluster, _| is_wanted(cluster));
        part.selected.retain(&is_wanted);
        part.refusing.retain(&is_wanted);
        part
    }

    /// Takes in a later answer of some of the clusters.
    pub(super) fn replace(&mut self, later: Self) {
        self.missing.retain(|cluster, _| !later.selected.contains(cluster));
        self.last_known.retain(|cluster, _| !later.selected.contains(cluster));
        self.refusing.retain(|cluster| !later.selected.contains(cluster));
        self.add(later);
        self.is_incomplete = self.missing.len() > self.refusing.len();
    }

    pub(super) fn add(&mut self, other: Self) {
        for (cluster, cause) in other.missing {
            self.missing.entry(cluster).or_insert(cause);
        }
        other.last_known.into_iter().for_each(|(cluster, time)| self.add_last_known(cluster, time));
        self.warnings.extend(other.warnings);
        self.selected.extend(other.selected);
        self.refusing.extend(other.refusing);
        self.is_incomplete |= other.is_incomplete;
    }

    /// Such a type has no object that the field selector could select.
    pub(super) fn add_types_without_key(&mut self, types: BTreeSet<String>) {
        if !types.is_empty() {
            self.warnings.insert(format!("the field selector does not apply to {}", Vec::from_iter(types).join(", ")));
        }
    }

    pub(super) fn add_warnings(&mut self, headers: &HeaderMap) {
        for value in headers.get_all(WARNING) {
            self.warnings.extend(warning_texts(&String::from_utf8_lossy(value.as_bytes())));
        }
    }

    /// Keeps the oldest time, to the second.
    fn add_last_known(&mut self, cluster: String, last_seen: Timestamp) {
        let last_seen = Timestamp::from_second(last_seen.as_second()).unwrap_or(last_seen);
        self.last_known.entry(cluster).and_modify(|known| *known = last_seen.min(*known)).or_insert(last_seen);
    }

    /// Whether the answer has nothing of this cluster's, not even its last known state.
    pub fn is_left_out(&self, cluster: &str) -> bool {
        self.missing.contains_key(cluster) && !self.last_known.contains_key(cluster)
    }

    /// For each cluster, why it may have an object that the answer lacks.
    pub(super) fn queried(&self) -> QueriedClusters {
        let cause = |name: &String| match self.last_known.contains_key(name) {
            true => Some("not in its last known state".to_owned()),
            false => self.missing.get(name).cloned(),
        };
        self.selected.iter().map(|name| (name.clone(), cause(name))).collect()
    }

    /// A name or namespace of the request, less the `@CLUSTER` that has selected a cluster.
    pub(super) fn without_suffix<'a>(&self, text: &'a str) -> &'a str {
        text.rsplit_once('@').filter(|(_, suffix)| self.selected.contains(*suffix)).map_or(text, |(plain, _)| plain)
    }
}

/// The texts of a Warning header, which may hold several.
fn warning_texts(header: &str) -> Vec<String> {
    let mut texts = Vec::new();
    let mut open = None::<String>;
    let mut characters = header.chars();
    while let Some(character) = characters.next() {
        match (character, &mut open) {
            ('"', None) => open = Some(String::new()),
            ('"', Some(_)) => texts.extend(open.take()),
            ('\\', Some(text)) => text.extend(characters.next()),
            (other, Some(text)) => text.push(other),
            (_, None) => {}
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of(clusters: serde_json::Value) -> Omissions {
        Omissions::of(serde_json::from_value(json!({"clusters": clusters})).unwrap())
    }

    #[test]
    fn a_cluster_that_refuses_the_user_is_named_but_leaves_the_answer_complete() {
        for (reason, is_named, is_incomplete) in [
            ("Answered", false, false),
            ("NotServed", false, false),
            ("Forbidden", true, false),
            ("Incompatible", true, true),
            ("Unavailable", true, true),
        ] {
            let omissions = of(json!([{"name": "west", "reason": reason, "message": "why"}]));
            assert_eq!(omissions.queried()["west"].as_deref(), is_named.then_some("why"), "{reason}");
            assert_eq!(omissions.is_incomplete, is_incomplete, "{reason}");
        }
    }

    #[test]
    fn a_warning_is_only_passed_on_whatever_it_says() {
        let mut headers = HeaderMap::new();
        headers.insert(WARNING, r#"299 - "cluster west is left out: \"a\", b", 299 - "old""#.parse().unwrap());
        let mut omissions = Omissions::default();
        omissions.add_warnings(&headers);
        assert_eq!(
            json!(omissions),
            json!({"missing": {}, "warnings": [r#"cluster west is left out: "a", b"#, "old"]})
        );
    }

    #[test]
    fn a_cluster_in_its_last_known_state_is_missing_too_and_has_its_oldest_time() {
        let mut omissions = Omissions::default();
        for time in ["2026-01-01T10:00:00Z", "2026-01-01T09:00:00.5Z", "2026-01-01T11:00:00Z"] {
            omissions.add(of(json!([{"name": "west", "reason": "LastKnown", "message": "refused", "lastSeen": time}])));
        }
        let missing = json!({"west": "refused (its last known state is shown)"});
        let last_known = json!({"west": "2026-01-01T09:00:00Z"});
        assert_eq!(json!(omissions), json!({"missing": missing, "lastKnown": last_known, "warnings": []}));
        assert!(omissions.is_incomplete);
    }
}
