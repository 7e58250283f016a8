//! A request's namespace, name and selectors, applied to recorded objects.

use std::sync::Arc;

use super::content::Content;
use super::store::KeyRange;
use crate::api::path::ResourcePath;
use crate::members::MemberError;
use crate::members::reader::Selectors;

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

pub struct Selection {
    pub namespace: Option<String>,
    pub name: Option<String>,
    selectors: Arc<Selectors>,
}

impl Selection {
    /// The fleet applies a term on any other field itself.
    pub fn new(path: &ResourcePath, selectors: &Arc<Selectors>) -> Result<Self, MemberError> {
        let fields = &selectors.fields;
        if let Some(term) = fields.0.iter().find(|term| term.field != NAME && term.field != NAMESPACE) {
            return Err(MemberError::cannot_select_by(&term.field));
        }
        let of_selector = fields.required(NAMESPACE).filter(|namespace| !namespace.is_empty());
        Ok(Self {
            namespace: path.namespace.as_deref().or(of_selector).map(str::to_owned),
            name: path.name.as_deref().or(fields.required(NAME)).map(str::to_owned),
            selectors: selectors.clone(),
        })
    }

    pub fn range(&self, is_namespaced: bool) -> KeyRange {
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => KeyRange::of_key(format!("{namespace}/{name}").as_bytes()),
            (Some(namespace), None) => KeyRange::of_namespace(namespace),
            (None, Some(name)) if !is_namespaced => KeyRange::of_key(name.as_bytes()),
            (None, _) => KeyRange::all(),
        }
    }

    pub fn has_selectors(&self) -> bool {
        *self.selectors != Selectors::default()
    }

    pub fn has_labels(&self) -> bool {
        !self.selectors.labels.0.is_empty()
    }

    pub fn matches_key(&self, key: &[u8]) -> bool {
        let (namespace, name) = split_key(key);
        let mut terms = self.selectors.fields.0.iter();
        terms.all(|term| (term.value == if term.field == NAME { name } else { namespace }) == term.equal)
    }

    pub fn matches_labels(&self, object: &Content) -> bool {
        self.selectors.labels.0.iter().all(|term| term.operator.matches(object.label(&term.key).as_deref()))
    }
}

/// The namespace, which may be empty, and the name.
pub fn split_key(key: &[u8]) -> (&str, &str) {
    let key = str::from_utf8(key).unwrap_or_default();
    key.split_once('/').unwrap_or(("", key))
}
