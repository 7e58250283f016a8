//! The table of references. A row holds the fields of all versions of its types.
//!
//! `tests/e2e/references/openapi.rs` checks it against real members' schemas, and lists the fields that are left as they
//! are, each with its reason.

use super::kinds::*;
use super::shape::Paths;
use super::shape::Shape::{self, *};

/// The fields that objects of every type have.
pub const ANY_TYPE: Paths = &[("metadata ownerReferences []", Reference(None))];

/// A group, or `GROUP/VERSION` where versions differ in meaning; resources; and their fields.
pub const TYPES: &[(&str, &[&str], Paths)] = &[
    ("", &["pods"], POD_FIELDS),
    ("", &["podtemplates"], &[("template", POD_TEMPLATE)]),
    ("", &["replicationcontrollers"], &[("spec selector", LabelMap), ("spec template", POD_TEMPLATE)]),
    ("", &["services"], &[("spec selector", LabelMap)]),
    ("", &["endpoints"], &[("subsets [] addresses|notReadyAddresses []", ENDPOINT)]),
    ("", &["events"], &[("involvedObject|related", Reference(None))]),
    ("", &["nodes"], NODE_FIELDS),
    ("", &["persistentvolumeclaims"], CLAIM),
    ("", &["persistentvolumes"], &[(STORAGE_CLASS_ANNOTATION, Name(STORAGE_CLASS)), ("spec", PERSISTENT_VOLUME_SPEC)]),
    ("", &["resourcequotas"], &[("spec scopeSelector matchExpressions [] values []", Name(PRIORITY_CLASS))]),
    ("", &["secrets"], &[("metadata annotations kubernetes.io/service-account.name", Name(SERVICE_ACCOUNT))]),
    ("", &["serviceaccounts"], &[("secrets []", Reference(SECRET)), ("imagePullSecrets [] name", Name(SECRET))]),
    ("admissionregistration.k8s.io", WEBHOOKS, &[("webhooks [] clientConfig service name", Name(SERVICE))]),
    ("admissionregistration.k8s.io", &["mutatingadmissionpolicybindings"], MUTATING_POLICY_BINDING),
    ("admissionregistration.k8s.io", &["validatingadmissionpolicybindings"], VALIDATING_POLICY_BINDING),
    ("apiextensions.k8s.io", &["customresourcedefinitions"], CUSTOM_RESOURCE_DEFINITION),
    ("apiregistration.k8s.io", &["apiservices"], &[("spec service name", Name(SERVICE))]),
    ("apps", &["controllerrevisions"], &[("data spec template", POD_TEMPLATE)]),
    ("apps", &["daemonsets", "deployments", "replicasets"], &[("spec", WORKLOAD_SPEC)]),
    ("apps", &["statefulsets"], STATEFUL_SET),
    ("autoscaling", &["horizontalpodautoscalers"], AUTOSCALER),
    // The subresource, of whatever type.
    ("autoscaling", &["scale"], &[("status selector", SelectorText)]),
    ("batch", &["cronjobs"], &[("spec jobTemplate spec", WORKLOAD_SPEC), ("status active []", Reference(None))]),
    ("batch", &["jobs"], &[("spec", WORKLOAD_SPEC)]),
    ("certificates.k8s.io", &["podcertificaterequests"], &[("spec", POD_CERTIFICATE_REQUEST_SPEC)]),
    ("coordination.k8s.io", &["leasecandidates"], &[("spec leaseName", Name(LEASE))]),
    ("discovery.k8s.io", &["endpointslices"], ENDPOINT_SLICE),
    ("events.k8s.io", &["events"], &[("regarding|related", Reference(None))]),
    ("flowcontrol.apiserver.k8s.io", &["flowschemas"], FLOW_SCHEMA),
    ("networking.k8s.io", &["clustercidrs"], &[("spec nodeSelector", NODE_SELECTOR)]),
    ("networking.k8s.io", &["ingressclasses"], &[("spec parameters", Reference(None))]),
    ("networking.k8s.io", &["ingresses"], INGRESS),
    ("networking.k8s.io", &["ipaddresses"], &[("spec parentRef name", Name(None))]),
    ("networking.k8s.io", &["networkpolicies"], NETWORK_POLICY),
    ("policy/v1", &["poddisruptionbudgets"], &[("spec selector", Selector), DISRUPTED_PODS]),
    ("policy/v1beta1", &["poddisruptionbudgets"], &[("spec selector", NonEmptySelector), DISRUPTED_PODS]),
    ("policy", &["podsecuritypolicies"], POD_SECURITY_POLICY),
    ("rbac.authorization.k8s.io", &["clusterrolebindings", "rolebindings"], ROLE_BINDING),
    ("resource.k8s.io", &["deviceclasses"], &[("spec suitableNodes", NODE_SELECTOR)]),
    ("resource.k8s.io", &["devicetaintrules"], &[("spec deviceSelector deviceClassName", Name(DEVICE_CLASS))]),
    ("resource.k8s.io", &["podschedulingcontexts", "podschedulings"], POD_SCHEDULING),
    ("resource.k8s.io", &["resourceclaimparameters", "resourceclassparameters"], &[("generatedFrom", Reference(None))]),
    ("resource.k8s.io", &["resourceclaims"], RESOURCE_CLAIM_FIELDS),
    ("resource.k8s.io", &["resourceclaimtemplates"], &[("spec spec", RESOURCE_CLAIM_SPEC)]),
    ("resource.k8s.io", &["resourceclasses"], &[("parametersRef", Reference(None)), ("suitableNodes", NODE_SELECTOR)]),
    ("resource.k8s.io", &["resourceslices"], RESOURCE_SLICE),
    ("storage.k8s.io", &["csistoragecapacities"], &[("storageClassName", Name(STORAGE_CLASS))]),
    ("storage.k8s.io", &["volumeattachments"], VOLUME_ATTACHMENT),
    ("gateway.networking.k8s.io", &["backendtlspolicies"], BACKEND_TLS_POLICY),
    ("gateway.networking.k8s.io", &["gatewayclasses"], &[("spec parametersRef", Reference(None))]),
    ("gateway.networking.k8s.io", &["gateways"], GATEWAY_FIELDS),
    ("gateway.networking.k8s.io", &["grpcroutes", "httproutes", "tcproutes", "tlsroutes", "udproutes"], ROUTE),
    ("gateway.networking.k8s.io", &["listenersets"], &[("spec parentRef", Reference(GATEWAY)), LISTENER_CERTIFICATES]),
    ("gateway.networking.k8s.io", &["referencegrants"], &[("spec to []", Reference(None))]),
];

