//! The fleet's resource types, and the names by which kubectl knows them.

use http::StatusCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;

use super::{Client, FLEET, Failure};
use crate::api::path::type_name;
use crate::workloads::Kind;
use crate::workloads::fields::Fields;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');
const MOST_SUGGESTIONS: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct ResourceType {
    pub group: String,
    pub version: String,
    pub plural: String,
    pub kind: String,
    pub namespaced: bool,
    #[serde(skip)]
    singular: String,
    #[serde(skip)]
    short_names: Vec<String>,
}

impl ResourceType {
    /// A type that every cluster serves in a namespace, under version 1.
    pub(super) fn built_in(group: &str, plural: &str, kind: &str) -> Self {
        let [group, version, plural, kind] = [group, "v1", plural, kind].map(str::to_owned);
        Self { group, version, plural, singular: kind.to_lowercase(), kind, namespaced: true, short_names: Vec::new() }
    }

    pub fn as_kind(&self) -> Kind<'_> {
        Kind { group: &self.group, name: &self.kind }
    }

    /// As in `deployments.apps`.
    pub fn name(&self) -> String {
        type_name(&self.group, &self.plural)
    }

    /// As in `deployment.apps/web`.
    pub fn title_of(&self, name: &str) -> String {
        format!("{}/{name}", type_name(&self.group, &self.kind.to_lowercase()))
    }

    /// The fleet view shows one row for each name of these types, whichever members have it.
    pub(super) fn is_merged_by_name(&self) -> bool {
        ["namespaces", "customresourcedefinitions.apiextensions.k8s.io"].contains(&self.name().as_str())
    }

    /// The path of a collection, or with a name of one object, on the API at `root`. No namespace means all.
    pub fn path(&self, root: &str, namespace: &str, name: &str) -> Result<String, Failure> {
        let scope = if self.namespaced && !namespace.is_empty() { ["namespaces", namespace] } else { ["", ""] };
        let api = if self.group.is_empty() { "api" } else { "apis" };
        let mut path = root.to_owned();
        for segment in [api, &self.group, &self.version, scope[0], scope[1], &self.plural, name] {
            if segment == "." || segment == ".." || segment.contains(['/', '%']) {
                return Err(Failure::new(StatusCode::BAD_REQUEST, format!("{segment:?} cannot be a name")));
            } else if !segment.is_empty() {
                path = format!("{path}/{}", utf8_percent_encode(segment, SEGMENT));
            }
        }
        Ok(path)
    }

    fn long_names(&self) -> [String; 3] {
        [self.plural.clone(), self.singular.clone(), self.kind.to_lowercase()]
    }
}

/// Every version of every type that can be listed, in discovery's order of preference.
pub struct Catalog(Vec<ResourceType>);

impl Catalog {
    pub async fn read(client: &Client) -> Result<Self, Failure> {
        let [core, others] = ["api", "apis"].map(|root| format!("{FLEET}/{root}"));
        let ((core, _), (others, _)) =
            tokio::try_join!(client.get(&core, AGGREGATED), client.get(&others, AGGREGATED))?;
        Ok(Self::of(&[core, others]))
    }

