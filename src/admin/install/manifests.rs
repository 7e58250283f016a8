//! The repository's manifests, for one namespace.

use std::str::FromStr;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::api::names;

const BASE: [&str; 5] = [
    include_str!("../../../deploy/namespace.yaml"),
    include_str!("../../../deploy/rbac.yaml"),
    include_str!("../../../deploy/reader.yaml"),
    include_str!("../../../deploy/secret.yaml"),
    include_str!("../../../deploy/service.yaml"),
];
const WORKLOAD: [&str; 1] = [include_str!("../../../deploy/deployment.yaml")];
const API_SERVICES: [&str; 2] =
    [include_str!("../../../apiservice/proxy.yaml"), include_str!("../../../apiservice/fleet.yaml")];

/// Each part is in the order in which it is applied.
pub struct Manifests {
    pub base: Vec<Value>,
    pub workload: Vec<Value>,
    /// The server creates these.
    pub api_services: Vec<Value>,
}

impl Manifests {
    pub fn for_namespace(namespace: &str) -> anyhow::Result<Self> {
        Ok(Self {
            base: parse(&BASE, namespace)?,
            workload: parse(&WORKLOAD, namespace)?,
            api_services: parse(&API_SERVICES, namespace)?,
        })
    }
}

fn parse(files: &[&str], namespace: &str) -> anyhow::Result<Vec<Value>> {
    let mut objects = Vec::new();
    for file in files {
        // Quoted, since a namespace may be called 123 or null.
        let file = file.replace(names::DEFAULT_NAMESPACE, &format!("\"{namespace}\""));
        objects.extend(serde_saphyr::from_multiple::<Value>(&file).context("a built-in manifest is malformed")?);
    }
    Ok(objects)
}

/// Whether this object comes from kubefan's manifests. A namespace that existed before does not.
pub fn is_managed(object: &Value) -> bool {
    object["metadata"]["labels"]["app.kubernetes.io/name"] == "kubefan"
}

/// Where the hub finds a server that runs outside it.
#[derive(Clone, PartialEq)]
pub struct ExternalServer {
    pub host: String,
    pub port: u16,
}

impl ExternalServer {
    /// The server reads the port for its APIServices from here.
    pub fn service_spec(&self) -> Value {
        json!({"type": "ExternalName", "externalName": self.host, "ports": [{"name": "https", "port": self.port}]})
    }
}

impl FromStr for ExternalServer {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (host, port) = text.rsplit_once(':').context("give a host and a port, as in kubefan.example:8443")?;
        let port = port.parse().ok().filter(|port| *port != 0).context("the port must be from 1 to 65535")?;
        let host = host.to_ascii_lowercase();
        ensure!(
            host.len() <= 253 && host.strip_suffix('.').unwrap_or(&host).split('.').all(names::is_dns_label),
            "the host must be a DNS name or an IPv4 address, with no scheme"
        );
        Ok(Self { host, port })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_that_looks_like_another_yaml_type_stays_a_name() {
        for namespace in ["123", "null", "true", "no", "1e3"] {
            let manifests = Manifests::for_namespace(namespace).unwrap();
            assert_eq!(manifests.base[0]["metadata"]["name"], namespace);
            assert_eq!(manifests.api_services[1]["spec"]["service"]["namespace"], namespace);
        }
    }
}