// Pods and workloads.

const POD_FIELDS: Paths = &[
    ("spec", POD_SPEC),
    ("status nominatedNodeName", Name(NODE)),
    ("status resourceClaimStatuses [] resourceClaimName", Name(RESOURCE_CLAIM)),
    ("status extendedResourceClaimStatus resourceClaimName", Name(RESOURCE_CLAIM)),
];

const POD_SPEC: Shape = Fields(&[
    ("nodeName", Name(NODE)),
    ("serviceAccountName|serviceAccount", Name(SERVICE_ACCOUNT)),
    ("priorityClassName", Name(PRIORITY_CLASS)),
    ("runtimeClassName", Name(RUNTIME_CLASS)),
    ("containers|initContainers|ephemeralContainers []", CONTAINER),
    ("volumes []", VOLUME),
    ("imagePullSecrets [] name", Name(SECRET)),
    ("securityContext windowsOptions gmsaCredentialSpecName", Name(GMSA_CREDENTIAL_SPEC)),
    ("resourceClaims []", POD_RESOURCE_CLAIM),
    ("resourceClaims [] source", POD_RESOURCE_CLAIM),
    ("affinity nodeAffinity", NODE_AFFINITY),
    ("affinity podAffinity|podAntiAffinity", POD_AFFINITY),
    // Some versions of the scheduler count no pods for `{}`.
    ("topologySpreadConstraints [] labelSelector", NonEmptySelector),
]);

const POD_RESOURCE_CLAIM: Shape = Fields(&[
    ("resourceClaimName", Name(RESOURCE_CLAIM)),
    ("resourceClaimTemplateName", Name(RESOURCE_CLAIM_TEMPLATE)),
]);

const CONTAINER: Shape = Fields(&[
    ("env [] valueFrom configMapKeyRef name", Name(CONFIG_MAP)),
    ("env [] valueFrom secretKeyRef name", Name(SECRET)),
    ("envFrom [] configMapRef name", Name(CONFIG_MAP)),
    ("envFrom [] secretRef name", Name(SECRET)),
    ("securityContext windowsOptions gmsaCredentialSpecName", Name(GMSA_CREDENTIAL_SPEC)),
]);

const VOLUME: Shape = Fields(&[
    ("configMap name", Name(CONFIG_MAP)),
    ("secret|azureFile secretName", Name(SECRET)),
    ("persistentVolumeClaim claimName", Name(PERSISTENT_VOLUME_CLAIM)),
    ("projected sources [] configMap name", Name(CONFIG_MAP)),
    ("projected sources [] secret name", Name(SECRET)),
    ("projected sources [] clusterTrustBundle name", Name(CLUSTER_TRUST_BUNDLE)),
    ("ephemeral volumeClaimTemplate spec", CLAIM_SPEC),
    ("csi nodePublishSecretRef name", Name(SECRET)),
    ("cephfs|cinder|flexVolume|iscsi|rbd|scaleIO|storageos secretRef name", Name(SECRET)),
    ("glusterfs endpoints", Name(ENDPOINTS)),
]);

