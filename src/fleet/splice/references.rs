//! Every field by which an object names or selects others in its cluster.
//!
//! A path is keys divided by spaces. `[]` stands for each element, and `a|b` for either key. A row holds the fields of
//! all versions of its types. `tests/e2e/references/openapi.rs` checks it against real members' schemas, and lists the
//! fields that are left as they are, each with its reason.

use Shape::*;

/// What is at the end of a path.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// The name of an object that is never a Namespace or a CRD.
    Name,
    /// A name, or `*` for all.
    NameOrWildcard,
    /// A map whose keys are names.
    NamesAsKeys,
    /// The namespace of a named object. It is written as the request wrote its own, so that the two can be compared.
    Namespace,
    /// A `name` and a `namespace`, whose `kind` may be any.
    Reference,
    /// An RBAC subject, which is an object only if it is a ServiceAccount.
    Subject,
    /// A LabelSelector of pods, in which `{}` selects all.
    Selector,
    /// A LabelSelector of pods, in which `{}` may select none.
    NonEmptySelector,
    /// The labels that pods must have. `{}` selects none.
    LabelMap,
    /// A selector of pods in the syntax of a query.
    SelectorText,
    /// A pod template, whose labels must go on matching the selector beside it.
    PodLabels,
    Fields(Paths),
}

pub type Paths = &'static [(&'static str, Shape)];

/// The fields that objects of every type have.
pub const ANY_TYPE: Paths = &[("metadata ownerReferences []", Reference)];

