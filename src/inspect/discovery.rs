//! The fleet's resource types, resolved by name as kubectl resolves them.

use serde_json::Value;

use super::client::{Client, FLEET};
use super::error::ReadError;
use super::resource_type::ResourceType;
use crate::query::HealthRules;
use crate::workloads::fields::Fields;

const AGGREGATED_DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const MAX_SUGGESTIONS: usize = 3;

/// Every version of every type that can be listed, in discovery's order of preference.
pub struct Discovery(Vec<ResourceType>);

impl Discovery {
    pub async fn read(client: &Client) -> Result<Self, ReadError> {
        let [core, others] = ["api", "apis"].map(|root| format!("{FLEET}/{root}"));
        let documents = async {
            tokio::try_join!(client.get(&core, AGGREGATED_DISCOVERY), client.get(&others, AGGREGATED_DISCOVERY))
        };
        let (documents, health_rules) = tokio::join!(documents, client.health_rules());

        let ((core, _), (others, _)) = documents?;
        let Self(types) = Self::of(&[core, others], &health_rules?);
        Ok(Self(types.into_iter().map(|resource| resource.at(client.moment())).collect()))
    }

    fn of(documents: &[Value], health_rules: &HealthRules) -> Self {
        fn each<'a>(parent: &'a Value, list: &str) -> std::slice::Iter<'a, Value> {
            parent.list(list).unwrap_or_default().iter()
        }
        let mut types = Vec::new();
        for group in documents.iter().flat_map(|document| each(document, "/items")) {
            for version in each(group, "/versions") {
                let listable = each(version, "/resources").filter(|it| each(it, "/verbs").any(|verb| verb == "list"));
                for resource in listable {
                    let has_status = each(resource, "/subresources").any(|part| part["subresource"] == "status");
                    let listed = ResourceType {
                        health: Default::default(),
                        at: None,
                        group: group.text("/metadata/name").to_owned(),
                        version: version.text("/version").to_owned(),
                        plural: resource.text("/resource").to_owned(),
                        kind: resource.text("/responseKind/kind").to_owned(),
                        namespaced: resource["scope"] == "Namespaced",
                        is_watchable: each(resource, "/verbs").any(|verb| verb == "watch"),
                        singular: resource.text("/singularResource").to_owned(),
                        short_names: each(resource, "/shortNames")
                            .filter_map(Value::as_str)
                            .map(str::to_owned)
                            .collect(),
                        categories: each(resource, "/categories")
                            .filter_map(Value::as_str)
                            .map(str::to_owned)
                            .collect(),
                    };
                    types.push(listed.with_health_rules(health_rules, has_status));
                }
            }
        }
        Self(types)
    }

    /// Each type once, in its preferred version.
    pub fn preferred(&self) -> Vec<&ResourceType> {
        let mut seen = std::collections::HashSet::new();
        self.0.iter().filter(|it| seen.insert((&it.group, &it.plural))).collect()
    }

    /// Every type whose objects are stored, and can be in the namespace if one is given. Events have two types, and
    /// metrics are computed when they are read.
    pub(super) fn stored_types(&self, namespace: &str) -> Vec<&ResourceType> {
        let mut types = self.preferred();
        types.retain(|it| {
            it.is_watchable && it.name() != "events.events.k8s.io" && (it.namespaced || namespace.is_empty())
        });
        types
    }

    /// Accepts `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`. GROUP may be a prefix, and short names are tried last.
    pub fn resolve(&self, text: &str) -> Result<&ResourceType, ReadError> {
        let lowered = text.to_lowercase();
        let (name, rest) = lowered.split_once('.').unwrap_or((&lowered, ""));
        let long = self.0.iter().filter(|it| !name.is_empty() && it.long_names().iter().any(|long| long == name));
        let short = self.0.iter().filter(|it| it.short_names.iter().any(|short| short == name));
        let named: Vec<_> = long.chain(short).collect();
        let versioned = named.iter().find(|it| rest.split_once('.') == Some((&it.version, &it.group)));
        let grouped = || named.iter().find(|it| !rest.is_empty() && it.group == rest);
        let by_prefix = || named.iter().find(|it| it.group.starts_with(rest));
        versioned.or_else(grouped).or_else(by_prefix).copied().ok_or_else(|| self.unknown(text, name))
    }

    /// The types that a name stands for: one, or those of a category such as `all`.
    pub(super) fn expand(&self, text: &str) -> Result<Vec<&ResourceType>, ReadError> {
        self.resolve(text).map(|resource| vec![resource]).or_else(|unknown| {
            let mut types = self.preferred();
            types.retain(|it| it.categories.iter().any(|category| category.eq_ignore_ascii_case(text)));
            if types.is_empty() { Err(unknown) } else { Ok(types) }
        })
    }

    fn unknown(&self, text: &str, name: &str) -> ReadError {
        let similarity = |it: &ResourceType| {
            let names = it.long_names().into_iter().chain(it.short_names.clone()).filter(|known| !known.is_empty());
            names.map(|known| strsim::normalized_damerau_levenshtein(name, &known)).fold(0.0, f64::max)
        };
        let mut near: Vec<_> = self.preferred().into_iter().map(|it| (similarity(it), it.name())).collect();
        near.retain(|(similarity, _)| *similarity >= 0.5);
        near.sort_by(|left, right| right.0.total_cmp(&left.0));
        let nearest = near.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name).collect();
        ReadError::UnknownType { name: text.to_owned(), nearest }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn discovery() -> Discovery {
        let group = |name: &str, versions: &[&str], plural: &str, kind: &str, short: &str| {
            let resource =
                json!({"resource": plural, "responseKind": {"kind": kind}, "shortNames": [short], "verbs": ["list"]});
            let versions: Vec<_> = versions.iter().map(|it| json!({"version": it, "resources": [resource]})).collect();
            json!({"metadata": {"name": name}, "versions": versions})
        };
        Discovery::of(
            &[json!({"items": [
                group("", &["v1"], "services", "Service", "svc"),
                group("apps", &["v1"], "deployments", "Deployment", "deploy"),
                group("serving.example.com", &["v2", "v1"], "services", "Service", "deployment"),
            ]})],
            &HealthRules::default(),
        )
    }

    #[test]
    fn types_resolve_as_in_kubectl() {
        let found = |text| discovery().resolve(text).map(|it| format!("{} {}", it.name(), it.version)).unwrap();
        for text in ["deploy", "deployment", "Deployments", "deploy.apps", "deployments.v1.apps"] {
            assert_eq!(found(text), "deployments.apps v1", "{text}");
        }
        assert_eq!([found("svc"), found("service"), found("services.v1.")], ["services v1"; 3]);
        assert_eq!(found("service.serving"), "services.serving.example.com v2");
        assert_eq!(found("services.v1.serving.example.com"), "services.serving.example.com v1");
    }

    #[test]
    fn an_unknown_type_gets_the_nearest_names() {
        let error = |text| discovery().resolve(text).unwrap_err().to_string();
        assert_eq!(error("dploi"), r#"the fleet has no resource type "dploi"; the nearest: deployments.apps"#);
        assert!(error("svc.batch").ends_with("the nearest: services"));
        assert_eq!(error(""), r#"the fleet has no resource type """#);
    }
}
