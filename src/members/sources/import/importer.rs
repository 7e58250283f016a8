//! What each supported system provides: the objects to watch, and how to read members from them.

use kube::api::DynamicObject;

use super::dynamic_informer::WatchedKind;
use super::secrets::Secrets;
use crate::client::Endpoint;

pub(super) struct Importer {
    /// The system's custom resource, if it has one.
    pub kind: Option<WatchedKind>,
    /// A label selector that limits which Secrets are held in memory.
    pub secret_selector: &'static str,
    pub read: for<'a> fn(&[&'a DynamicObject], &Secrets<'a>) -> Vec<ImportedMember<'a>>,
}

/// A member as its system describes it.
pub(super) struct ImportedMember<'a> {
    pub name: String,
    pub origin: String,
    /// Gives the member its labels, annotations and creation time.
    pub object: &'a DynamicObject,
    pub endpoint: Result<Endpoint, String>,
}