    fn of(documents: &[Value]) -> Self {
        fn each<'a>(parent: &'a Value, list: &str) -> std::slice::Iter<'a, Value> {
            parent.list(list).unwrap_or_default().iter()
        }
        let mut types = Vec::new();
        for group in documents.iter().flat_map(|document| each(document, "/items")) {
            for version in each(group, "/versions") {
                let listable = each(version, "/resources").filter(|it| each(it, "/verbs").any(|verb| verb == "list"));
                types.extend(listable.map(|resource| ResourceType {
                    group: group.text("/metadata/name").to_owned(),
                    version: version.text("/version").to_owned(),
                    plural: resource.text("/resource").to_owned(),
                    kind: resource.text("/responseKind/kind").to_owned(),
                    namespaced: resource["scope"] == "Namespaced",
                    singular: resource.text("/singularResource").to_owned(),
                    short_names: each(resource, "/shortNames").filter_map(Value::as_str).map(str::to_owned).collect(),
                }));
            }
        }
        Self(types)
    }

    /// Each type once, in its preferred version.
    pub fn preferred(&self) -> Vec<&ResourceType> {
        let mut seen = std::collections::HashSet::new();
        self.0.iter().filter(|it| seen.insert((&it.group, &it.plural))).collect()
    }

    /// Reads `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`. A group may be cut short, and a long name beats a short one.
    pub fn resolve(&self, text: &str) -> Result<&ResourceType, Failure> {
        let lowered = text.to_lowercase();
        let (name, rest) = lowered.split_once('.').unwrap_or((&lowered, ""));
        let long = self.0.iter().filter(|it| !name.is_empty() && it.long_names().iter().any(|long| long == name));
        let short = self.0.iter().filter(|it| it.short_names.iter().any(|short| short == name));
        let named: Vec<_> = long.chain(short).collect();
        let versioned = named.iter().find(|it| rest.split_once('.') == Some((&it.version, &it.group)));
        let grouped = || named.iter().find(|it| !rest.is_empty() && it.group == rest);
        let abridged = || named.iter().find(|it| it.group.starts_with(rest));
        versioned.or_else(grouped).or_else(abridged).copied().ok_or_else(|| self.unknown(text, name))
    }

    fn unknown(&self, text: &str, name: &str) -> Failure {
        let likeness = |it: &ResourceType| {
            let names = it.long_names().into_iter().chain(it.short_names.clone()).filter(|known| !known.is_empty());
            names.map(|known| strsim::normalized_damerau_levenshtein(name, &known)).fold(0.0, f64::max)
        };
        let mut near: Vec<_> = self.preferred().into_iter().map(|it| (likeness(it), it.name())).collect();
        near.retain(|(likeness, _)| *likeness >= 0.5);
        near.sort_by(|left, right| right.0.total_cmp(&left.0));
        let near: Vec<_> = near.into_iter().take(MOST_SUGGESTIONS).map(|(_, name)| name).collect();
        let advice = if near.is_empty() { String::new() } else { format!("; the nearest: {}", near.join(", ")) };
        Failure::new(StatusCode::NOT_FOUND, format!("the fleet has no resource type {text:?}{advice}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn catalog() -> Catalog {
        let group = |name: &str, versions: &[&str], plural: &str, kind: &str, short: &str| {
            let resource =
                json!({"resource": plural, "responseKind": {"kind": kind}, "shortNames": [short], "verbs": ["list"]});
            let versions: Vec<_> = versions.iter().map(|it| json!({"version": it, "resources": [resource]})).collect();
            json!({"metadata": {"name": name}, "versions": versions})
        };
        Catalog::of(&[json!({"items": [
            group("", &["v1"], "services", "Service", "svc"),
            group("apps", &["v1"], "deployments", "Deployment", "deploy"),
            group("serving.example.com", &["v2", "v1"], "services", "Service", "deployment"),
        ]})])
    }

    #[test]
    fn types_resolve_as_in_kubectl() {
        let found = |text| catalog().resolve(text).map(|it| format!("{} {}", it.name(), it.version)).unwrap();
        for text in ["deploy", "deployment", "Deployments", "deploy.apps", "deployments.v1.apps"] {
            assert_eq!(found(text), "deployments.apps v1", "{text}");
        }
        assert_eq!([found("svc"), found("service"), found("services.v1.")], ["services v1"; 3]);
        assert_eq!(found("service.serving"), "services.serving.example.com v2");
        assert_eq!(found("services.v1.serving.example.com"), "services.serving.example.com v1");
    }

    #[test]
    fn an_unknown_type_gets_the_nearest_names() {
        let refusal = |text| catalog().resolve(text).unwrap_err().message;
        assert_eq!(refusal("dploi"), r#"the fleet has no resource type "dploi"; the nearest: deployments.apps"#);
        assert!(refusal("svc.batch").ends_with("the nearest: services"));
        assert_eq!(refusal(""), r#"the fleet has no resource type """#);
    }

    #[test]
    fn a_name_stays_one_segment_of_the_path() {
        let pods = ResourceType::built_in("", "pods", "Pod");
        assert_eq!(pods.path("", "a?b", "c#@east").unwrap(), "/api/v1/namespaces/a%3Fb/pods/c%23@east");
        assert!(pods.path("", "..", "").is_err() && pods.path("", "shop", "web/log").is_err());
    }
}
