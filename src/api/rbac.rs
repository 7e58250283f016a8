//! Whether RBAC rules allow a request, as kube-apiserver decides it.

use k8s_openapi::api::rbac::v1::PolicyRule;

use super::review::ResourceAttributes;

const ANY: &str = "*";

pub fn rules_allow(rules: &[PolicyRule], asked: &ResourceAttributes) -> bool {
    rules.iter().any(|rule| rule_allows(rule, asked))
}

fn rule_allows(rule: &PolicyRule, asked: &ResourceAttributes) -> bool {
    let has_verb = rule.verbs.iter().any(|verb| verb == ANY || *verb == asked.verb);
    let has_group = rule.api_groups.iter().flatten().any(|group| group == ANY || *group == asked.group);
    let has_resource = rule.resources.iter().flatten().any(|resource| resource_matches(resource, asked));

    let names = rule.resource_names.as_deref().unwrap_or_default();
    let has_name = names.is_empty() || names.contains(&asked.name);

    has_verb && has_group && has_resource && has_name
}

/// `*` and `*/scale` are wildcards, but `pods/*` is not.
fn resource_matches(in_rule: &str, asked: &ResourceAttributes) -> bool {
    match in_rule.split_once('/') {
        None => in_rule == ANY || (in_rule == asked.resource && asked.subresource.is_empty()),
        Some((resource, subresource)) => {
            let has_subresource = !subresource.is_empty() && subresource == asked.subresource;
            has_subresource && (resource == ANY || resource == asked.resource)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_allows_what_it_does_on_kube_apiserver() {
        for (in_rule, names, subresource, name, is_allowed) in [
            ("pods", vec![], "", "", true),
            ("pods", vec![], "log", "web", false),
            ("pods/log", vec![], "log", "web", true),
            ("pods/log", vec![], "", "web", false),
            ("pods/", vec![], "", "web", false),
            ("pods/*", vec![], "log", "web", false),
            ("*/log", vec![], "log", "web", true),
            ("*/log", vec![], "", "web", false),
            ("*", vec![], "log", "web", true),
            ("nodes", vec![], "", "", false),
            ("pods", vec!["web"], "", "web", true),
            ("pods", vec!["web"], "", "db", false),
            ("pods", vec!["web"], "", "", false),
        ] {
            let rule = json!({"verbs": ["get"], "apiGroups": [""], "resources": [in_rule], "resourceNames": names});
            let rules = [serde_json::from_value(rule).unwrap()];
            let asked = ResourceAttributes {
                verb: "get".into(),
                resource: "pods".into(),
                subresource: subresource.into(),
                name: name.into(),
                ..Default::default()
            };
            assert_eq!(rules_allow(&rules, &asked), is_allowed, "{in_rule} {names:?} for {subresource} {name}");
            assert!(!rules_allow(&rules, &ResourceAttributes { verb: "list".into(), ..asked.clone() }));
            assert!(!rules_allow(&rules, &ResourceAttributes { group: "apps".into(), ..asked }));
        }
    }
}
