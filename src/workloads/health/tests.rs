use super::*;

const NOW: &str = "2026-06-01T12:00:00Z";

/// Each case is a line of YAML, then ` => `, then ready/desired if there is any, the health and its reason.
#[track_caller]
fn check(kind: &str, cases: &str) {
    for case in cases.trim().lines() {
        let (yaml, wanted) = case.trim().split_once(" => ").unwrap();
        let object: Value = serde_saphyr::from_str(&format!("{{{yaml}}}")).unwrap();
        let assessment = || Assessment {
            group_kind: GroupKind::parse(kind),
            has_status: false,
            now: NOW.parse().unwrap(),
            by_rule: None,
        };
        let status = assessment().of(&object);
        assert_eq!(assessment().of_json(object.to_string().as_bytes()).health, status.health, "{yaml}");
        let counts = status.readiness.map(|counts| format!("{}/{} ", counts.ready, counts.desired)).unwrap_or_default();
        assert_eq!(format!("{counts}{:?}, {}", status.health, status.reason), wanted, "{yaml}");
    }
}

#[test]
fn deployment() {
    check("Deployment.apps", "
        spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2} => 2/2 Healthy, all pods are available
        spec: {replicas: 0} => 0/0 Healthy, scaled to zero
        metadata: {generation: 2}, status: {observedGeneration: 1, readyReplicas: 1} => 1/1 Progressing, its controller has not seen the latest change
        spec: {replicas: 3}, status: {replicas: 4, updatedReplicas: 1, readyReplicas: 3} => 3/3 Progressing, 1 of 3 pods are updated
        status: {replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1} => 1/1 Progressing, old pods still running: 1
        status: {replicas: 1, updatedReplicas: 1} => 0/1 Progressing, 0 of 1 pods are available
        status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded, message: late}]} => 0/1 Degraded, ProgressDeadlineExceeded: late
        status: {conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate}]} => 0/1 Degraded, FailedCreate
        spec: {replicas: 3}, status: {updatedReplicas: 3, readyReplicas: 1, conditions: [{type: Progressing, reason: NewReplicaSetAvailable}, {type: Available, status: 'False'}]} => 1/3 Degraded, too few pods are available
        spec: {paused: true} => 0/1 Suspended, the rollout is paused
        metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, spec: {replicas: 0} => 0/0 Progressing, being deleted");
}

#[test]
fn stateful_set() {
    check("StatefulSet.apps", "
        spec: {replicas: 3}, status: {updatedReplicas: 3, readyReplicas: 3} => 3/3 Healthy, all pods are available
        spec: {replicas: 3}, status: {updatedReplicas: 3, readyReplicas: 2} => 2/3 Progressing, 2 of 3 pods are available
        spec: {replicas: 3}, status: {updatedReplicas: 1, readyReplicas: 3} => 3/3 Progressing, 1 of 3 pods are updated
        spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {updatedReplicas: 1, readyReplicas: 3} => 3/3 Healthy, all pods are available
        spec: {updateStrategy: {type: OnDelete}}, status: {readyReplicas: 1} => 1/1 Healthy, all pods are available");
}

#[test]
fn daemon_set() {
    check("DaemonSet.apps", "
        status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberReady: 2, numberAvailable: 2} => 2/2 Healthy, all pods are available
        status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberReady: 1, numberAvailable: 1} => 1/2 Progressing, 1 of 2 pods are available
        status: {desiredNumberScheduled: 2, numberReady: 2, numberAvailable: 2} => 2/2 Progressing, 0 of 2 pods are updated
        metadata: {generation: 1}, status: {desiredNumberScheduled: 0} => 0/0 Progressing, its controller has not seen the latest change
        status: {desiredNumberScheduled: 0} => 0/0 Healthy, no node matches it");
}

