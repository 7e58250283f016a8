//! A request's namespace and selectors, applied to cached objects as the member would apply them.

use std::sync::Arc;

use super::object::{CachedObject, Common};
use super::summary::{COMMON_KEYS, OWN_KEYS, selectable_fields};
use super::summary_parts::SummaryParts;
use super::type_info::ServedType;
use crate::api::field_selector::FieldTerm;
use crate::api::label_selector::{Operator, Requirement};
use crate::api::names::{is_label_key, is_label_value};
use crate::api::path::ResourcePath;
use crate::members::MemberError;
use crate::members::reader::Selectors;

/// Each term or value costs time for every object, and for a watch that is the reflector's time.
const MAX_TERMS_AND_VALUES: usize = 256;
/// Members accept these for pods, but do not compare them with the field of that name.
const IRREGULAR_POD_FIELDS: [&str; 2] = ["spec.host", "status.podIPs"];

pub struct Selection {
    /// What the keys begin with: `NAMESPACE/`, or nothing.
    pub prefix: String,
    selectors: Arc<Selectors>,
    /// For each field term.
    fields: Vec<Field>,
}

#[derive(Clone, Copy)]
enum Field {
    Name,
    Namespace,
    Own(usize),
    Common(usize),
}

impl Selection {
    /// `None` if only the member knows what the selectors mean. The error is the refusal that it would give.
    pub fn new(
        served: &ServedType,
        path: &ResourcePath,
        selectors: &Arc<Selectors>,
    ) -> Result<Option<Self>, MemberError> {
        let labels = &selectors.labels.0;
        let terms = &selectors.fields.0;
        let size = terms.len() + labels.iter().map(|term| values(term).len().max(1)).sum::<usize>();
        let is_valid = |term: &Requirement| {
            is_label_key(&term.key) && values(term).iter().all(|value| value.is_empty() || is_label_value(value))
        };

        if size > MAX_TERMS_AND_VALUES || !labels.iter().all(is_valid) {
            return Ok(None);
        }
        let [own, common] = selectable_fields(path);
        let mut fields = Vec::new();

        for FieldTerm { field, .. } in terms {
            let index_in = |fields: &[&str]| fields.iter().position(|known| known == field);
            fields.push(match (field.as_str(), index_in(own), index_in(common)) {
                ("metadata.name", ..) => Field::Name,
                ("metadata.namespace", ..) if served.is_namespaced => Field::Namespace,
                (_, Some(index), _) => Field::Own(OWN_KEYS.len() + index),
                (_, _, Some(index)) => Field::Common(COMMON_KEYS.len() + index),
                // The fleet then applies the term itself, with the same meaning and with no round trip.
                (field, ..) if path.is("", "pods") && !IRREGULAR_POD_FIELDS.contains(&field) => {
                    return Err(MemberError::cannot_select_by(field));
                }
                _ => return Ok(None),
            });
        }
        let prefix = path.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        Ok(Some(Self { prefix, selectors: selectors.clone(), fields }))
    }

    pub fn has_selectors(&self) -> bool {
        *self.selectors != Selectors::default()
    }

    /// Some releases then narrow the list to that namespace, which changes what their continue tokens mean.
    pub fn names_namespace_by_field(&self) -> bool {
        self.prefix.is_empty() && self.selectors.fields.required("metadata.namespace").is_some()
    }

    pub fn matches(&self, object: &CachedObject) -> bool {
        object.key().starts_with(self.prefix.as_bytes())
            && self.matches_labels(&object.common)
            && self.matches_fields(object)
    }

    /// About what matching reads of an object.
    pub fn read_parts(&self) -> SummaryParts {
        match self.fields.is_empty() {
            true => SummaryParts::COMMON,
            false => SummaryParts::COMMON | SummaryParts::IDENTITY,
        }
    }

    pub fn matches_labels(&self, common: &Common) -> bool {
        self.selectors.labels.0.iter().all(|term| term.operator.matches(common.label(&term.key)))
    }

    pub fn matches_fields(&self, object: &CachedObject) -> bool {
        self.fields.iter().zip(&self.selectors.fields.0).all(|(field, term)| {
            let value = match *field {
                Field::Name => object.name().as_bytes(),
                Field::Namespace => object.namespace().unwrap_or_default().as_bytes(),
                Field::Own(index) => object.values(index).at(0),
                Field::Common(index) => object.common.values(index).at(0),
            };
            (value == term.value.as_bytes()) == term.equal
        })
    }
}

fn values(term: &Requirement) -> &[String] {
    match &term.operator {
        Operator::Equals(value) | Operator::NotEquals(value) => std::slice::from_ref(value),
        Operator::In(set) | Operator::NotIn(set) => set,
        _ => &[],
    }
}
