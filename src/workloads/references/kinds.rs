//! The kinds that a reference can name without saying so.

use super::shape::DefaultKind;
use crate::workloads::group_kind::GroupKind;

const fn kind(group: &'static str, kind: &'static str) -> DefaultKind {
    Some(GroupKind { group, kind })
}

pub const CONFIG_MAP: DefaultKind = kind("", "ConfigMap");
pub const ENDPOINTS: DefaultKind = kind("", "Endpoints");
pub const NODE: DefaultKind = kind("", "Node");
pub const PERSISTENT_VOLUME: DefaultKind = kind("", "PersistentVolume");
pub const PERSISTENT_VOLUME_CLAIM: DefaultKind = kind("", "PersistentVolumeClaim");
pub const POD: DefaultKind = kind("", "Pod");
pub const SECRET: DefaultKind = kind("", "Secret");
pub const SERVICE: DefaultKind = kind("", "Service");
pub const SERVICE_ACCOUNT: DefaultKind = kind("", "ServiceAccount");
pub const MUTATING_POLICY: DefaultKind = kind("admissionregistration.k8s.io", "MutatingAdmissionPolicy");
pub const VALIDATING_POLICY: DefaultKind = kind("admissionregistration.k8s.io", "ValidatingAdmissionPolicy");
pub const CLUSTER_TRUST_BUNDLE: DefaultKind = kind("certificates.k8s.io", "ClusterTrustBundle");
pub const LEASE: DefaultKind = kind("coordination.k8s.io", "Lease");
pub const PRIORITY_LEVEL: DefaultKind = kind("flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration");
pub const GATEWAY: DefaultKind = kind("gateway.networking.k8s.io", "Gateway");
pub const GATEWAY_CLASS: DefaultKind = kind("gateway.networking.k8s.io", "GatewayClass");
pub const INGRESS_CLASS: DefaultKind = kind("networking.k8s.io", "IngressClass");
pub const RUNTIME_CLASS: DefaultKind = kind("node.k8s.io", "RuntimeClass");
pub const DEVICE_CLASS: DefaultKind = kind("resource.k8s.io", "DeviceClass");
pub const RESOURCE_CLAIM: DefaultKind = kind("resource.k8s.io", "ResourceClaim");
pub const RESOURCE_CLAIM_TEMPLATE: DefaultKind = kind("resource.k8s.io", "ResourceClaimTemplate");
pub const RESOURCE_CLASS: DefaultKind = kind("resource.k8s.io", "ResourceClass");
pub const PRIORITY_CLASS: DefaultKind = kind("scheduling.k8s.io", "PriorityClass");
pub const STORAGE_CLASS: DefaultKind = kind("storage.k8s.io", "StorageClass");
pub const VOLUME_ATTRIBUTES_CLASS: DefaultKind = kind("storage.k8s.io", "VolumeAttributesClass");
pub const GMSA_CREDENTIAL_SPEC: DefaultKind = kind("windows.k8s.io", "GMSACredentialSpec");