#[test]
fn replica_set() {
    check("ReplicaSet.apps", "
        spec: {replicas: 2}, status: {readyReplicas: 1, availableReplicas: 1} => 1/2 Progressing, 1 of 2 pods are available
        status: {conditions: [{type: ReplicaFailure, status: 'True', message: over quota}]} => 0/1 Degraded, over quota");
}

#[test]
fn a_deployment_with_no_pod_is_degraded_unless_its_deadline_is_running() {
    check("Deployment.apps", "
        status: {replicas: 1, updatedReplicas: 1, conditions: [{type: Progressing, reason: NewReplicaSetAvailable}, {type: Available, status: 'True'}]} => 0/1 Degraded, no pod is available
        status: {conditions: [{type: Progressing, reason: NewReplicaSetAvailable}]} => 0/1 Degraded, no pod is available
        status: {replicas: 2, updatedReplicas: 1, conditions: [{type: Progressing, reason: ReplicaSetUpdated}]} => 0/1 Degraded, no pod is available
        spec: {paused: true}, status: {replicas: 1, updatedReplicas: 1} => 0/1 Degraded, no pod is available
        status: {replicas: 1, updatedReplicas: 1, conditions: [{type: Available, status: 'False'}]} => 0/1 Degraded, no pod is available
        status: {replicas: 1, updatedReplicas: 1, conditions: [{type: Progressing, reason: ReplicaSetUpdated}, {type: Available, status: 'False'}]} => 0/1 Progressing, 0 of 1 pods are available
        spec: {replicas: 0}, status: {conditions: [{type: Progressing, reason: NewReplicaSetAvailable}]} => 0/0 Healthy, scaled to zero");
}

#[test]
fn other_workloads_with_no_pod_are_degraded_unless_their_first_are_still_to_come() {
    check("StatefulSet.apps", "
        spec: {replicas: 3}, status: {replicas: 3, updatedReplicas: 3} => 0/3 Degraded, no pod is available
        spec: {updateStrategy: {type: OnDelete}}, status: {replicas: 1} => 0/1 Degraded, no pod is available
        metadata: {generation: 2}, spec: {replicas: 3}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1} => 0/3 Degraded, no pod is available
        metadata: {generation: 1}, spec: {replicas: 3}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1} => 0/3 Progressing, 1 of 3 pods are updated
        metadata: {generation: 2}, status: {observedGeneration: 1} => 0/1 Progressing, its controller has not seen the latest change
        metadata: {generation: 2}, spec: {replicas: 0}, status: {observedGeneration: 2} => 0/0 Healthy, scaled to zero");
    check("DaemonSet.apps", "
        status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2} => 0/2 Degraded, no pod is available
        status: {desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1} => 0/2 Degraded, no pod is available
        status: {desiredNumberScheduled: 2, currentNumberScheduled: 1, updatedNumberScheduled: 1} => 0/2 Progressing, 1 of 2 pods are updated
        status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberReady: 2} => 2/2 Progressing, 0 of 2 pods are available");
}

#[test]
fn a_job_with_no_completions_counts_its_parallel_pods() {
    check("Job.batch", "
        spec: {parallelism: 3}, status: {succeeded: 2, active: 1} => 2/3 Progressing, active pods: 1
        spec: {parallelism: 1}, status: {succeeded: 2, active: 1} => 2/2 Progressing, active pods: 1
        spec: {parallelism: 3}, status: {succeeded: 2, conditions: [{type: Complete, status: 'True'}]} => 2/2 Healthy, complete
        spec: {parallelism: 0} => 0/1 Progressing, active pods: 0");
}

#[test]
fn a_pods_reason_has_its_last_termination_and_restarts() {
    check("Pod", "
        status: {phase: Running, containerStatuses: [{name: a, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, finishedAt: '2026-01-01T00:00:00Z'}}}, {name: b, ready: true, restartCount: 1, lastState: {terminated: {exitCode: 1, finishedAt: '2026-01-02T00:00:00Z'}}}]} => 0/0 Degraded, CrashLoopBackOff; a last exited with 137 (OOMKilled); 5 restarts
        status: {phase: Running, conditions: [{type: Ready, status: 'True'}], containerStatuses: [{name: a, ready: true, restartCount: 1, lastState: {terminated: {exitCode: 2}}}]} => 0/0 Healthy, running; a last exited with 2; 1 restart
        status: {phase: Pending, initContainerStatuses: [{name: i, restartCount: 2, lastState: {}}]} => 0/0 Progressing, pending; 2 restarts");
}

