# The rules for kinds of other projects. What no rule here decides is left to the conventions.
healthRules:
  # Gateway API
  - kinds: [Gateway.gateway.networking.k8s.io, GatewayClass.gateway.networking.k8s.io]
    rules:
      - when: status.conditions[?(@.reason=="Pending" && @.status!="True")]
        health: Progressing
      - when: status.conditions[?(@.type=="Accepted" && @.status=="False")]
        health: Degraded
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  - kinds:
      - HTTPRoute.gateway.networking.k8s.io
      - GRPCRoute.gateway.networking.k8s.io
      - TLSRoute.gateway.networking.k8s.io
      - TCPRoute.gateway.networking.k8s.io
      - UDPRoute.gateway.networking.k8s.io
    rules:
      - when: status.parents[*].conditions[?(@.type=="ResolvedRefs" && @.status=="False")]
        health: Degraded
      - when: '!status.parents[*].conditions'
        health: Progressing
        message: no Gateway has reported on it

  - kinds: [BackendTLSPolicy.gateway.networking.k8s.io]
    rules:
      - when: '!status.ancestors[*].conditions'
        health: Progressing
        message: its controller has not reported yet

  # Argo CD
  - kinds: [Application.argoproj.io]
    rules:
      - when: status.health.status=Degraded
        health: Degraded
        reason: status.health.message
      - when: status.conditions[?(@.type=~"Error$")]
        health: Degraded
      - when: status.operationState.phase=~^(Failed|Error)$,status.sync.status!=Synced
        health: Degraded
        reason: status.operationState.message
      - when: status.operationState.phase=Running
        health: Progressing
        reason: status.operationState.message
      - when: status.health.status=Missing
        health: Degraded
        message: some of its resources do not exist
      - when: status.health.status=Suspended
        health: Suspended
        reason: status.health.message
      - when: status.health.status=Progressing
        health: Progressing
        reason: status.health.message
      - when: status.health.status=Healthy
        health: Healthy
      - when: status.health.status
        health: Unknown
        reason: status.health.message
      - when: '!status.health.status'
        health: Progressing
        message: its controller has not reported yet

  - kinds: [ApplicationSet.argoproj.io]
    rules:
      - when: status.conditions[?(@.type=="ErrorOccurred" && @.status=="True")]
        health: Degraded
      - when: status.conditions[?(@.type=="ResourcesUpToDate" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="RolloutProgressing" && @.status=="True")]
        health: Progressing
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # Argo Rollouts and Workflows
  - kinds: [Rollout.argoproj.io]
    rules:
      - when: status.phase=Degraded
        health: Degraded
        reason: status.message
      - when: status.phase=Paused
        health: Suspended
        reason: status.message
      - when: status.pauseConditions
        health: Suspended
      - when: status.phase=Progressing
        health: Progressing
        reason: status.message
      - when: status.phase=Healthy
        health: Healthy
      - when: '!status'
        health: Progressing
        message: its controller has not reported yet

  - kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io, Workflow.argoproj.io]
    rules:
      - when: status.phase=~^(Failed|Error)$
        health: Degraded
        reason: status.message
      - when: status.phase=~^Succe(ssful|eded)$
        health: Healthy
      - when: status.phase=Inconclusive
        health: Unknown
        reason: status.message
      - when: status.phase
        health: Progressing
      - when: '!status.phase'
        health: Progressing
        message: its controller has not reported yet

  - kinds: [CronWorkflow.argoproj.io]
    rules:
      - when: spec.suspend=true
        health: Suspended
      - when: status.conditions[?(@.type=~"Error$" && @.status=="True")]
        health: Degraded
      - health: Healthy
        message: it reports no error

  # Flux. An OCI repository of charts is only an address, which no controller reconciles.
  - kinds: [HelmRepository.source.toolkit.fluxcd.io]
    rules:
      - when: spec.type=oci,!status.conditions
        health: Healthy
        message: it exists, and reports no fault

  - kinds:
      - "*.source.toolkit.fluxcd.io"
      - "*.kustomize.toolkit.fluxcd.io"
      - "*.helm.toolkit.fluxcd.io"
      - "*.image.toolkit.fluxcd.io"
      - Receiver.notification.toolkit.fluxcd.io
    rules:
      - when: spec.suspend=true
        health: Suspended
      - when: status.conditions[?(@.type=="Stalled" && @.status=="True")]
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && (@.reason=="DependencyNotReady" || @.reason=="Progressing"))]
        health: Progressing
      - when: status.conditions[?(@.type=="Ready" && @.status=="False")]
        health: Degraded
      # While a failure is retried, Ready is Unknown.
      - when: status.conditions[?(@.type=="Reconciling" && @.reason=="ProgressingWithRetry")]
        health: Degraded
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # cert-manager
  - kinds: [Certificate.cert-manager.io]
    rules:
      - when: status.conditions[?(@.type=="Ready" && @.reason=="Expired")]
        health: Degraded
      - when: status.conditions[?(@.type=="Issuing" && @.status=="True")]
        health: Progressing
      - when: status.conditions[?(@.type=="Issuing" && @.reason=="Failed")]
        health: Degraded

  - kinds: [Certificate.cert-manager.io, Issuer.cert-manager.io, ClusterIssuer.cert-manager.io]
    rules:
      - when: status.conditions[?(@.type=="Ready" && @.status=="False")]
        health: Degraded
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # Cluster API
  - kinds:
      - Cluster.cluster.x-k8s.io
      - Machine.cluster.x-k8s.io
      - MachineSet.cluster.x-k8s.io
      - MachineDeployment.cluster.x-k8s.io
      - MachinePool.cluster.x-k8s.io
      - KubeadmControlPlane.controlplane.cluster.x-k8s.io
    rules:
      - when: spec.paused=true
        health: Suspended
      - when: status.conditions[?(@.type=="Paused" && @.status=="True")]
        health: Suspended
      - when: status.failureReason
        health: Degraded
        reason: status.failureMessage
      - when: status.phase=Failed
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && (@.severity=="Error" || @.severity=="Warning"))]
        health: Degraded
      - when: status.phase=~^(Pending|Provisioning|ScalingUp|ScalingDown|Deleting)$
        health: Progressing
      # A Machine is Running once it has a node.
      - when: status.phase=Provisioned,kind=Machine
        health: Progressing
      - when: '!status'
        health: Progressing
        message: its controller has not reported yet

  - kinds: [MachineHealthCheck.cluster.x-k8s.io]
    rules:
      - when: status.conditions[?(@.type=="RemediationAllowed" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="RemediationAllowed" && @.status=="True")]
        health: Healthy
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # KEDA. Active is false whenever there is no work.
  - kinds: [ScaledObject.keda.sh, ScaledJob.keda.sh]
    rules:
      - when: status.conditions[?(@.type=="Paused" && @.status=="True")]
        health: Suspended
      - when: status.conditions[?(@.type=="Ready" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="Fallback" && @.status=="True")]
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && @.status=="True")]
        health: Healthy
      - when: '!status.conditions[?(@.type=="Ready")]'
        health: Progressing
        message: its controller has not reported yet

  # Karpenter
  - kinds: [NodePool.karpenter.sh, NodeClaim.karpenter.sh, EC2NodeClass.karpenter.k8s.aws]
    rules:
      - when: status.conditions[?(@.type=="Ready" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && @.status=="True")]
        health: Healthy
      - when: status.conditions[?(@.reason=~"Failed|Error|Insufficient")]
        health: Degraded
      - health: Progressing
        reason: status.conditions[?(@.status!="True")]
        message: it is not ready yet

  # Knative. Ready sums up the other conditions that matter.
  - kinds:
      - Service.serving.knative.dev
      - Route.serving.knative.dev
      - Configuration.serving.knative.dev
      - Revision.serving.knative.dev
      - DomainMapping.serving.knative.dev
      - Broker.eventing.knative.dev
      - Trigger.eventing.knative.dev
    rules:
      - when: status.conditions[?(@.type=="Ready" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && @.status=="True")]
        health: Healthy
      - when: status.conditions[?(@.type=="Ready" && @.status=="Unknown")]
        health: Progressing
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # External Secrets
  - kinds:
      - ExternalSecret.external-secrets.io
      - ClusterExternalSecret.external-secrets.io
      - PushSecret.external-secrets.io
      - ClusterPushSecret.external-secrets.io
      - SecretStore.external-secrets.io
      - ClusterSecretStore.external-secrets.io
    rules:
      - when: status.failedNamespaces
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="Ready" && @.status=="True")]
        health: Healthy
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # CloudNativePG
  - kinds: [Cluster.postgresql.cnpg.io]
    rules:
      - when: metadata.annotations['cnpg.io/hibernation']=on
        health: Suspended
        message: it hibernates
      - when: metadata.annotations['cnpg.io/reconciliationLoop']=disabled
        health: Suspended
        message: its reconciliation is disabled
      - when: status.phase=~^Failing over|^Unable|unrecoverable|cannot|invalid
        health: Degraded
        reason: status.phaseReason
      - when: status.phase=Waiting for user action
        health: Suspended
        reason: status.phaseReason
      - when: status.conditions[?(@.type=="ContinuousArchiving" && @.status=="False")]
        health: Degraded
      - when: status.phase=Cluster in healthy state
        health: Healthy
        reason: status.phase
      - when: status.phase
        health: Progressing
        reason: status.phase
      - when: '!status.phase'
        health: Progressing
        message: its controller has not reported yet

  # The Prometheus Operator
  - kinds:
      - Prometheus.monitoring.coreos.com
      - PrometheusAgent.monitoring.coreos.com
      - Alertmanager.monitoring.coreos.com
      - ThanosRuler.monitoring.coreos.com
    rules:
      - when: spec.paused=true
        health: Suspended
      - when: status.conditions[?(@.type=="Reconciled" && @.status=="False")]
        health: Degraded
      - when: status.conditions[?(@.type=="Available" && @.status=="False")]
        health: Degraded
      # Some pods are ready, as during a rollout.
      - when: status.conditions[?(@.type=="Available" && @.status=="Degraded")]
        health: Progressing
      - when: '!status.conditions'
        health: Progressing
        message: its controller has not reported yet

  # Volume snapshots
  - kinds: [VolumeSnapshot.snapshot.storage.k8s.io, VolumeSnapshotContent.snapshot.storage.k8s.io]
    rules:
      - when: status.error
        health: Degraded
      - when: status.readyToUse=true
        health: Healthy
      - health: Progressing
        message: it is not ready to use yet

  # These have a status, in which a good object usually has no condition.
  - kinds:
      - ResourceQuota
      - NetworkPolicy.networking.k8s.io
      - "*.flowcontrol.apiserver.k8s.io"
      - "*.admissionregistration.k8s.io"
      - "*.resource.k8s.io"
      - "*.networking.istio.io"
      - "*.security.istio.io"
      - ServiceMonitor.monitoring.coreos.com
      - PodMonitor.monitoring.coreos.com
      - Probe.monitoring.coreos.com
      - PrometheusRule.monitoring.coreos.com
      - ScrapeConfig.monitoring.coreos.com
      - AlertmanagerConfig.monitoring.coreos.com
    rules:
      - when: '!status..conditions[?(@.status=="True" || @.type=="Accepted")]'
        health: Healthy
        message: it exists, and reports no fault
