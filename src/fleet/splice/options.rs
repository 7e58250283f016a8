//! Which fields of which types the fleet view rewrites.
//!
//! A path is keys divided by spaces. `[]` stands for each element, and `+` makes a key that is absent.

use super::rule::{Field, Replacement, Rule};
use crate::api::json::quote;
use crate::api::names::MIRROR_API_VERSION;

const WORKLOADS: &[&str] = &["deployments", "replicasets", "statefulsets", "daemonsets"];

/// References to other objects, which stay in their cluster by being qualified.
const REFERENCES: [(&str, &[&str], &str); 6] = [
    ("", &["pods"], "spec nodeName"),
    ("", &["pods"], "spec volumes [] persistentVolumeClaim claimName"),
    ("networking.k8s.io", &["ingresses"], "spec defaultBackend service name"),
    ("networking.k8s.io", &["ingresses"], "spec rules [] http paths [] backend service name"),
    ("", &["events"], "involvedObject name"),
    ("events.k8s.io", &["events"], "regarding name"),
];

/// Selectors and pod templates, which stay in their cluster by gaining its label.
const SELECTIONS: [(&str, &[&str], &str); 4] = [
    ("apps", WORKLOADS, "spec selector +matchLabels +kubefan.io/cluster"),
    ("apps", WORKLOADS, "spec template +metadata +labels +kubefan.io/cluster"),
    ("", &["replicationcontrollers", "services"], "spec selector +kubefan.io/cluster"),
    ("", &["replicationcontrollers"], "spec template +metadata +labels +kubefan.io/cluster"),
];

/// How the objects of one answer are rewritten.
#[derive(Clone, Debug, Default)]
pub struct RewriteOptions<'a> {
    pub group: &'a str,
    /// Empty where the objects are not of that type, as with a Scale.
    pub resource: &'a str,
    /// Namespaces and CRDs are shown once, so only their label says whose copy that is.
    pub is_shared: bool,
    pub qualify_name: bool,
    pub qualify_namespace: bool,
    /// The kind and apiVersion to state, since the items of a built-in list have none.
    pub type_meta: Option<(&'a str, &'a str)>,
    /// On the mirror, the apiVersion that the member used.
    pub mirrored_from: Option<&'a str>,
    /// Whether objects carry the stream's version in place of their own.
    pub replace_version: bool,
    /// The objects are cut down to their metadata, and keep the type that says so.
    pub is_partial: bool,
    pub is_table: bool,
}

impl RewriteOptions<'_> {
    pub fn rule(&self) -> Rule {
        let object = self.object_rule();
        if !self.is_table {
            return object;
        }
        let cells = Rule::Cells { qualify: self.qualify_name };
        Rule::Object(vec![
            Field { key: "cells", rule: cells, create: false },
            Field { key: "object", rule: object, create: false },
        ])
    }

    fn object_rule(&self) -> Rule {
        let mut rule = Rule::NONE;
        let mut add = |path: &'static str, leaf: Rule| insert(&mut rule, path, leaf);
        let literal = |text: &str| Rule::Set(Replacement::Json(quote(text)));
        add("metadata name", Rule::Name { qualify: self.qualify_name });
        if self.qualify_namespace {
            add("metadata namespace", Rule::Qualify);
        }
        if self.replace_version {
            add("+metadata +resourceVersion", Rule::Version);
        }
        if let Some((kind, api_version)) = self.type_meta {
            add("+kind", literal(kind));
            add("+apiVersion", literal(api_version));
        }
        if let Some(original) = self.mirrored_from {
            add("+metadata +annotations +kubefan.io/api-version", literal(original));
            if !self.is_partial {
                add("+apiVersion", literal(MIRROR_API_VERSION));
            }
        }
        add("+metadata +labels +kubefan.io/cluster", Rule::Set(Replacement::Cluster));
        if !self.is_shared {
            add("+metadata +annotations +kubefan.io/name", Rule::Set(Replacement::RealName));
            add("metadata ownerReferences [] name", Rule::Qualify);
            let applies = |(group, resources, _): &&(&str, &[&str], &str)| {
                *group == self.group && resources.contains(&self.resource)
            };
            REFERENCES.iter().filter(applies).for_each(|(_, _, path)| add(path, Rule::Qualify));
            SELECTIONS.iter().filter(applies).for_each(|(_, _, path)| add(path, Rule::Set(Replacement::Cluster)));
        }
        rule
    }
}

fn insert(rule: &mut Rule, path: &'static str, leaf: Rule) {
    let (step, rest) = path.split_once(' ').unwrap_or((path, ""));
    match (step, rule) {
        ("", rule) => *rule = leaf,
        ("[]", Rule::Each(inner)) => insert(inner, rest, leaf),
        ("[]", rule) => {
            *rule = Rule::Each(Box::new(Rule::NONE));
            insert(rule, path, leaf);
        }
        (_, Rule::Object(fields)) => {
            let key = step.trim_start_matches('+');
            let index = fields.iter().position(|field| field.key == key).unwrap_or_else(|| {
                fields.push(Field { key, rule: Rule::NONE, create: false });
                fields.len() - 1
            });
            fields[index].create |= step.starts_with('+');
            insert(&mut fields[index].rule, rest, leaf);
        }
        _ => {}
    }
}