/// A group, or `GROUP/VERSION` where versions differ in meaning; resources; and their fields.
pub const TYPES: &[(&str, &[&str], Paths)] = &[
    ("", &["pods"], POD),
    ("", &["podtemplates"], &[("template", POD_TEMPLATE)]),
    ("", &["replicationcontrollers"], &[("spec selector", LabelMap), ("spec template", POD_TEMPLATE)]),
    ("", &["services"], &[("spec selector", LabelMap)]),
    ("", &["endpoints"], &[("subsets [] addresses|notReadyAddresses []", ENDPOINT)]),
    ("", &["events"], &[("involvedObject|related", Reference)]),
    ("", &["nodes"], NODE),
    ("", &["persistentvolumeclaims"], CLAIM),
    ("", &["persistentvolumes"], &[(STORAGE_CLASS_ANNOTATION, Name), ("spec", PERSISTENT_VOLUME_SPEC)]),
    ("", &["resourcequotas"], &[("spec scopeSelector matchExpressions [] values []", Name)]),
    ("", &["secrets"], &[("metadata annotations kubernetes.io/service-account.name", Name)]),
    ("", &["serviceaccounts"], &[("secrets []", Reference), ("imagePullSecrets [] name", Name)]),
    ("admissionregistration.k8s.io", WEBHOOKS, &[("webhooks [] clientConfig service name", Name)]),
    ("admissionregistration.k8s.io", POLICY_BINDINGS, &[("spec policyName", Name), ("spec paramRef name", Name)]),
    ("apiextensions.k8s.io", &["customresourcedefinitions"], CUSTOM_RESOURCE_DEFINITION),
    ("apiregistration.k8s.io", &["apiservices"], &[("spec service name", Name)]),
    ("apps", &["controllerrevisions"], &[("data spec template", POD_TEMPLATE)]),
    ("apps", &["daemonsets", "deployments", "replicasets"], &[("spec", WORKLOAD_SPEC)]),
    ("apps", &["statefulsets"], STATEFUL_SET),
    ("autoscaling", &["horizontalpodautoscalers"], AUTOSCALER),
    // The subresource, of whatever type.
    ("autoscaling", &["scale"], &[("status selector", SelectorText)]),
    ("batch", &["cronjobs"], &[("spec jobTemplate spec", WORKLOAD_SPEC), ("status active []", Reference)]),
    ("batch", &["jobs"], &[("spec", WORKLOAD_SPEC)]),
    ("certificates.k8s.io", &["podcertificaterequests"], &[("spec nodeName|podName|serviceAccountName", Name)]),
    ("coordination.k8s.io", &["leasecandidates"], &[("spec leaseName", Name)]),
    ("discovery.k8s.io", &["endpointslices"], ENDPOINT_SLICE),
    ("events.k8s.io", &["events"], &[("regarding|related", Reference)]),
    ("flowcontrol.apiserver.k8s.io", &["flowschemas"], FLOW_SCHEMA),
    ("networking.k8s.io", &["clustercidrs"], &[("spec nodeSelector", NODE_SELECTOR)]),
    ("networking.k8s.io", &["ingressclasses"], &[("spec parameters", Reference)]),
    ("networking.k8s.io", &["ingresses"], INGRESS),
    ("networking.k8s.io", &["ipaddresses"], &[("spec parentRef name", Name)]),
    ("networking.k8s.io", &["networkpolicies"], NETWORK_POLICY),
    ("policy/v1", &["poddisruptionbudgets"], &[("spec selector", Selector), DISRUPTED_PODS]),
    ("policy/v1beta1", &["poddisruptionbudgets"], &[("spec selector", NonEmptySelector), DISRUPTED_PODS]),
    ("policy", &["podsecuritypolicies"], POD_SECURITY_POLICY),
    ("rbac.authorization.k8s.io", &["clusterrolebindings", "rolebindings"], ROLE_BINDING),
    ("resource.k8s.io", &["deviceclasses"], &[("spec suitableNodes", NODE_SELECTOR)]),
    ("resource.k8s.io", &["devicetaintrules"], &[("spec deviceSelector deviceClassName", Name)]),
    ("resource.k8s.io", &["podschedulingcontexts", "podschedulings"], POD_SCHEDULING),
    ("resource.k8s.io", &["resourceclaimparameters", "resourceclassparameters"], &[("generatedFrom", Reference)]),
    ("resource.k8s.io", &["resourceclaims"], RESOURCE_CLAIM),
    ("resource.k8s.io", &["resourceclaimtemplates"], &[("spec spec", RESOURCE_CLAIM_SPEC)]),
    ("resource.k8s.io", &["resourceclasses"], &[("parametersRef", Reference), ("suitableNodes", NODE_SELECTOR)]),
    ("resource.k8s.io", &["resourceslices"], RESOURCE_SLICE),
    ("storage.k8s.io", &["csistoragecapacities"], &[("storageClassName", Name)]),
    ("storage.k8s.io", &["volumeattachments"], VOLUME_ATTACHMENT),
    ("gateway.networking.k8s.io", &["backendtlspolicies"], BACKEND_TLS_POLICY),
    ("gateway.networking.k8s.io", &["gatewayclasses"], &[("spec parametersRef", Reference)]),
    ("gateway.networking.k8s.io", &["gateways"], GATEWAY),
    ("gateway.networking.k8s.io", &["grpcroutes", "httproutes", "tcproutes", "tlsroutes", "udproutes"], ROUTE),
    ("gateway.networking.k8s.io", &["listenersets"], &[("spec parentRef", Reference), LISTENER_CERTIFICATES]),
    ("gateway.networking.k8s.io", &["referencegrants"], &[("spec to []", Reference)]),
];

// Pods and workloads.

const POD: Paths = &[
    ("spec", POD_SPEC),
    ("status nominatedNodeName", Name),
    ("status resourceClaimStatuses [] resourceClaimName", Name),
    ("status extendedResourceClaimStatus resourceClaimName", Name),
];

const POD_SPEC: Shape = Fields(&[
    ("nodeName|serviceAccountName|serviceAccount|priorityClassName|runtimeClassName", Name),
    ("containers|initContainers|ephemeralContainers []", CONTAINER),
    ("volumes []", VOLUME),
    ("imagePullSecrets [] name", Name),
    ("securityContext windowsOptions gmsaCredentialSpecName", Name),
    ("resourceClaims [] resourceClaimName|resourceClaimTemplateName", Name),
    ("resourceClaims [] source resourceClaimName|resourceClaimTemplateName", Name),
    ("affinity nodeAffinity", NODE_AFFINITY),
    ("affinity podAffinity|podAntiAffinity", POD_AFFINITY),
    // Some versions of the scheduler count no pods for `{}`.
    ("topologySpreadConstraints [] labelSelector", NonEmptySelector),
]);

const CONTAINER: Shape = Fields(&[
    ("env [] valueFrom configMapKeyRef|secretKeyRef name", Name),
    ("envFrom [] configMapRef|secretRef name", Name),
    ("securityContext windowsOptions gmsaCredentialSpecName", Name),
]);

