//! One type's row of the table of references, as a tree, so that an object is read in one pass.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::referent::Referent;
use crate::api::json_parts::to_text;
use crate::api::path::ResourcePath;
use crate::query::Work;
use crate::query::json_path::{Found, any_element, any_field};
use crate::workloads::group_kind::GroupKind;
use crate::workloads::references::{ANY_TYPE, DefaultKind, Paths, SERVICE_ACCOUNT, Shape, TYPES, expand, row_of};

const EACH: &str = "[]";

type VisitReferent<'v> = dyn FnMut(&Referent<'_>) -> Found + 'v;

#[derive(Debug, Default)]
pub struct ReferenceFields {
    /// By key, or `EACH` for the elements of a list.
    parts: Vec<(&'static str, ReferenceFields)>,
    /// Set if this value itself names objects.
    names: Option<(Names, DefaultKind)>,
}

#[derive(Clone, Copy, Debug)]
enum Names {
    Text,
    Keys,
    /// By its `name` and the fields beside that.
    Reference,
    /// The same, if it is a ServiceAccount.
    Subject,
}

impl ReferenceFields {
    pub fn of(path: &ResourcePath) -> &'static Self {
        static ROWS: LazyLock<Vec<ReferenceFields>> = LazyLock::new(|| {
            TYPES.iter().map(|(_, _, paths)| *paths).chain([&[][..]]).map(ReferenceFields::new).collect()
        });
        &ROWS[row_of(&path.group, &path.version, &path.resource).unwrap_or(TYPES.len())]
    }

    fn new(paths: Paths) -> Self {
        let mut root = Self::default();
        for (mut path, shape) in expand(ANY_TYPE).into_iter().chain(expand(paths)) {
            let names = match shape {
                Shape::Name(kind) | Shape::NameOrWildcard(kind) => match path.pop_if(|key| *key == "name") {
                    Some(_) => (Names::Reference, kind),
                    None => (Names::Text, kind),
                },
                Shape::NamesAsKeys(kind) => (Names::Keys, kind),
                Shape::Reference(kind) => (Names::Reference, kind),
                Shape::Subject => (Names::Subject, SERVICE_ACCOUNT),
                _ => continue,
            };
            path.into_iter().fold(&mut root, Self::part).names = Some(names);
        }
        root
    }

    fn part(&mut self, key: &'static str) -> &mut Self {
        let index = self.parts.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            self.parts.push((key, Self::default()));
            self.parts.len() - 1
        });
        &mut self.parts[index].1
    }

    pub fn are_in_metadata(&self) -> bool {
        self.parts.iter().all(|(key, _)| *key == "metadata")
    }

    /// Whether a field is meant for objects of this kind, or for any. The owners are left aside, since every type has them.
    pub fn may_name(&self, wanted: GroupKind<'_>) -> bool {
        let is_own = match self.names {
            Some((Names::Reference, None)) => true,
            Some((_, kind)) => kind == Some(wanted),
            None => false,
        };
        is_own || self.parts.iter().any(|(key, part)| *key != "ownerReferences" && part.may_name(wanted))
    }

    /// Whether `visit` accepts one of the objects that this value names.
    pub fn any_referent(&self, json: &[u8], work: &Work, visit: &mut VisitReferent<'_>) -> Found {
        if let Some((names, kind)) = self.names
            && any_named(names, kind, json, work, visit)?
        {
            return Ok(true);
        }
        match &self.parts[..] {
            [] => Ok(false),
            [(EACH, part)] => any_element(json, work, |element| part.any_referent(element, work, visit)),
            parts => any_field(json, work, |key, value| {
                let part = parts.iter().find(|(known, _)| known.as_bytes() == key);
                part.map_or(Ok(false), |(_, part)| part.any_referent(value, work, visit))
            }),
        }
    }
}

fn any_named(names: Names, default: DefaultKind, json: &[u8], work: &Work, visit: &mut VisitReferent<'_>) -> Found {
    let mut offer = |stated: Stated<'_>| {
        work.spend(Work::VALUE + stated.name.as_ref().map_or(0, |name| name.len()))?;
        stated.into_referent(default).map_or(Ok(false), |referent| visit(&referent))
    };
    match names {
        Names::Text => offer(Stated { name: to_text(json), ..Stated::default() }),
        Names::Keys => any_field(json, work, |key, _| {
            offer(Stated { name: Some(String::from_utf8_lossy(key)), ..Stated::default() })
        }),
        Names::Reference | Names::Subject => {
            let mut stated = Stated::default();
            any_field(json, work, |key, value| {
                stated.take_in(key, value);
                Ok(false)
            })?;
            let is_object = matches!(names, Names::Reference) || stated.kind.as_deref() == Some("ServiceAccount");
            if is_object { offer(stated) } else { Ok(false) }
        }
    }
}

/// What a reference says itself.
#[derive(Default)]
struct Stated<'a> {
    group: Option<Cow<'a, str>>,
    kind: Option<Cow<'a, str>>,
    namespace: Option<Cow<'a, str>>,
    name: Option<Cow<'a, str>>,
}

impl<'a> Stated<'a> {
    fn take_in(&mut self, key: &[u8], value: &'a [u8]) {
        let text = || to_text(value).filter(|text| !text.is_empty());
        match key {
            b"name" => self.name = text(),
            b"namespace" => self.namespace = text(),
            b"kind" | b"resource" => self.kind = text(),
            b"group" | b"apiGroup" => self.group = to_text(value),
            b"apiVersion" => {
                self.group = text().map(|it| it.split_once('/').map_or("", |(group, _)| group).to_owned().into());
            }
            _ => {}
        }
    }

    fn into_referent(self, default: DefaultKind) -> Option<Referent<'a>> {
        let kind = self.kind.or(default.map(|default| default.kind.into()))?;
        let group = self.group.or(default.filter(|default| default.kind == kind).map(|default| default.group.into()));
        Some(Referent { group, kind, namespace: self.namespace, name: self.name.filter(|name| !name.is_empty())? })
    }
}
