//! What each supported system provides: the objects to watch, and how to read members from them.

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;

use super::dynamic_informer::{Snapshot, WatchedKind};
use super::fields::describe;
use super::secrets::Secrets;
use crate::client::Endpoint;
use crate::client::kubeconfig::CredentialProviders;

pub(super) struct Importer {
    /// The system's custom resource, if it has one.
    pub kind: Option<WatchedKind>,
    /// A label selector that limits which Secrets are held in memory.
    pub secret_selector: &'static str,
    pub read: for<'a> fn(&'a [Snapshot], &Secrets<'a>, &CredentialProviders) -> Vec<ImportedMember<'a>>,
}

/// A member as its system describes it.
pub(super) struct ImportedMember<'a> {
    pub name: String,
    pub origin: String,
    /// Gives the member its labels, access mode and creation time. `None` if it is missing, and `endpoint` says why.
    pub object: Option<&'a DynamicObject>,
    /// The creation time of the object that `origin` names.
    pub origin_created: Option<Timestamp>,
    pub endpoint: Result<Endpoint, String>,
}

/// One member for each object. `endpoint` is called only for an object that can be relied on.
pub(super) fn member_for_each<'a>(
    snapshots: &'a [Snapshot],
    kind: &str,
    name: impl Fn(&DynamicObject) -> String,
    endpoint: impl Fn(&'a DynamicObject) -> Result<Endpoint, String>,
) -> Vec<ImportedMember<'a>> {
    let objects = snapshots.iter().flat_map(|snapshot| snapshot.objects().map(move |object| (snapshot, object)));
    let members = objects.map(|(snapshot, object)| ImportedMember {
        name: name(object),
        origin: describe(kind, object),
        object: Some(object),
        origin_created: object.creation_timestamp().map(|time| time.0),
        endpoint: snapshot.check(object).and_then(|()| endpoint(object)),
    });
    members.collect()
}