const POD_AFFINITY: Shape = Fields(&[
    ("requiredDuringSchedulingIgnoredDuringExecution [] labelSelector", Selector),
    ("preferredDuringSchedulingIgnoredDuringExecution [] podAffinityTerm labelSelector", Selector),
]);

const NODE_AFFINITY: Shape = Fields(&[
    ("requiredDuringSchedulingIgnoredDuringExecution", NODE_SELECTOR),
    ("preferredDuringSchedulingIgnoredDuringExecution [] preference matchFields [] values []", Name(NODE)),
]);

/// The only field that `matchFields` can name is `metadata.name`.
const NODE_SELECTOR: Shape = Fields(&[("nodeSelectorTerms [] matchFields [] values []", Name(NODE))]);

const POD_TEMPLATE: Shape = Fields(&[("", PodLabels), ("spec", POD_SPEC)]);

const WORKLOAD_SPEC: Shape = Fields(&[("selector", Selector), ("template", POD_TEMPLATE)]);

const STATEFUL_SET: Paths =
    &[("spec", WORKLOAD_SPEC), ("spec serviceName", Name(SERVICE)), ("spec volumeClaimTemplates []", Fields(CLAIM))];

const AUTOSCALER: Paths =
    &[("spec scaleTargetRef", Reference(None)), ("spec metrics []", METRIC), ("status currentMetrics []", METRIC)];

/// In v2beta1 the object is called `target`. In later versions that is a quantity, with no name.
const METRIC: Shape = Fields(&[("object describedObject|target", Reference(None))]);

const DISRUPTED_PODS: (&str, Shape) = ("status disruptedPods", NamesAsKeys(POD));

const NODE_FIELDS: Paths = &[
    ("spec configSource configMap name", Name(CONFIG_MAP)),
    ("status config active|assigned|lastKnownGood configMap name", Name(CONFIG_MAP)),
];

// Storage.

const STORAGE_CLASS_ANNOTATION: &str = "metadata annotations volume.beta.kubernetes.io/storage-class";

const CLAIM: Paths = &[
    (STORAGE_CLASS_ANNOTATION, Name(STORAGE_CLASS)),
    ("metadata annotations volume.kubernetes.io/selected-node", Name(NODE)),
    ("spec", CLAIM_SPEC),
    ("status currentVolumeAttributesClassName", Name(VOLUME_ATTRIBUTES_CLASS)),
    ("status modifyVolumeStatus targetVolumeAttributesClassName", Name(VOLUME_ATTRIBUTES_CLASS)),
];

const CLAIM_SPEC: Shape = Fields(&[
    ("volumeName", Name(PERSISTENT_VOLUME)),
    ("storageClassName", Name(STORAGE_CLASS)),
    ("volumeAttributesClassName", Name(VOLUME_ATTRIBUTES_CLASS)),
    ("dataSource|dataSourceRef", Reference(None)),
]);

const PERSISTENT_VOLUME_SPEC: Shape = Fields(&[
    ("claimRef", Reference(PERSISTENT_VOLUME_CLAIM)),
    ("storageClassName", Name(STORAGE_CLASS)),
    ("volumeAttributesClassName", Name(VOLUME_ATTRIBUTES_CLASS)),
    ("nodeAffinity required", NODE_SELECTOR),
    ("csi controllerExpandSecretRef|controllerPublishSecretRef name", Name(SECRET)),
    ("csi nodeExpandSecretRef|nodePublishSecretRef|nodeStageSecretRef name", Name(SECRET)),
    ("cephfs|cinder|flexVolume|iscsi|rbd|scaleIO|storageos secretRef name", Name(SECRET)),
    ("azureFile secretName", Name(SECRET)),
    ("glusterfs endpoints", Name(ENDPOINTS)),
]);

const VOLUME_ATTACHMENT: Paths = &[
    ("spec nodeName", Name(NODE)),
    ("spec source persistentVolumeName", Name(PERSISTENT_VOLUME)),
    ("spec source inlineVolumeSpec", PERSISTENT_VOLUME_SPEC),
];

// Networking.

const ENDPOINT: Shape = Fields(&[("nodeName", Name(NODE)), ("targetRef", Reference(None))]);

const ENDPOINT_SLICE: Paths = &[
    ("metadata labels kubernetes.io/service-name", Name(SERVICE)),
    ("endpoints []", ENDPOINT),
    ("endpoints [] hints forNodes [] name", Name(NODE)),
];

const INGRESS: Paths = &[
    ("spec ingressClassName", Name(INGRESS_CLASS)),
    ("spec tls [] secretName", Name(SECRET)),
    ("spec defaultBackend", INGRESS_BACKEND),
    ("spec rules [] http paths [] backend", INGRESS_BACKEND),
];