const VOLUME: Shape = Fields(&[
    ("configMap name", Name),
    ("secret|azureFile secretName", Name),
    ("persistentVolumeClaim claimName", Name),
    ("projected sources [] configMap|secret|clusterTrustBundle name", Name),
    ("ephemeral volumeClaimTemplate spec", CLAIM_SPEC),
    ("csi nodePublishSecretRef name", Name),
    ("cephfs|cinder|flexVolume|iscsi|rbd|scaleIO|storageos secretRef name", Name),
    ("glusterfs endpoints", Name),
]);

const POD_AFFINITY: Shape = Fields(&[
    ("requiredDuringSchedulingIgnoredDuringExecution [] labelSelector", Selector),
    ("preferredDuringSchedulingIgnoredDuringExecution [] podAffinityTerm labelSelector", Selector),
]);

const NODE_AFFINITY: Shape = Fields(&[
    ("requiredDuringSchedulingIgnoredDuringExecution", NODE_SELECTOR),
    ("preferredDuringSchedulingIgnoredDuringExecution [] preference matchFields [] values []", Name),
]);

/// The only field that `matchFields` can name is `metadata.name`.
const NODE_SELECTOR: Shape = Fields(&[("nodeSelectorTerms [] matchFields [] values []", Name)]);

const POD_TEMPLATE: Shape = Fields(&[("", PodLabels), ("spec", POD_SPEC)]);

const WORKLOAD_SPEC: Shape = Fields(&[("selector", Selector), ("template", POD_TEMPLATE)]);

const STATEFUL_SET: Paths =
    &[("spec", WORKLOAD_SPEC), ("spec serviceName", Name), ("spec volumeClaimTemplates []", Fields(CLAIM))];

const AUTOSCALER: Paths =
    &[("spec scaleTargetRef", Reference), ("spec metrics []", METRIC), ("status currentMetrics []", METRIC)];

/// In v2beta1 the object is called `target`. In later versions that is a quantity, with no name.
const METRIC: Shape = Fields(&[("object describedObject|target", Reference)]);

const DISRUPTED_PODS: (&str, Shape) = ("status disruptedPods", NamesAsKeys);

const NODE: Paths =
    &[("spec configSource configMap name", Name), ("status config active|assigned|lastKnownGood configMap name", Name)];

// Storage.

const STORAGE_CLASS_ANNOTATION: &str = "metadata annotations volume.beta.kubernetes.io/storage-class";

const CLAIM: Paths = &[
    (STORAGE_CLASS_ANNOTATION, Name),
    ("metadata annotations volume.kubernetes.io/selected-node", Name),
    ("spec", CLAIM_SPEC),
    ("status currentVolumeAttributesClassName", Name),
    ("status modifyVolumeStatus targetVolumeAttributesClassName", Name),
];

const CLAIM_SPEC: Shape =
    Fields(&[("volumeName|storageClassName|volumeAttributesClassName", Name), ("dataSource|dataSourceRef", Reference)]);

const PERSISTENT_VOLUME_SPEC: Shape = Fields(&[
    ("claimRef", Reference),
    ("storageClassName|volumeAttributesClassName", Name),
    ("nodeAffinity required", NODE_SELECTOR),
    ("csi controllerExpandSecretRef|controllerPublishSecretRef name", Name),
    ("csi nodeExpandSecretRef|nodePublishSecretRef|nodeStageSecretRef name", Name),
    ("cephfs|cinder|flexVolume|iscsi|rbd|scaleIO|storageos secretRef name", Name),
    ("azureFile secretName", Name),
    ("glusterfs endpoints", Name),
]);

const VOLUME_ATTACHMENT: Paths = &[
    ("spec nodeName", Name),
    ("spec source persistentVolumeName", Name),
    ("spec source inlineVolumeSpec", PERSISTENT_VOLUME_SPEC),
];

// Networking.

const ENDPOINT: Shape = Fields(&[("nodeName", Name), ("targetRef", Reference)]);

const ENDPOINT_SLICE: Paths = &[
    ("metadata labels kubernetes.io/service-name", Name),
    ("endpoints []", ENDPOINT),
    ("endpoints [] hints forNodes [] name", Name),
];

const INGRESS: Paths = &[
    ("spec ingressClassName", Name),
    ("spec tls [] secretName", Name),
    ("spec defaultBackend", INGRESS_BACKEND),
    ("spec rules [] http paths [] backend", INGRESS_BACKEND),
];

