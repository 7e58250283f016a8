//! The Secrets that a source's records may name.

use kube::api::DynamicObject;

use super::feed::{Feed, Kind};
use super::title;
use crate::client::kubeconfig::decode_base64;
use crate::client::{Credential, Sensitive};

pub(super) const KIND: Kind = Kind {
    group: "",
    versions: &["v1"],
    name: "Secret",
    namespaced: true,
    // Helm's are large, and the tokens of the hub's own accounts are not a record's to send anywhere.
    fields: "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token",
};

pub(super) struct Secrets<'a>(&'a [Feed]);

#[derive(Clone, Copy)]
pub(super) struct Secret<'a>(pub &'a DynamicObject);

impl<'a> Secrets<'a> {
    pub fn new(feeds: &'a [Feed]) -> Self {
        Self(feeds)
    }

    pub fn all(&self) -> impl Iterator<Item = Secret<'a>> + use<'a> {
        self.0.iter().flat_map(Feed::objects).map(Secret)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Result<Secret<'a>, String> {
        let Some(feed) = self.0.iter().find(|feed| feed.namespace.as_deref() == Some(namespace)) else {
            return Err(format!("its Secret {namespace}/{name} is outside the namespaces that --import names"));
        };
        feed.get(name).map(Secret).ok_or_else(|| match &feed.failure {
            Some(failure) => format!("cannot read its Secret {namespace}/{name}: {failure}"),
            None => format!("its Secret {namespace}/{name} does not exist, or is a service account's"),
        })
    }

    /// For a record that names no namespace.
    pub fn find(&self, name: &str) -> Result<Secret<'a>, String> {
        let in_each = self.0.iter().map(|feed| self.get(feed.namespace.as_deref().unwrap_or_default(), name));
        let (mut found, mut missing): (Vec<_>, Vec<_>) = in_each.partition(Result::is_ok);
        if found.len() > 1 {
            return Err(format!("several of the namespaces that --import names have a Secret {name}"));
        }
        found.pop().or(missing.pop()).unwrap_or_else(|| Err("--import names no namespace".to_owned()))
    }
}

impl Secret<'_> {
    pub fn title(self) -> String {
        title("Secret", self.0)
    }

    /// `None` if the key is absent or empty.
    pub fn optional(self, key: &str) -> Option<Vec<u8>> {
        decode_base64(key, self.0.data["data"][key].as_str()?).ok().filter(|bytes| !bytes.is_empty())
    }

    pub fn bytes(self, key: &str) -> Result<Vec<u8>, String> {
        self.optional(key).ok_or_else(|| format!("the {} has no key {key}", self.title()))
    }

    pub fn text(self, key: &str) -> Result<String, String> {
        let text = String::from_utf8(self.bytes(key)?);
        Ok(text.map_err(|_| format!("the key {key} of the {} is not text", self.title()))?.trim().to_owned())
    }

    pub fn token(self, key: &str) -> Result<Credential, String> {
        Ok(Credential::Token(Sensitive::new(self.text(key)?)))
    }
}
