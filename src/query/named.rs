//! The keys that have a name of their own, and where each type keeps their values.

use crate::api::path::ResourcePath;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Named {
    Name,
    /// `NAME@CLUSTER`, as the NAME column shows it.
    QualifiedName,
    Namespace,
    Owner,
    Image,
    Registry,
    Health,
    Restarts,
    Age,
    Ip,
    Host,
}

pub const NAMED_KEYS: [(&str, Named); 9] = [
    ("name", Named::Name),
    ("owner", Named::Owner),
    ("image", Named::Image),
    ("registry", Named::Registry),
    ("health", Named::Health),
    ("restarts", Named::Restarts),
    ("age", Named::Age),
    ("ip", Named::Ip),
    ("host", Named::Host),
];

pub const HEALTH_VALUES: [&str; 5] = ["Healthy", "Progressing", "Suspended", "Degraded", "Unknown"];

const GATEWAY_API: &str = "gateway.networking.k8s.io";
const LOAD_BALANCER_IPS: &str = "status.loadBalancer.ingress[*].ip";
const LOAD_BALANCER_HOSTS: &str = "status.loadBalancer.ingress[*].hostname";

impl Named {
    /// The error says which types have the key.
    pub fn paths(self, of: &ResourcePath) -> Result<&'static [&'static str], &'static str> {
        Ok(match (self, of.group.as_str(), of.resource.as_str()) {
            (Self::Name | Self::QualifiedName, ..) => &["metadata.name"],
            (Self::Namespace, ..) => &["metadata.namespace"],
            (Self::Owner, ..) => &["metadata.ownerReferences[*].name"],
            (Self::Age, ..) => &["metadata.creationTimestamp"],
            (Self::Health, ..) => &[],

            (Self::Registry, ..) => return Self::Image.paths(of),
            (Self::Image, "", "pods") => &[
                "spec['containers','initContainers','ephemeralContainers'][*].image",
                "spec.volumes[*].image.reference",
            ],
            (Self::Image, "", "podtemplates") => {
                &["template..['containers','initContainers'][*].image", "template.spec.volumes[*].image.reference"]
            }
            (Self::Image, "apps", "controllerrevisions") => {
                &["data..['containers','initContainers'][*].image", "data..volumes[*].image.reference"]
            }
            (Self::Image, ..) => &[
                "spec..['containers','initContainers','ephemeralContainers'][*].image",
                "spec..volumes[*].image.reference",
            ],

            (Self::Restarts, "", "pods") => &["status['containerStatuses','initContainerStatuses'][*].restartCount"],
            (Self::Restarts, ..) => return Err("pods"),

            (Self::Ip, "", "pods") => &["status.podIP", "status.podIPs[*].ip"],
            (Self::Ip, "", "nodes") => &[
                "status.addresses[?(@.type=='InternalIP')].address",
                "status.addresses[?(@.type=='ExternalIP')].address",
            ],
            (Self::Ip, "", "services") => {
                &["spec['clusterIP','clusterIPs','externalIPs','loadBalancerIP']", LOAD_BALANCER_IPS]
            }
            (Self::Ip, "networking.k8s.io", "ingresses") => &[LOAD_BALANCER_IPS],
            (Self::Ip, GATEWAY_API, "gateways") => &["status.addresses[*].value"],
            (Self::Ip, ..) => return Err("pods, nodes, Services, Ingresses and Gateways"),

            (Self::Host, "networking.k8s.io", "ingresses") => {
                &["spec.rules[*].host", "spec.tls[*].hosts", LOAD_BALANCER_HOSTS]
            }
            (Self::Host, "", "services") => &["spec.externalName", LOAD_BALANCER_HOSTS],
            (Self::Host, GATEWAY_API, "httproutes" | "grpcroutes" | "tlsroutes") => &["spec.hostnames"],
            (Self::Host, GATEWAY_API, "gateways") => {
                &["spec.listeners[*].hostname", "status.addresses[?(@.type=='Hostname')].value"]
            }
            (Self::Host, ..) => return Err("Ingresses, Services, Gateways, and HTTP, gRPC and TLS routes"),
        })
    }
}

/// The path of the lists that the key `containers` stands for. `None` if the type has a field of that name itself.
pub fn path_of_containers(of: &ResourcePath) -> Option<&'static str> {
    Some(match (of.group.as_str(), of.resource.as_str()) {
        ("metrics.k8s.io", _) => return None,
        ("", "pods") => "spec['containers','initContainers','ephemeralContainers']",
        ("", "podtemplates") => "template.spec['containers','initContainers']",
        ("apps", "controllerrevisions") => "data..['containers','initContainers']",
        ("batch", "cronjobs") => "spec.jobTemplate.spec.template.spec['containers','initContainers']",
        ("apps" | "batch", _) | ("", "replicationcontrollers") => "spec.template.spec['containers','initContainers']",
        _ => "spec..['containers','initContainers','ephemeralContainers']",
    })
}

/// How many labels of a host name the `*` of this type's hosts may stand for.
pub fn wildcard_labels(of: &ResourcePath) -> usize {
    match (of.group.as_str(), of.resource.as_str()) {
        ("networking.k8s.io", "ingresses") => 1,
        (GATEWAY_API, _) => usize::MAX,
        _ => 0,
    }
}

/// As a container runtime reads it: the first part of an image is a registry only if it looks like a host.
pub fn registry_of(image: &str) -> &str {
    let is_host = |part: &str| part.contains(['.', ':']) || part == "localhost" || part.contains(char::is_uppercase);
    match image.split_once('/') {
        Some((host, _)) if is_host(host) && host != "index.docker.io" => host,
        _ => "docker.io",
    }
}

/// For any other type, its schema says whether it has images.
pub fn is_known_to_have_images(path: &ResourcePath) -> bool {
    match path.group.as_str() {
        "" => matches!(path.resource.as_str(), "pods" | "podtemplates" | "replicationcontrollers"),
        group => group == "apps" || group == "batch",
    }
}
