//! The types that a fake server serves, and the documents that list them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Answer, ReceivedRequest};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Discovery {
    Legacy,
    /// With the legacy form for clients that ask for it.
    Aggregated,
}

#[derive(Clone, Copy)]
pub struct Type {
    pub api_version: &'static str,
    pub plural: &'static str,
    pub kind: &'static str,
    pub namespaced: bool,
}

impl Type {
    pub const fn namespaced(api_version: &'static str, plural: &'static str, kind: &'static str) -> Type {
        Type { api_version, plural, kind, namespaced: true }
    }

    pub(super) fn root(&self) -> String {
        format!("/{}/{}", if self.group_and_version().0.is_empty() { "api" } else { "apis" }, self.api_version)
    }

    fn group_and_version(&self) -> (&'static str, &'static str) {
        self.api_version.split_once('/').unwrap_or(("", self.api_version))
    }

    fn legacy(&self) -> Value {
        json!({
            "name": self.plural,
            "singularName": self.kind.to_lowercase(),
            "kind": self.kind,
            "namespaced": self.namespaced,
            "verbs": ["get", "list", "watch"],
        })
    }

    fn aggregated(&self) -> Value {
        let (group, version) = self.group_and_version();
        json!({
            "resource": self.plural,
            "singularResource": self.kind.to_lowercase(),
            "responseKind": {"group": group, "version": version, "kind": self.kind},
            "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
            "verbs": ["get", "list", "watch"],
        })
    }
}

type Versions<'a> = BTreeMap<&'static str, Vec<&'a Type>>;

pub(super) fn answer(types: &[Type], form: Discovery, call: &ReceivedRequest) -> Option<Answer> {
    let core = match call.path.as_str() {
        "/api" => true,
        "/apis" => false,
        path => return resource_list(types, path),
    };
    let mut groups: BTreeMap<_, Versions> = BTreeMap::new();
    for served in types {
        let (group, version) = served.group_and_version();
        if group.is_empty() == core {
            groups.entry(group).or_default().entry(version).or_default().push(served);
        }
    }
    Some(if form == Discovery::Aggregated && call.header("accept").contains("g=apidiscovery.k8s.io;v=v2;") {
        let items: Vec<_> = groups.iter().map(|(name, versions)| aggregated_group(name, versions)).collect();
        let list = json!({"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "items": items});
        Answer::bytes(200, AGGREGATED, list.to_string())
    } else if core {
        Answer::json(&json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}))
    } else {
        let groups: Vec<_> = groups.iter().map(|(name, versions)| legacy_group(name, versions)).collect();
        Answer::json(&json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}))
    })
}

fn resource_list(types: &[Type], path: &str) -> Option<Answer> {
    let served: Vec<_> = types.iter().filter(|served| served.root() == path).collect();
    let resources: Vec<_> = served.iter().map(|served| served.legacy()).collect();
    let version = served.first()?.api_version;
    let list = json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": resources});
    Some(Answer::json(&list))
}

fn aggregated_group(name: &str, versions: &Versions) -> Value {
    let describe = |(version, types): (_, &Vec<&Type>)| {
        let resources: Vec<_> = types.iter().map(|served| served.aggregated()).collect();
        json!({"version": version, "resources": resources, "freshness": "Current"})
    };
    let metadata = if name.is_empty() { json!({}) } else { json!({"name": name}) };
    json!({"metadata": metadata, "versions": versions.iter().map(describe).collect::<Vec<_>>()})
}

fn legacy_group(name: &str, versions: &Versions) -> Value {
    let describe = |version| json!({"groupVersion": format!("{name}/{version}"), "version": version});
    let versions: Vec<_> = versions.keys().map(describe).collect();
    json!({"name": name, "preferredVersion": versions.first(), "versions": versions})
}
