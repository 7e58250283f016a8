//! Makes one member's per-cluster URL stand in for a fleet view, since its user may have no right to any fleet.

use serde_json::{Value, json};

use super::error::ReadError;
use crate::api::field_selector::FieldSelector;
use crate::api::label_selector::{LabelSelector, Operator, Requirement};
use crate::api::names::{CLUSTER_LABEL, MEMBER_LABEL_PREFIX, NAME_ANNOTATION};

pub(super) struct SingleMember<'a> {
    pub name: &'a str,
    /// The labels of its `Cluster`. Needed only for a selector that asks about them.
    pub labels: Value,
}

impl SingleMember<'_> {
    /// Takes the `@CLUSTER` suffixes and kubefan's own selector terms out of a path and query of the fleet view.
    pub fn translate(&self, target: &str) -> Result<String, ReadError> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = path.replace("%40", "@");
        let mut segments = Vec::new();
        for segment in path.split('/') {
            let is_namespace = segments.last() == Some(&"namespaces");
            let plain = if is_namespace { self.strip_strictly(segment)? } else { self.strip(segment) };
            if plain != segment && matches!(plain.to_ascii_lowercase().replace("%2e", ".").as_str(), "" | "." | "..") {
                return Err(ReadError::InvalidName(segment.to_owned()));
            }
            segments.push(plain);
        }

        let mut translated = form_urlencoded::Serializer::new(String::new());
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            match &*key {
                "labelSelector" => translated.append_pair(&key, &self.label_selector(&value)?),
                "fieldSelector" => translated.append_pair(&key, &self.field_selector(&value)?),
                _ => translated.append_pair(&key, &value),
            };
        }
        Ok(format!("{}?{}", segments.join("/"), translated.finish()))
    }

    fn strip<'t>(&self, text: &'t str) -> &'t str {
        text.rsplit_once('@').filter(|(_, cluster)| *cluster == self.name).map_or(text, |(plain, _)| plain)
    }

    /// For namespaces and label values, which never hold an `@` of their own.
    fn strip_strictly<'t>(&self, text: &'t str) -> Result<&'t str, ReadError> {
        text.rsplit_once('@').map_or(Ok(text), |(plain, cluster)| self.check(cluster).map(|()| plain))
    }

    fn check(&self, cluster: &str) -> Result<(), ReadError> {
        if cluster == self.name { Ok(()) } else { Err(ReadError::UnknownCluster(cluster.to_owned())) }
    }

    pub fn is_selected_by(&self, label_selector: &str) -> Result<bool, ReadError> {
        Ok(self.terms_for_member(label_selector)?.is_some())
    }

    fn label_selector(&self, text: &str) -> Result<String, ReadError> {
        // No object matches a contradiction, and the member still answers with a list of the right form.
        let terms = self.terms_for_member(text)?;
        Ok(terms.map_or_else(|| format!("{CLUSTER_LABEL},!{CLUSTER_LABEL}"), |terms| terms.to_string()))
    }

    /// `None` if kubefan's own terms leave the member out.
    fn terms_for_member(&self, text: &str) -> Result<Option<LabelSelector>, ReadError> {
        let selector = LabelSelector::parse(text).map_err(|error| ReadError::InvalidSelector(error.to_string()))?;
        let mut terms = Vec::new();
        let mut is_chosen = true;
        for Requirement { key, mut operator } in selector.0 {
            if key == CLUSTER_LABEL {
                match &operator {
                    Operator::Equals(cluster) => self.check(cluster)?,
                    Operator::In(clusters) => clusters.iter().try_for_each(|cluster| self.check(cluster))?,
                    _ => is_chosen &= operator.matches(Some(self.name)),
                }
            } else if let Some(label) = key.strip_prefix(MEMBER_LABEL_PREFIX) {
                is_chosen &= operator.matches(self.labels[label].as_str());
            } else {
                if let Operator::Equals(value) | Operator::NotEquals(value) = &mut operator {
                    *value = self.strip_strictly(value)?.to_owned();
                }
                terms.push(Requirement { key, operator });
            }
        }
        Ok(is_chosen.then_some(LabelSelector(terms)))
    }

    fn field_selector(&self, text: &str) -> Result<String, ReadError> {
        let mut selector = FieldSelector::parse(text).map_err(|error| ReadError::InvalidSelector(error.to_string()))?;
        selector.0.iter_mut().for_each(|term| term.value = self.strip(&term.value).to_owned());
        Ok(selector.to_string())
    }
}

/// Says whose object this is and what its real name is, as the fleet view does.
pub(super) fn mark(object: &mut Value, member: &str) {
    let Some(metadata) = object.get_mut("metadata").filter(|metadata| metadata.is_object()) else { return };
    let name = metadata["name"].clone();
    for (map, key, value) in [("labels", CLUSTER_LABEL, json!(member)), ("annotations", NAME_ANNOTATION, name)] {
        match &mut metadata[map] {
            Value::Object(entries) => _ = entries.insert(key.to_owned(), value),
            other => *other = json!({key: value}),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate(target: &str) -> Result<String, String> {
        let translated = SingleMember { name: "east", labels: json!({"env": "prod"}) }.translate(target);
        translated
            .map(|it| percent_encoding::percent_decode_str(&it).decode_utf8_lossy().into())
            .map_err(|it| it.to_string())
    }

    #[test]
    fn the_member_gets_no_suffix_and_no_term_of_kubefans() {
        for (asked, sent) in [
            (
                "/api/v1/namespaces/shop@east/pods/web%40east/log?follow=true",
                "/api/v1/namespaces/shop/pods/web/log?follow=true",
            ),
            (
                "/roles/bob@example?fieldSelector=metadata.name=a@east",
                "/roles/bob@example?fieldSelector=metadata.name=a",
            ),
            ("/?labelSelector=kubefan.io/cluster=east,a!=b@east,cluster.kubefan.io/env=prod", "/?labelSelector=a!=b"),
            ("/?labelSelector=cluster.kubefan.io/env=dev", "/?labelSelector=kubefan.io/cluster,!kubefan.io/cluster"),
        ] {
            assert_eq!(translate(asked).as_deref(), Ok(sent));
        }
    }

    #[test]
    fn another_cluster_and_a_hidden_dot_segment_are_refused() {
        for asked in
            ["/namespaces/shop@west/pods", "/?labelSelector=kubefan.io/cluster=west", "/?labelSelector=a=b@west"]
        {
            assert_eq!(translate(asked).unwrap_err(), r#"this context has no cluster "west""#);
        }
        for asked in ["/pods/..@east", "/pods/%2E.@east", "/namespaces/@east/pods"] {
            assert!(translate(asked).unwrap_err().ends_with("cannot be a name"), "{asked}");
        }
    }
}