const INGRESS_BACKEND: Shape = Fields(&[("service name", Name), ("resource", Reference)]);

const NETWORK_POLICY: Paths = &[
    ("spec podSelector", Selector),
    ("spec ingress [] from [] podSelector", Selector),
    ("spec egress [] to [] podSelector", Selector),
];

// Access and the API server's own settings.

const ROLE_BINDING: Paths = &[("roleRef name", Name), ("subjects []", Subject)];

const WEBHOOKS: &[&str] = &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

const POLICY_BINDINGS: &[&str] = &["mutatingadmissionpolicybindings", "validatingadmissionpolicybindings"];

const CUSTOM_RESOURCE_DEFINITION: Paths = &[("spec conversion webhook clientConfig service name", Name)];

const FLOW_SCHEMA: Paths = &[
    ("spec priorityLevelConfiguration name", Name),
    ("spec rules [] subjects [] serviceAccount name", NameOrWildcard),
];

const POD_SECURITY_POLICY: Paths = &[
    ("spec runtimeClass allowedRuntimeClassNames []", NameOrWildcard),
    ("spec runtimeClass defaultRuntimeClassName", Name),
];

// Dynamic resource allocation.

const RESOURCE_CLAIM: Paths = &[
    ("spec", RESOURCE_CLAIM_SPEC),
    ("status reservedFor [] name", Name),
    ("status allocation nodeSelector|availableOnNodes", NODE_SELECTOR),
    ("status allocation resourceHandles [] structuredData nodeName", Name),
];

const RESOURCE_CLAIM_SPEC: Shape = Fields(&[
    ("resourceClassName", Name),
    ("parametersRef", Reference),
    ("devices requests [] deviceClassName", Name),
    ("devices requests [] exactly deviceClassName", Name),
    ("devices requests [] firstAvailable [] deviceClassName", Name),
]);

const RESOURCE_SLICE: Paths =
    &[("nodeName", Name), ("spec", ON_NODES), ("spec devices []", ON_NODES), ("spec devices [] basic", ON_NODES)];

const ON_NODES: Shape = Fields(&[("nodeName", Name), ("nodeSelector", NODE_SELECTOR)]);

const POD_SCHEDULING: Paths = &[
    ("spec selectedNode", Name),
    ("spec potentialNodes []", Name),
    ("status resourceClaims [] unsuitableNodes []", Name),
];

// Gateway API.

const ROUTE: Paths = &[
    ("spec parentRefs []", Reference),
    ("spec rules [] filters []", ROUTE_FILTER),
    ("spec rules [] backendRefs [] name", Name),
    ("spec rules [] backendRefs [] namespace", Namespace),
    ("spec rules [] backendRefs [] filters []", ROUTE_FILTER),
    ("status parents [] parentRef", Reference),
];

const ROUTE_FILTER: Shape =
    Fields(&[("extensionRef", Reference), ("requestMirror|externalAuth backendRef", Reference)]);

const GATEWAY: Paths = &[
    ("spec gatewayClassName", Name),
    ("spec infrastructure parametersRef", Reference),
    LISTENER_CERTIFICATES,
    ("spec tls backend clientCertificateRef", Reference),
    ("spec tls frontend default validation caCertificateRefs []", Reference),
    ("spec tls frontend perPort [] tls validation caCertificateRefs []", Reference),
];

const LISTENER_CERTIFICATES: (&str, Shape) = ("spec listeners [] tls certificateRefs []", Reference);

const BACKEND_TLS_POLICY: Paths = &[
    ("spec targetRefs []", Reference),
    ("spec validation caCertificateRefs []", Reference),
    ("status ancestors [] ancestorRef", Reference),
];

/// Each whole path as its steps, with no `|` and no `Fields` left.
pub fn expand(paths: Paths) -> Vec<(Vec<&'static str>, Shape)> {
    let mut expanded = Vec::new();
    for &(path, shape) in paths {
        let mut tails = if let Fields(inner) = shape { expand(inner) } else { vec![(Vec::new(), shape)] };
        for step in path.split_whitespace().rev() {
            let after = |key| tails.iter().map(move |(tail, shape)| ([&[key], &tail[..]].concat(), *shape));
            tails = step.split('|').flat_map(after).collect();
        }
        expanded.extend(tails);
    }
    expanded
}
