//! What the fleet view rewrites in the objects of one answer.

use super::rule::{Replacement, Rule};
use super::type_rules;
use crate::api::json::quote;
use crate::api::names::MIRROR_API_VERSION;

/// How the objects of one answer are rewritten.
#[derive(Clone, Debug, Default)]
pub struct RewriteOptions<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a str,
    /// Namespaces and CRDs are shown once, so only their label says whose copy that is.
    pub is_shared: bool,
    /// One such copy stands for those of all members.
    pub is_merged: bool,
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
    /// The objects are cut down by `select`, and are marked so that none is written back.
    pub is_selected: bool,
    pub is_table: bool,
    /// The rows came with metadata that the caller did not ask for.
    pub drop_row_objects: bool,
}

impl RewriteOptions<'_> {
    pub fn rule(&self) -> Rule {
        let object = self.object_rule();
        if !self.is_table {
            return object;
        }
        let mut row = Rule::NONE;
        *row.at(["cells"]) = Rule::Cells { qualify: self.qualify_name };
        *row.at(["object"]) =
            if self.drop_row_objects { Rule::Set(Replacement::Json("null".to_owned())) } else { object };
        row
    }

    /// Names every addition that an object of this type can have had, however the caller read it.
    pub fn rule_to_undo(&self) -> Rule {
        let Self { group, version, resource, .. } = *self;
        let all = Self { qualify_name: true, qualify_namespace: true, replace_version: true, ..Self::default() };
        let mut rule = Self { group, version, resource, ..all }.object_rule();
        // The body may be DeleteOptions, or an Eviction that holds them.
        for path in ["preconditions resourceVersion", "deleteOptions preconditions resourceVersion"] {
            *rule.at(path.split(' ')) = Rule::Version;
        }
        rule
    }

    /// Whether the metadata holds all the additions that a write of this type can have.
    pub fn edits_only_metadata(&self) -> bool {
        // A Node's other references are of dynamic kubelet configuration, which members have dropped since 1.24.
        let is_node = self.group.is_empty() && self.resource == "nodes";
        let rule = type_rules::for_type(self.group, self.version, self.resource, true);
        is_node || matches!(rule, Rule::Object(fields) if fields.iter().all(|field| field.key == "metadata"))
    }

    fn object_rule(&self) -> Rule {
        let mut rule = type_rules::for_type(self.group, self.version, self.resource, self.qualify_namespace);
        let mut add = |path: &'static str, leaf: Rule| *rule.at(path.split(' ')) = leaf;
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
        }
        if self.is_selected {
            add("+metadata +annotations +kubefan.io/selected", literal("true"));
        }
        if self.is_merged {
            add("metadata uid", Rule::Set(Replacement::MergedUid));
            add("+metadata +annotations +kubefan.io/cluster-count", Rule::Set(Replacement::ClusterCount));
            add("+metadata +annotations +kubefan.io/terminating-count", Rule::Set(Replacement::TerminatingCount));
        }
        rule
    }
}