const INGRESS_BACKEND: Shape = Fields(&[("service name", Name(SERVICE)), ("resource", Reference(None))]);

const NETWORK_POLICY: Paths = &[
    ("spec podSelector", Selector),
    ("spec ingress [] from [] podSelector", Selector),
    ("spec egress [] to [] podSelector", Selector),
];

// Access and the API server's own settings.

const ROLE_BINDING: Paths = &[("roleRef name", Name(None)), ("subjects []", Subject)];

const WEBHOOKS: &[&str] = &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

const MUTATING_POLICY_BINDING: Paths =
    &[("spec policyName", Name(MUTATING_POLICY)), ("spec paramRef name", Name(None))];

const VALIDATING_POLICY_BINDING: Paths =
    &[("spec policyName", Name(VALIDATING_POLICY)), ("spec paramRef name", Name(None))];

const POD_CERTIFICATE_REQUEST_SPEC: Shape =
    Fields(&[("nodeName", Name(NODE)), ("podName", Name(POD)), ("serviceAccountName", Name(SERVICE_ACCOUNT))]);

const CUSTOM_RESOURCE_DEFINITION: Paths = &[("spec conversion webhook clientConfig service name", Name(SERVICE))];

const FLOW_SCHEMA: Paths = &[
    ("spec priorityLevelConfiguration name", Name(PRIORITY_LEVEL)),
    ("spec rules [] subjects [] serviceAccount name", NameOrWildcard(SERVICE_ACCOUNT)),
];

const POD_SECURITY_POLICY: Paths = &[
    ("spec runtimeClass allowedRuntimeClassNames []", NameOrWildcard(RUNTIME_CLASS)),
    ("spec runtimeClass defaultRuntimeClassName", Name(RUNTIME_CLASS)),
];

// Dynamic resource allocation.

const RESOURCE_CLAIM_FIELDS: Paths = &[
    ("spec", RESOURCE_CLAIM_SPEC),
    ("status reservedFor [] name", Name(None)),
    ("status allocation nodeSelector|availableOnNodes", NODE_SELECTOR),
    ("status allocation resourceHandles [] structuredData nodeName", Name(NODE)),
];

const RESOURCE_CLAIM_SPEC: Shape = Fields(&[
    ("resourceClassName", Name(RESOURCE_CLASS)),
    ("parametersRef", Reference(None)),
    ("devices requests [] deviceClassName", Name(DEVICE_CLASS)),
    ("devices requests [] exactly deviceClassName", Name(DEVICE_CLASS)),
    ("devices requests [] firstAvailable [] deviceClassName", Name(DEVICE_CLASS)),
]);

const RESOURCE_SLICE: Paths =
    &[("nodeName", Name(NODE)), ("spec", ON_NODES), ("spec devices []", ON_NODES), ("spec devices [] basic", ON_NODES)];

const ON_NODES: Shape = Fields(&[("nodeName", Name(NODE)), ("nodeSelector", NODE_SELECTOR)]);

const POD_SCHEDULING: Paths = &[
    ("spec selectedNode", Name(NODE)),
    ("spec potentialNodes []", Name(NODE)),
    ("status resourceClaims [] unsuitableNodes []", Name(NODE)),
];

// Gateway API.

const ROUTE: Paths = &[
    ("spec parentRefs []", Reference(GATEWAY)),
    ("spec rules [] filters []", ROUTE_FILTER),
    ("spec rules [] backendRefs [] name", Name(SERVICE)),
    ("spec rules [] backendRefs [] namespace", Namespace),
    ("spec rules [] backendRefs [] filters []", ROUTE_FILTER),
    ("status parents [] parentRef", Reference(GATEWAY)),
];

const ROUTE_FILTER: Shape =
    Fields(&[("extensionRef", Reference(None)), ("requestMirror|externalAuth backendRef", Reference(SERVICE))]);

const GATEWAY_FIELDS: Paths = &[
    ("spec gatewayClassName", Name(GATEWAY_CLASS)),
    ("spec infrastructure parametersRef", Reference(None)),
    LISTENER_CERTIFICATES,
    ("spec tls backend clientCertificateRef", Reference(SECRET)),
    ("spec tls frontend default validation caCertificateRefs []", Reference(None)),
    ("spec tls frontend perPort [] tls validation caCertificateRefs []", Reference(None)),
];

const LISTENER_CERTIFICATES: (&str, Shape) = ("spec listeners [] tls certificateRefs []", Reference(SECRET));

const BACKEND_TLS_POLICY: Paths = &[
    ("spec targetRefs []", Reference(None)),
    ("spec validation caCertificateRefs []", Reference(None)),
    ("status ancestors [] ancestorRef", Reference(GATEWAY)),
];
