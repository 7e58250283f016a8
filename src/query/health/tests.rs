use jiff::Timestamp;
use serde_json::Value;

use super::{HealthCheck, HealthRules};
use crate::query::Work;
use crate::workloads::group_kind::GroupKind;

const STORED: &str = include_str!("../../../tests/fixtures/health-rules.yaml");
const KILN: &str = "Kiln.health.example.com";

/// Each case is a line of YAML, then ` => `, then the health and its reason.
#[track_caller]
fn check_with(rules: &HealthRules, kind: &str, cases: &str) {
    let group_kind = GroupKind::parse(kind);
    let check = HealthCheck::new(rules, group_kind, true);
    for case in cases.trim().lines() {
        let (yaml, wanted) = case.trim().split_once(" => ").unwrap();
        let object: Value = serde_saphyr::from_str(&format!("{{{yaml}}}")).unwrap();
        let status = check.assess(group_kind, &object);
        assert_eq!(format!("{:?}, {}", status.health, status.reason), wanted, "{yaml}");

        let of_json =
            check.assess_json(group_kind, object.to_string().as_bytes(), Timestamp::now(), &Work::unlimited());
        assert_eq!(of_json.unwrap().health, status.health, "{yaml}");
    }
}

#[track_caller]
fn check(kind: &str, cases: &str) {
    check_with(&HealthRules::default(), kind, cases);
}

fn parse(file: &str) -> HealthRules {
    HealthRules::parse(file.as_bytes()).unwrap()
}

