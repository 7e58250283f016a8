//! What a term, a sort or a count looks at.

use super::json_path::{self, Step};
use super::named::{NAMED_KEYS, Named, path_of_containers};
use super::resource_key::ResourceKey;
use super::syntax::{Problem, key_length};
use super::uses::ReferenceFields;
use crate::api::item_form::ItemForm;
use crate::api::names::{CLUSTER_LABEL, NAME_ANNOTATION, is_label_key};
use crate::api::path::ResourcePath;
use crate::api::table::IncludeObject;
use crate::workloads::resources::Bound;

const CONTAINERS: &str = "containers";
const USES: &str = "uses";
/// Each goes on with a name.
const PREFIXES: [&str; 3] = ["cluster", "limits", "requests"];
const MAX_KEY_BYTES: usize = 512;
const MAX_ALTERNATIVES: usize = 8;

#[derive(Clone, Debug)]
pub struct Key {
    /// As the caller wrote it.
    pub text: String,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    Path(Vec<Step>),
    /// The index in `FieldQuery::columns`.
    Column(usize),
    Named(Named, Vec<Vec<Step>>),
    Resource(ResourceKey),
    Uses(&'static ReferenceFields),
    Cluster,
    ClusterLabel(String),
    /// The items of a built-in list state neither of these.
    Kind,
    ApiVersion(String),
    /// `a|b` has the values of both.
    AnyOf(Vec<Key>),
}

/// A printed column's name as a key. `_` stands for a space, and a hyphen is the same.
pub fn column_key(name: &str) -> String {
    name.to_uppercase().replace([' ', '-'], "_")
}

impl Key {
    /// Adds the printed columns that it names to `columns`.
    pub fn parse(text: &str, of: &ResourcePath, columns: &mut Vec<String>) -> Result<Self, Problem> {
        if text.len() > MAX_KEY_BYTES {
            return Err(format!("a key may have {MAX_KEY_BYTES} bytes").into());
        }
        let mut parts = Vec::new();
        let mut rest = Some(text);

        while let Some(text) = rest {
            let (part, others) = text.split_at(key_length(text, &['|']).unwrap_or(text.len()));
            parts.push(part.trim());
            rest = others.get(1..);
        }

        if parts.len() > MAX_ALTERNATIVES {
            return Err(format!("a key may have {MAX_ALTERNATIVES} alternatives").into());
        }
        // `name|image|ip` can be asked of any type that has one of them.
        let is_lacking = |part: &&str| named(part).is_some_and(|named| named.paths(of).is_err());
        if !parts.iter().all(is_lacking) {
            parts.retain(|part| !is_lacking(part));
        }
        let parse = |part: &str| Ok(Self { text: part.to_owned(), source: source(part, of, columns)? });
        let mut keys = parts.into_iter().map(parse).collect::<Result<Vec<_>, Problem>>()?;
        Ok(if keys.len() == 1 { keys.remove(0) } else { Self { text: text.to_owned(), source: Source::AnyOf(keys) } })
    }

    pub fn named(&self) -> Option<Named> {
        if let Source::Named(named, _) = self.source { Some(named) } else { None }
    }

    /// Itself, unless it has several.
    pub fn alternatives(&self) -> &[Self] {
        if let Source::AnyOf(keys) = &self.source { keys } else { std::slice::from_ref(self) }
    }

    /// Makes it select the zero or false that Kubernetes has omitted.
    pub fn with_omitted_zeros(mut self) -> Self {
        match &mut self.source {
            Source::Path(path) => json_path::include_zero(path),
            Source::Resource(key) => key.includes_zero = key.bound == Bound::Requests,
            Source::AnyOf(keys) => *keys = std::mem::take(keys).into_iter().map(Self::with_omitted_zeros).collect(),
            _ => {}
        }
        self
    }

    /// Of its regular expressions.
    pub fn memory_usage(&self) -> usize {
        let of_key = |key: &Self| match &key.source {
            Source::Path(path) => path.iter().map(Step::memory_usage).sum(),
            _ => 0,
        };
        self.alternatives().iter().map(of_key).sum()
    }

    /// The least that an item must hold.
    pub fn needs(&self) -> ItemForm {
        let of_object = |is_metadata_enough| {
            let object = if is_metadata_enough { IncludeObject::Metadata } else { IncludeObject::Object };
            ItemForm { has_cells: false, object }
        };
        let of_paths = |paths: &[Vec<Step>]| {
            let is_metadata = |path: &Vec<Step>| fields_of(path.get(..1).unwrap_or_default()) == Some(vec!["metadata"]);
            of_object(!paths.is_empty() && paths.iter().all(is_metadata))
        };

        match &self.source {
            Source::Path(path) => of_paths(std::slice::from_ref(path)),
            Source::Named(_, paths) => of_paths(paths),
            Source::Column(_) => ItemForm { has_cells: true, object: IncludeObject::None },
            Source::Resource(_) => of_object(false),
            Source::Uses(fields) => of_object(fields.are_in_metadata()),
            Source::Cluster | Source::ClusterLabel(_) | Source::Kind | Source::ApiVersion(_) => ItemForm::NOTHING,
            Source::AnyOf(keys) => keys.iter().map(Self::needs).fold(ItemForm::NOTHING, ItemForm::and),
        }
    }

