//! The Secrets that a source's records may name.

use kube::api::DynamicObject;

use super::dynamic_informer::{Snapshot, WatchedKind};
use super::fields::describe;
use crate::client::kubeconfig::decode_base64;
use crate::client::{Credential, Sensitive};

pub(super) const KIND: WatchedKind = WatchedKind {
    group: "",
    versions: &["v1"],
    name: "Secret",
    namespaced: true,
    // Helm's Secrets are large, and a record must not be able to send the hub's service account tokens anywhere.
    field_selector: "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token",
};

pub(super) struct Secrets<'a>(&'a [Snapshot]);

#[derive(Clone, Copy)]
pub(super) struct Secret<'a>(pub &'a DynamicObject);

impl<'a> Secrets<'a> {
    pub fn new(snapshots: &'a [Snapshot]) -> Self {
        Self(snapshots)
    }

    pub fn all(&self) -> impl Iterator<Item = Secret<'a>> + use<'a> {
        self.0.iter().flat_map(Snapshot::objects).map(Secret)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Result<Secret<'a>, String> {
        let Some(snapshot) = self.0.iter().find(|snapshot| snapshot.namespace.as_deref() == Some(namespace)) else {
            return Err(format!("its Secret {namespace}/{name} is outside the namespaces that --import names"));
        };
        snapshot.get(name).map(Secret).ok_or_else(|| match &snapshot.error {
            Some(error) => format!("cannot read its Secret {namespace}/{name}: {error}"),
            None => format!("its Secret {namespace}/{name} does not exist, or is a service account's"),
        })
    }

    /// For a record that names no namespace.
    pub fn find(&self, name: &str) -> Result<Secret<'a>, String> {
        let in_each = self.0.iter().map(|snapshot| self.get(snapshot.namespace.as_deref().unwrap_or_default(), name));
        let (mut found, mut missing): (Vec<_>, Vec<_>) = in_each.partition(Result::is_ok);
        if found.len() > 1 {
            return Err(format!("several of the namespaces that --import names have a Secret {name}"));
        }
        found.pop().or(missing.pop()).unwrap_or_else(|| Err("--import names no namespace".to_owned()))
    }
}

impl Secret<'_> {
    pub fn describe(self) -> String {
        describe("Secret", self.0)
    }

    /// `None` if the key is absent or empty.
    pub fn optional(self, key: &str) -> Option<Vec<u8>> {
        decode_base64(key, self.0.data["data"][key].as_str()?).ok().filter(|bytes| !bytes.is_empty())
    }

    pub fn bytes(self, key: &str) -> Result<Vec<u8>, String> {
        self.optional(key).ok_or_else(|| format!("the {} has no key {key}", self.describe()))
    }

    pub fn text(self, key: &str) -> Result<String, String> {
        let text = String::from_utf8(self.bytes(key)?);
        Ok(text.map_err(|_| format!("the key {key} of the {} is not text", self.describe()))?.trim().to_owned())
    }

    pub fn token(self, key: &str) -> Result<Credential, String> {
        Ok(Credential::Token(Sensitive::new(self.text(key)?)))
    }
}
