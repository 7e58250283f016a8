//! Reads the fields of another system's record, with errors that name the field and never quote it.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use crate::client::kubeconfig::{decode_base64, server_endpoint};
use crate::client::{ClientCertificate, Endpoint, Sensitive};

/// Paths are dotted, as in `spec.secretRef.name`. As in Go, null and empty are the same as absent.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    pub fn at(self, path: &str) -> &'a Value {
        path.split('.').fold(self.0, |value, key| &value[key])
    }

    pub fn optional(self, path: &str) -> Result<Option<&'a str>, String> {
        match self.at(path) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            _ => Err(format!("{path} is not a string")),
        }
    }

    pub fn text(self, path: &str) -> Result<&'a str, String> {
        self.optional(path)?.ok_or_else(|| format!("{path} is missing"))
    }

    pub fn sensitive(self, path: &str) -> Result<Option<Sensitive>, String> {
        Ok(self.optional(path)?.map(Sensitive::new))
    }

    pub fn base64(self, path: &str) -> Result<Option<Vec<u8>>, String> {
        self.optional(path)?.map(|text| decode_base64(path, text)).transpose()
    }

    pub fn flag(self, path: &str) -> Result<bool, String> {
        match self.at(path) {
            Value::Null => Ok(false),
            other => other.as_bool().ok_or_else(|| format!("{path} is neither true nor false")),
        }
    }

    pub fn server(self, path: &str) -> Result<Endpoint, String> {
        https_endpoint(self.text(path)?).map_err(|cause| format!("{path}: {cause}"))
    }
}

pub(super) fn https_endpoint(address: &str) -> Result<Endpoint, String> {
    let endpoint = server_endpoint(address, "https")?;
    match endpoint.server.scheme_str() {
        Some("https") => Ok(endpoint),
        _ => Err("the server must use https, since a credential is sent to it".to_owned()),
    }
}

pub(super) fn client_certificate(
    certificate: Option<Vec<u8>>,
    key: Option<Vec<u8>>,
) -> Result<Option<ClientCertificate>, String> {
    match (certificate, key) {
        (Some(certificate_pem), Some(key)) => {
            Ok(Some(ClientCertificate { certificate_pem, key_pem: Sensitive::new(String::from_utf8_lossy(&key)) }))
        }
        (None, None) => Ok(None),
        _ => Err("there is only one of a client certificate and its key".to_owned()),
    }
}

/// For messages, as in "Secret argocd/east".
pub(super) fn describe(kind: &str, object: &DynamicObject) -> String {
    let scope = object.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{kind} {scope}{}", object.name_any())
}
