//! What a partial response leaves out: the missing clusters, and other warnings.

use std::collections::{BTreeMap, BTreeSet};

use http::HeaderMap;
use http::header::WARNING;
use serde::Serialize;

use crate::api::names;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Omissions {
    /// The clusters whose objects are not in the answer, each with the cause.
    pub missing: BTreeMap<String, String>,
    pub warnings: BTreeSet<String>,
}

impl Omissions {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut omissions = Self::default();
        for list in values(names::MISSING_CLUSTERS_HEADER) {
            let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
            omissions.missing.extend(names.map(|name| (name.to_owned(), "it gave no answer".to_owned())));
        }
        for warning in values(WARNING.as_str()).flat_map(|value| warning_texts(&value)) {
            match warning.strip_prefix("cluster ").and_then(|rest| rest.split_once(" is left out: ")) {
                Some((name, cause)) => _ = omissions.missing.insert(name.to_owned(), cause.to_owned()),
                None => _ = omissions.warnings.insert(warning),
            }
        }
        omissions
    }

    /// Of one answer for each type. A cluster that is missing from only some has them in its cause.
    pub fn of_types<'a>(answers: impl ExactSizeIterator<Item = (String, &'a Self)>) -> Self {
        let total = answers.len();
        let (mut united, mut types) = (Self::default(), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        for (name, omissions) in answers {
            united.warnings.extend(omissions.warnings.iter().cloned());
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

    pub(super) fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.warnings.is_empty()
    }

    pub(super) fn add(&mut self, other: Self) {
        for (cluster, cause) in other.missing {
            self.missing.entry(cluster).or_insert(cause);
        }
        self.warnings.extend(other.warnings);
    }
}

/// The texts of a Warning header, which may hold several.
fn warning_texts(header: &str) -> Vec<String> {
    let (mut texts, mut open, mut characters) = (Vec::new(), None::<String>, header.chars());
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

    #[test]
    fn each_missing_cluster_gets_its_cause_and_other_warnings_are_kept() {
        let mut headers = HeaderMap::new();
        headers.insert(names::MISSING_CLUSTERS_HEADER, "east, west".parse().unwrap());
        headers.insert(WARNING, r#"299 - "cluster west is left out: \"a\", b", 299 - "old""#.parse().unwrap());
        let missing = json!({"east": "it gave no answer", "west": r#""a", b"#});
        assert_eq!(json!(Omissions::of(&headers)), json!({"missing": missing, "warnings": ["old"]}));
    }
}
