//! What the table of references leaves out, or has beyond the members' schemas, and why.

/// Fields that look like a reference or a selector and are left as they are: a reason, and the fields as `SCHEMA.KEY`.
pub const UNCHANGED: &[(&str, &str)] = &[
    (
        "The object's own name is qualified by the request's options. A template's names no object yet.",
        "ObjectMeta.name ObjectMeta.generateName",
    ),
    ("An object's own owners are in the table. Those in a template's metadata own nothing.", "OwnerReference.name"),
    (
        "It names a part of the same object, such as a container, a port or a volume.",
        "Container.name EphemeralContainer.name ContainerStatus.name *.containerName *.targetContainerName
         ContainerPort.name EndpointPort.name ServicePort.name ServiceBackendPort.name EnvVar.name HTTPHeader.name
         Volume.name VolumeDevice.name VolumeMount.name VolumeMountStatus.name FileKeySelector.volumeName
         PodResourceClaim.name PodResourceClaimStatus.name ResourceClaim.name ResourceClaimSchedulingStatus.name
         ResourceStatus.name PodSchedulingGate.name MatchCondition.name Variable.name MutatingWebhook.name
         ValidatingWebhook.name Device.name DeviceRequest.name DeviceSubRequest.name CounterSet.name ResourcePool.name
         ContainerExtendedResourceRequest.requestName",
    ),
    (
        "It points at a field of the same object, or at a key in one of its files.",
        "*.fieldRef *.resourceFieldRef EnvVarSource.fileKeyRef CustomResourceSubresourceScale.labelSelectorPath",
    ),
    (
        "It describes a type.",
        "CustomResourceColumnDefinition.name CustomResourceDefinitionNames.shortNames
         CustomResourceDefinitionVersion.name",
    ),
    (
        "Users, groups and signers are not objects.",
        "CertificateSigningRequestSpec.username GroupSubject.name UserSubject.name *.signerName *.runAsUserName
         SELinuxOptions.role",
    ),
    (
        "One list may cover several types, and users or signers, and it also applies to names that do not exist.",
        "*.resourceNames",
    ),
    (
        "It is the name by which a driver, a scheduler or a runtime knows itself, whether or not an object describes it.",
        "*.driverName AllowedCSIDriver.name CSINodeDriver.name PodSpec.schedulerName NodeRuntimeHandler.name",
    ),
    (
        "It names something in a storage system or a registry.",
        "AttachedVolume.name *.diskName *.shareName *.datasetName *.pdName *.initiatorName *.storagePolicyName
         ScaleIOPersistentVolumeSource.volumeName ScaleIOVolumeSource.volumeName StorageOSVolumeSource.volumeName
         StorageOSPersistentVolumeSource.volumeName ContainerImage.names ImageVolumeSource.reference",
    ),
    (
        "It names something in the network or the operating system, or a cluster.",
        "*.hostname HostAlias.hostnames ServiceSpec.externalName GRPCAction.service ForZone.name *.interfaceName
         PodDNSConfigOption.name PodOS.name Sysctl.name ObjectMeta.clusterName",
    ),
    (
        "It names a metric, a resource such as cpu, or a quota's scope.",
        "*.metricName MetricIdentifier.name *.resourceName *.extendedResourceName ResourceMetricSource.name
         ResourceMetricStatus.name ContainerResourceMetricSource.name ContainerResourceMetricStatus.name
         ScopedResourceSelectorRequirement.scopeName",
    ),
    ("It selects namespaces, which are shown once for the whole fleet.", "*.namespaceSelector"),
    (
        "It selects objects other than pods, or of any type. No client lists by it.",
        "*.objectSelector ParamRef.selector AggregationRule.clusterRoleSelectors PersistentVolumeClaimSpec.selector
         ClusterTrustBundleProjection.labelSelector PodSpec.nodeSelector Scheduling.nodeSelector
         CSIStorageCapacity.nodeTopology",
    ),
    (
        "It selects devices or a metric's series.",
        "*.selectors DeviceSelector.cel *.metricSelector MetricIdentifier.selector ObjectMetricSource.selector
         ObjectMetricStatus.selector PodsMetricSource.selector PodsMetricStatus.selector",
    ),
];

/// Entries of the table that no member's schema confirms: a reason, and parts of `GROUP RESOURCE PATH`.
pub const NOT_IN_SCHEMAS: &[(&str, &[&str])] = &[
    ("Gateway API is a set of CRDs, which the lab does not have.", &["gateway.networking.k8s.io "]),
    ("A revision's data has no schema.", &["controllerrevisions data "]),
    (
        "It is alpha, and only in releases between the lab's 1.24, 1.29 and 1.34.",
        &[
            " clustercidrs ",
            " podschedulings ",
            " resourceclaimparameters ",
            " resourceclassparameters ",
            "deviceclasses spec suitableNodes ",
            " structuredData nodeName",
            "resourceslices nodeName",
        ],
    ),
];