#[test]
fn gateway_api() {
    check("HTTPRoute.gateway.networking.k8s.io", "
        status: {parents: [{conditions: [{type: Accepted, status: 'True'}, {type: ResolvedRefs, status: 'False', reason: BackendNotFound}]}]} => Degraded, BackendNotFound
        status: {parents: [{conditions: [{type: Accepted, status: 'True'}]}, {conditions: [{type: Accepted, status: 'False', reason: NotAllowedByListeners}]}]} => Degraded, NotAllowedByListeners
        status: {parents: [{conditions: [{type: Accepted, status: 'True'}, {type: ResolvedRefs, status: 'True'}]}]} => Healthy, Accepted is True
        status: {parents: []} => Progressing, no Gateway has reported on it");
    check("Gateway.gateway.networking.k8s.io", "
        status: {conditions: [{type: Accepted, status: 'False', reason: UnsupportedAddress}]} => Degraded, UnsupportedAddress
        status: {conditions: [{type: Accepted, status: Unknown, reason: Pending}]} => Progressing, Pending");
}

#[test]
fn argo() {
    check("Application.argoproj.io", "
        status: {health: {status: Degraded}, sync: {status: Synced}} => Degraded, status.health.status is Degraded
        status: {health: {status: Healthy}, conditions: [{type: ComparisonError, message: no such path}]} => Degraded, no such path
        status: {health: {status: Healthy}, sync: {status: OutOfSync}} => Healthy, status.health.status is Healthy");
    check("Rollout.argoproj.io", "
        status: {phase: Paused, message: CanaryPauseStep, conditions: [{type: Healthy, status: 'False'}]} => Suspended, CanaryPauseStep
        metadata: {generation: 2}, status: {phase: Healthy, observedGeneration: '1'} => Progressing, its controller has not seen the latest change
        metadata: {generation: 2}, status: {phase: Healthy, observedGeneration: '2'} => Healthy, status.phase is Healthy");
}

#[test]
fn flux() {
    check("HelmRelease.helm.toolkit.fluxcd.io", "
        spec: {suspend: true}, status: {conditions: [{type: Ready, status: 'True'}]} => Suspended, spec.suspend is true
        status: {conditions: [{type: Reconciling, status: 'True', reason: ProgressingWithRetry}, {type: Ready, status: 'False', reason: UpgradeFailed}]} => Degraded, UpgradeFailed
        status: {conditions: [{type: Ready, status: 'False', reason: DependencyNotReady}]} => Progressing, DependencyNotReady
        status: {conditions: [{type: Ready, status: 'True', reason: InstallSucceeded}]} => Healthy, InstallSucceeded");
}

#[test]
fn cert_manager() {
    check("Certificate.cert-manager.io", "
        status: {conditions: [{type: Ready, status: 'False', reason: DoesNotExist}, {type: Issuing, status: 'True', reason: DoesNotExist}]} => Progressing, DoesNotExist
        status: {conditions: [{type: Ready, status: 'True'}, {type: Issuing, status: 'False', reason: Failed}]} => Degraded, Failed
        status: {conditions: [{type: Ready, status: 'False', reason: Expired}, {type: Issuing, status: 'True'}]} => Degraded, Expired");
}

#[test]
fn other_projects_whose_status_the_conventions_would_misread() {
    for (kind, case) in [
        (
            "Machine.cluster.x-k8s.io",
            "kind: Machine, status: {phase: Provisioned} => Progressing, status.phase is Provisioned",
        ),
        (
            "ScaledObject.keda.sh",
            "status: {conditions: [{type: Ready, status: 'True'}, {type: Fallback, status: 'True'}]} => Degraded, Fallback is True",
        ),
        (
            "NodeClaim.karpenter.sh",
            "status: {conditions: [{type: Ready, status: Unknown}]} => Progressing, Ready is Unknown",
        ),
        (
            "Revision.serving.knative.dev",
            "status: {conditions: [{type: Active, status: 'False', reason: TimedOut}, {type: Ready, status: 'True'}]} => Healthy, Ready is True",
        ),
        (
            "ClusterExternalSecret.external-secrets.io",
            "status: {failedNamespaces: [{namespace: a, reason: denied}]} => Degraded, denied",
        ),
        ("Cluster.postgresql.cnpg.io", "status: {phase: Setting up primary} => Progressing, Setting up primary"),
        (
            "Prometheus.monitoring.coreos.com",
            "status: {conditions: [{type: Available, status: Degraded, reason: SomePodsNotReady}]} => Progressing, SomePodsNotReady",
        ),
        (
            "VolumeSnapshot.snapshot.storage.k8s.io",
            "status: {readyToUse: false} => Progressing, it is not ready to use yet",
        ),
        ("ResourceQuota", "status: {used: {pods: '1'}} => Healthy, it exists, and reports no fault"),
    ] {
        check(kind, case);
    }
}

#[test]
fn a_kind_that_should_have_a_status_and_has_none_is_unknown() {
    check("Widget.example.com", "spec: {} => Unknown, its controller has reported no status");
}

#[test]
fn the_stored_format_opens_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{STORED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let as_served = format!(r#"{{"healthRules": {}}}"#, serde_json::to_string(&parse(STORED)).unwrap());
    let windows = format!("\u{feff}{}", STORED.replace('\n', "\r\n"));

    for file in [STORED.as_bytes(), windows.as_bytes(), &utf16, as_served.as_bytes()] {
        check_with(
            &HealthRules::parse(file).unwrap(),
            KILN,
            "
            status: {glow: dark, note: no gas} => Degraded, no gas
            status: {glow: dark} => Degraded, it has gone out
            status: {glow: red, degrees: 600} => Progressing, status.degrees is 600
            status: {} => Unknown, nobody has looked
            status: {glow: white} => Healthy, it is firing",
        );
    }
}

#[test]
fn an_operators_rule_comes_first_and_leaves_the_rest_to_the_built_in_ones() {
    let rules = parse(
        "healthRules: [{kinds: [Node, '*.argoproj.io'], rules: [{when: metadata.labels.spare, health: Suspended}]}]",
    );
    check_with(&rules, "Node", "
        metadata: {labels: {spare: a}}, status: {conditions: [{type: Ready, status: 'False'}]} => Suspended, metadata.labels.spare is a
        status: {conditions: [{type: Ready, status: 'False'}]} => Degraded, Ready is False");
    check_with(
        &rules,
        "Rollout.argoproj.io",
        "
        metadata: {labels: {spare: a}}, status: {phase: Degraded} => Suspended, metadata.labels.spare is a
        status: {phase: Degraded} => Degraded, status.phase is Degraded",
    );
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    for (good, bad, line, cause) in [
        ("Kiln.health", "kilns.health", 2, "is no kind"),
        ("status.glow=dark", "status.glow=~(", 4, "bad regular expression"),
        ("status.glow=dark", "health=Degraded", 4, "takes paths in the object"),
        ("health: Degraded", "health: Broken", 5, "Broken"),
        ("reason: status.note", "reason: it is out", 6, "`reason` takes a path"),
        ("message: it has", "mesage: it has", 7, "mesage"),
        ("\"!status.glow\"", "!status.glow", 10, "status.glow"),
        ("\"!status.glow\"", "''", 10, "`when` is empty"),
    ] {
        let error = HealthRules::parse(STORED.replace(good, bad).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(&format!("line {line},")) && error.contains(cause), "{bad}: {error}");
    }
}