#[test]
fn job() {
    check("Job.batch", "
        status: {succeeded: 1, conditions: [{type: Complete, status: 'True'}]} => 1/1 Healthy, complete
        spec: {completions: 5}, status: {succeeded: 2, active: 3} => 2/5 Progressing, active pods: 3
        status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]} => 0/1 Degraded, BackoffLimitExceeded
        spec: {suspend: true} => 0/1 Suspended, the job is suspended");
}

#[test]
fn cron_job() {
    check("CronJob.batch", "
        spec: {} => Healthy, it has not been due yet
        status: {lastScheduleTime: '2026-01-02T00:00:00Z', lastSuccessfulTime: '2026-01-02T00:00:09Z'} => Healthy, the last run succeeded
        status: {lastScheduleTime: '2026-01-02T00:00:00Z', lastSuccessfulTime: '2026-01-01T00:00:09Z'} => Degraded, the run of 2026-01-02T00:00:00Z did not succeed
        status: {lastScheduleTime: '2026-01-02T00:00:00Z'} => Degraded, the run of 2026-01-02T00:00:00Z did not succeed
        status: {lastScheduleTime: '2026-01-02T00:00:00Z', active: [{name: a}]} => Healthy, a run is under way
        spec: {suspend: true} => Suspended, the schedule is suspended");
}

#[test]
fn pod() {
    check("Pod", "
        spec: {containers: [{name: a}]}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}], containerStatuses: [{name: a, ready: true}]} => 1/1 Healthy, running
        spec: {containers: [{name: a}], initContainers: [{name: s, restartPolicy: Always}, {name: i}]}, status: {phase: Running, initContainerStatuses: [{name: s, ready: true}, {name: i, ready: true}]} => 1/2 Progressing, running, but not ready
        status: {phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]} => 0/0 Degraded, CrashLoopBackOff
        status: {phase: Pending, initContainerStatuses: [{state: {waiting: {reason: ErrImagePull, message: no such tag}}}]} => 0/0 Degraded, ErrImagePull: no such tag
        status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]} => 0/0 Progressing, pending
        status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]} => 0/0 Degraded, Unschedulable
        status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]} => 0/0 Suspended, SchedulingGated
        status: {phase: Failed, containerStatuses: [{name: a, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]} => 0/0 Degraded, OOMKilled: a exited with 137
        status: {phase: Failed, reason: Evicted} => 0/0 Degraded, Evicted
        status: {phase: Succeeded} => 0/0 Healthy, completed
        status: {phase: Unknown} => 0/0 Unknown, its node does not report");
}

#[test]
fn service() {
    check(
        "Service",
        "
        spec: {type: ClusterIP, clusterIP: 192.0.2.1} => Healthy, at 192.0.2.1
        spec: {clusterIP: None} => Healthy, headless
        spec: {type: ExternalName, externalName: db.example} => Healthy, an alias of db.example
        spec: {type: LoadBalancer, clusterIP: 192.0.2.1} => Progressing, waiting for a load balancer
        spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}} => Healthy, at 192.0.2.9",
    );
}

#[test]
fn ingress() {
    check(
        "Ingress.networking.k8s.io",
        "
        status: {loadBalancer: {}} => Progressing, waiting for a load balancer
        status: {loadBalancer: {ingress: [{hostname: lb.example}]}} => Healthy, at lb.example",
    );
}