    /// The paths whose values it has, or is computed from alone.
    pub fn paths(&self) -> impl Iterator<Item = &[Step]> {
        let paths = self.alternatives().iter().flat_map(|key| match &key.source {
            Source::Path(path) => std::slice::from_ref(path),
            Source::Named(_, paths) => paths,
            _ => &[],
        });
        paths.map(Vec::as_slice)
    }

    /// The label that it names, if it is `metadata.labels.KEY`.
    pub fn label(&self) -> Option<&str> {
        let Source::Path(path) = &self.source else { return None };
        let [first, second, label] = &path[..] else { return None };
        label.field_name().filter(|_| [first.field_name(), second.field_name()] == [Some("metadata"), Some("labels")])
    }
}

/// Whether the key might be a field that members can select by.
pub fn is_plain(key: &str) -> bool {
    let is_in_metadata = key.starts_with("metadata.") && !matches!(key, "metadata.name" | "metadata.namespace");
    let first = key.split('.').next().unwrap_or_default();
    let has_prefix = first != key && PREFIXES.contains(&first);
    let is_own = is_column(key) || named(key).is_some() || [CONTAINERS, USES].contains(&first) || has_prefix;
    key.split('.').all(json_path::is_plain_name) && !is_own && !is_in_metadata
}

/// Whether the term asks for a zero that Kubernetes omits. A member that selects a custom resource by that field would
/// miss it. Built-in types do not, so their selectable fields are left to the members.
pub fn asks_for_omitted_zero(key: &str, value: &str, of: &ResourcePath) -> bool {
    of.group.contains('.') && json_path::parse(key).is_ok_and(|path| json_path::zero_of(&path) == Some(value))
}

fn is_column(key: &str) -> bool {
    !key.starts_with(['.', '$', '{', '[']) && key.contains(char::is_uppercase) && !key.contains(char::is_lowercase)
}

fn named(key: &str) -> Option<Named> {
    NAMED_KEYS.iter().find(|(name, _)| *name == key).map(|(_, named)| *named)
}

fn source(text: &str, of: &ResourcePath, columns: &mut Vec<String>) -> Result<Source, Problem> {
    let with_paths = |named: Named| {
        let no_such_key = |types| Problem::NoSuchKey(format!("{} have no `{text}`: {types} have", of.type_name()));
        let paths = named.paths(of).map_err(no_such_key)?;
        Ok(Source::Named(named, paths.iter().map(|path| json_path::parse(path)).collect::<Result<_, _>>()?))
    };

    match text {
        "CLUSTER" => return Ok(Source::Cluster),
        USES => return Ok(Source::Uses(ReferenceFields::of(of))),
        "NAME" => return with_paths(if of.is_shared() { Named::Name } else { Named::QualifiedName }),
        "NAMESPACE" => return with_paths(Named::Namespace),
        _ if is_column(text) => {
            columns.push(text.to_owned());
            return Ok(Source::Column(columns.len() - 1));
        }
        _ => {}
    }

    if let Some(named) = named(text) {
        return with_paths(named);
    }
    let mut path = json_path::parse(text)?;
    let is_in_containers = text.starts_with(CONTAINERS) && path[0].field_name() == Some(CONTAINERS);
    if let Some(containers) = path_of_containers(of).filter(|_| is_in_containers) {
        path.splice(..1, json_path::parse(containers)?);
    }

    match fields_of(&path).unwrap_or_default()[..] {
        [prefix, ref name @ ..] if PREFIXES.contains(&prefix) && text.starts_with(prefix) && !name.is_empty() => {
            with_prefix(prefix, name.join("."), of)
        }
        ["kind"] => Ok(Source::Kind),
        ["apiVersion"] => Ok(Source::ApiVersion(of.api_version())),
        ["metadata", "name"] | ["metadata", "annotations", NAME_ANNOTATION] => with_paths(Named::Name),
        ["metadata", "namespace"] => with_paths(Named::Namespace),
        ["metadata", "labels", CLUSTER_LABEL] => Ok(Source::Cluster),
        _ => Ok(Source::Path(path)),
    }
}

fn with_prefix(prefix: &str, name: String, of: &ResourcePath) -> Result<Source, Problem> {
    match Bound::ALL.into_iter().find(|bound| bound.name() == prefix) {
        Some(_) if of.is("", "persistentvolumeclaims") && name == "storage" => {
            Ok(Source::Path(json_path::parse(&format!("spec.resources.{prefix}.storage"))?))
        }
        Some(bound) => ResourceKey::new(bound, name).map(Source::Resource).map_err(Problem::NoSuchKey),
        None if is_label_key(&name) => Ok(Source::ClusterLabel(name)),
        None => Err(format!("`{name}` cannot be the key of a label").into()),
    }
}

/// The names in a path that has nothing else.
fn fields_of(path: &[Step]) -> Option<Vec<&str>> {
    path.iter().map(Step::field_name).collect()
}
