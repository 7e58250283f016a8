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

    /// One for each namespace.
    pub fn snapshots(&self) -> &'a [Snapshot] {
        self.0
    }

    pub fn get(&self, namespace: &str, name: &str) -> Result<Secret<'a>, String> {
        self.optional(namespace, name)?
            .ok_or_else(|| format!("its Secret {namespace}/{name} does not exist, or is a service account's"))
    }

    /// `None` if it is known not to exist.
    pub fn optional(&self, namespace: &str, name: &str) -> Result<Option<Secret<'a>>, String> {
        let Some(snapshot) = self.0.iter().find(|snapshot| snapshot.namespace.as_deref() == Some(namespace)) else {
            return Err(format!("its Secret {namespace}/{name} is outside the namespaces that --import names"));
        };
        snapshot.check_listed().map_err(|error| format!("cannot read its Secret {namespace}/{name}: {error}"))?;
        Ok(snapshot.get(name).map(Secret))
    }

    /// For a record that names no namespace. Every namespace must be readable, since any may hold the one meant.
    pub fn find(&self, name: &str) -> Result<Secret<'a>, String> {
        let namespaces: Vec<&str> = self.0.iter().filter_map(|snapshot| snapshot.namespace.as_deref()).collect();
        let found = namespaces.iter().filter_map(|namespace| self.optional(namespace, name).transpose());
        match found.collect::<Result<Vec<_>, _>>()?.as_slice() {
            [secret] => Ok(*secret),
            [] => Err(format!(
                "its Secret {name} does not exist, or is a service account's, in the namespaces that --import names: {}",
                namespaces.join(", ")
            )),
            _ => Err(format!("several of the namespaces that --import names have a Secret {name}")),
        }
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

    /// `None` for the system's roots. Karmada and KubeAdmiral require the key, and take an empty value to mean those.
    pub fn ca_bundle(self, key: &str) -> Result<Option<Vec<u8>>, String> {
        match self.0.data["data"].get(key) {
            Some(value) if value.is_null() || value == "" => Ok(None),
            _ => self.bytes(key).map(Some),
        }
    }

    pub fn text(self, key: &str) -> Result<String, String> {
        let text = String::from_utf8(self.bytes(key)?);
        Ok(text.map_err(|_| format!("the key {key} of the {} is not text", self.describe()))?.trim().to_owned())
    }

    pub fn token(self, key: &str) -> Result<Credential, String> {
        Ok(Credential::Token(Sensitive::new(self.text(key)?)))
    }
}