#[test]
fn persistent_volume() {
    check("PersistentVolume", "
        spec: {claimRef: {namespace: shop, name: data}}, status: {phase: Bound} => Healthy, bound to shop/data
        spec: {claimRef: {namespace: shop, name: data}}, status: {phase: Released} => Suspended, released by shop/data, and not reclaimed
        status: {phase: Available} => Healthy, free to be claimed
        status: {phase: Pending} => Progressing, pending
        status: {phase: Failed, message: in use} => Degraded, in use");
}

#[test]
fn persistent_volume_claim() {
    check(
        "PersistentVolumeClaim",
        "
        spec: {volumeName: disk}, status: {phase: Bound} => Healthy, bound to disk
        status: {phase: Pending} => Progressing, waiting for a volume
        status: {phase: Lost} => Degraded, its volume is gone",
    );
}

#[test]
fn any_other_type_by_its_conditions_even_if_it_shares_a_kind() {
    check("Service.serving.example", "
        data: {} => Healthy, it exists, and reports no fault
        status: {conditions: [{type: Ready, status: 'True'}, {type: MemoryPressure, status: 'False'}]} => Healthy, Ready is True
        status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', reason: Denied}]} => Degraded, Denied
        status: {conditions: [{type: Available, status: 'True'}, {type: Degraded, status: 'True'}]} => Degraded, Degraded is True
        status: {conditions: [{type: Ready, status: 'False'}, {type: Reconciling, status: 'True'}]} => Progressing, Reconciling is True
        status: {conditions: [{type: Ready, status: Unknown}]} => Unknown, Ready is Unknown
        metadata: {generation: 3}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]} => Progressing, its controller has not seen the latest change");
}

#[test]
fn a_malformed_object_is_unknown_and_the_field_is_named() {
    check(
        "Deployment.apps",
        "
        spec: {replicas: three} => Unknown, malformed: spec.replicas is not a count
        status: {readyReplicas: -1} => Unknown, malformed: status.readyReplicas is not a count
        status: 7 => Unknown, malformed: status is not an object",
    );
    check(
        "Widget.example",
        "
        status: {conditions: fine} => Unknown, malformed: status.conditions is not a list
        status: {conditions: [{type: Ready, status: 1}]} => Unknown, malformed: status is not a string",
    );
}

#[test]
fn a_node_under_pressure_or_out_of_touch_is_degraded() {
    check("Node", "
        status: {conditions: [{type: Ready, status: 'True'}, {type: DiskPressure, status: 'False'}]} => Healthy, Ready is True
        status: {conditions: [{type: Ready, status: 'True'}, {type: DiskPressure, status: 'True', reason: KubeletHasDiskPressure}]} => Degraded, KubeletHasDiskPressure
        status: {conditions: [{type: Ready, status: 'True'}, {type: MemoryPressure, status: 'True'}]} => Degraded, MemoryPressure is True
        status: {conditions: [{type: Ready, status: 'True'}, {type: NetworkUnavailable, status: 'True'}]} => Degraded, NetworkUnavailable is True
        status: {conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown}]} => Degraded, NodeStatusUnknown
        spec: {unschedulable: true}, status: {conditions: [{type: Ready, status: 'True'}]} => Suspended, it is cordoned
        status: {} => Unknown, its kubelet has reported nothing");
}

#[test]
fn an_autoscaler_that_cannot_scale_is_degraded_and_one_that_is_turned_off_is_not() {
    check(
        "HorizontalPodAutoscaler.autoscaling",
        r#"
        status: {conditions: [{type: AbleToScale, status: 'False', reason: FailedGetScale}]} => Degraded, FailedGetScale
        status: {conditions: [{type: AbleToScale, status: 'True'}, {type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}]} => Degraded, FailedGetResourceMetric
        status: {conditions: [{type: AbleToScale, status: 'True'}, {type: ScalingActive, status: 'False', reason: ScalingDisabled}]} => Healthy, ScalingDisabled
        status: {conditions: [{type: ScalingActive, status: 'True'}, {type: ScalingLimited, status: 'True'}]} => Healthy, ScalingActive is True
        metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"False"}]'}} => Degraded, AbleToScale is False
        status: {} => Progressing, its controller has not reported yet"#,
    );
}

#[test]
fn disruption_budget() {
    check("PodDisruptionBudget.policy", "
        status: {currentHealthy: 2, desiredHealthy: 2} => 2/2 Healthy, disruptions allowed: 0
        status: {currentHealthy: 1, desiredHealthy: 2} => 1/2 Degraded, healthy pods: 1, and 2 must be
        status: {conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed}]} => 0/0 Degraded, SyncFailed
        metadata: {generation: 1}, status: {} => 0/0 Progressing, its controller has not seen the latest change");
}

#[test]
fn what_serves_an_api_and_namespaces() {
    check("APIService.apiregistration.k8s.io", "
        status: {conditions: [{type: Available, status: 'True', reason: Passed}]} => Healthy, Passed
        status: {conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]} => Degraded, MissingEndpoints");
    check("CustomResourceDefinition.apiextensions.k8s.io", "
        status: {conditions: [{type: NamesAccepted, status: 'True'}, {type: Established, status: 'True'}]} => Healthy, established
        status: {conditions: [{type: NamesAccepted, status: 'False', reason: PluralConflict}]} => Degraded, PluralConflict
        status: {conditions: [{type: Established, status: 'False', reason: Installing}]} => Progressing, it is not served yet");
    check("Namespace", "
        status: {phase: Active} => Healthy, active
        metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, status: {phase: Terminating} => Progressing, being deleted
        metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, status: {conditions: [{type: NamespaceDeletionDiscoveryFailure, status: 'True', reason: DiscoveryFailed}]} => Degraded, DiscoveryFailed");
}

#[test]
fn a_pod_that_its_liveness_probe_keeps_killing_is_degraded_until_it_has_run_for_long() {
    let case = |ready: &str, restarts: u32, started: &str, wanted: &str| {
        let last =
            "{terminated: {exitCode: 137, startedAt: '2026-06-01T11:00:00Z', finishedAt: '2026-06-01T11:01:00Z'}}";
        let container = format!(
            "{{name: a, ready: {ready}, restartCount: {restarts}, state: {{running: {{startedAt: '2026-06-01T{started}Z'}}}}, lastState: {last}}}"
        );
        let status =
            format!("phase: Running, conditions: [{{type: Ready, status: 'True'}}], containerStatuses: [{container}]");
        check("Pod", &format!("status: {{{status}}} => 0/0 {wanted}; a last exited with 137; {restarts} restarts"));
    };

    case("false", 5, "11:59:50", "Degraded, a keeps restarting");
    case("true", 5, "11:59:10", "Degraded, a keeps restarting");
    case("true", 5, "11:50:00", "Healthy, running");
    case("true", 2, "11:59:50", "Healthy, running");
}

#[test]
fn a_new_stateful_set_has_ten_minutes_for_its_first_pods() {
    check("StatefulSet.apps", "
        metadata: {generation: 1, creationTimestamp: '2026-06-01T11:59:00Z'}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1} => 0/1 Progressing, its first pods are starting
        metadata: {generation: 1, creationTimestamp: '2026-06-01T11:49:00Z'}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1} => 0/1 Degraded, no pod is available
        metadata: {generation: 2, creationTimestamp: '2026-06-01T11:59:00Z'}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1} => 0/1 Degraded, no pod is available");
}

#[test]
fn any_other_type_by_the_other_conventions() {
    check("Widget.example", "
        status: {phase: ProvisioningFailed, message: no disk} => Degraded, ProvisioningFailed: no disk
        status: {state: running} => Healthy, state is running
        status: {phase: Upgrading} => Progressing, phase is Upgrading
        status: {health: {status: red}} => Degraded, status is red
        status: {conditions: [{type: Ready, status: false, reason: Gone}]} => Degraded, Gone
        status: {ready: false} => Degraded, ready is false
        status: {zones: [{conditions: [{type: Ready, status: 'True'}]}, {conditions: [{type: Ready, status: 'False', reason: Gone}]}]} => Degraded, Gone
        spec: {paused: true}, status: {phase: Failed} => Suspended, spec.paused is true
        spec: {replicas: 3}, status: {readyReplicas: 2} => Progressing, 2 of 3 replicas are ready
        metadata: {generation: 2}, status: {observedGeneration: '1', phase: Ready} => Progressing, its controller has not seen the latest change");
}

#[test]
fn a_status_that_says_nothing_known_is_not_healthy() {
    check(
        "Widget.example",
        "
        status: {phase: Ruminating} => Unknown, phase is Ruminating
        status: {colour: teal} => Unknown, its status follows no known convention
        status: {} => Unknown, its controller has reported no status",
    );
}
