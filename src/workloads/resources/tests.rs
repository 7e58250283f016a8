use serde_json::{Value, json};

use super::*;
use crate::workloads::group_kind::GroupKind;
use crate::workloads::quantity;

fn total(kind: &str, object: &Value, bound: Bound, name: &str) -> Option<String> {
    let resources = Resources::read(GroupKind::parse(kind), object).unwrap();
    let total = resources.total(bound, name).unwrap();
    let of_json = Resources::of_json(GroupKind::parse(kind), object.to_string().as_bytes()).unwrap();
    assert_eq!(of_json.total(bound, name).unwrap(), total);
    total.map(|total| total.to_string())
}

fn millicores(pod: &Value) -> u64 {
    quantity::parse(&total("Pod", pod, Bound::Requests, "cpu").unwrap(), 3).unwrap()
}

fn requesting(cpu: &str) -> Value {
    json!({"name": "a", "resources": {"requests": {"cpu": cpu}}})
}

fn sidecar(cpu: &str) -> Value {
    json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}})
}

fn cpu(spec: Value) -> u64 {
    millicores(&json!({"spec": spec}))
}

#[test]
fn containers_and_sidecars_add_up_and_init_containers_take_turns() {
    assert_eq!(cpu(json!({"containers": [requesting("100m"), requesting("1"), {}]})), 1100);
    assert_eq!(
        cpu(json!({"containers": [requesting("1")], "initContainers": [requesting("3"), requesting("2")]})),
        3000
    );
    assert_eq!(cpu(json!({"containers": [requesting("1")], "initContainers": [sidecar("500m")]})), 1500);
    assert_eq!(cpu(json!({"containers": [requesting("1")], "initContainers": [sidecar("1"), requesting("3")]})), 4000);
    assert_eq!(cpu(json!({"containers": [requesting("1")], "initContainers": [requesting("3"), sidecar("1")]})), 3000);
}

#[test]
fn a_request_of_the_whole_pod_replaces_its_containers_and_overhead_comes_on_top() {
    let mut spec = json!({"containers": [requesting("1")], "overhead": {"cpu": "250m"}});
    assert_eq!(cpu(spec.clone()), 1250);
    spec["resources"] = json!({"requests": {"cpu": "2"}});
    assert_eq!(cpu(spec), 2250);
}

#[test]
fn a_resize_holds_the_larger_amount_unless_it_is_infeasible() {
    let resizing = |to, conditions| {
        let status = json!({"containerStatuses": [requesting("2")], "conditions": conditions});
        millicores(&json!({"spec": {"containers": [requesting(to)]}, "status": status}))
    };
    assert_eq!([resizing("1", json!([])), resizing("3", json!([]))], [2000, 3000]);
    assert_eq!(resizing("99", json!([{"type": "PodResizePending", "reason": "Infeasible"}])), 2000);
}

fn cpu_with(spec: Value, status: Value) -> u64 {
    millicores(&json!({"spec": spec, "status": status}))
}

fn named(name: &str, cpu: &str) -> Value {
    json!({"name": name, "resources": {"requests": {"cpu": cpu}}})
}

#[test]
fn resizes_in_opposite_directions_hold_the_largest_total() {
    let before = [named("a", "1"), named("b", "2")];
    let after = [named("a", "2"), named("b", "1")];
    assert_eq!(cpu_with(json!({"containers": after}), json!({"containerStatuses": before})), 3000);

    let [mut sidecar, main] = after;
    sidecar["restartPolicy"] = "Always".into();
    let status = json!({"initContainerStatuses": [before[0]], "containerStatuses": [before[1]]});
    assert_eq!(cpu_with(json!({"initContainers": [sidecar], "containers": [main]}), status), 3000);
}

#[test]
fn an_allocation_counts_before_it_is_actuated_and_for_init_containers_too() {
    let allocated = json!([{"name": "a", "allocatedResources": {"cpu": "3"}}]);
    let spec = |list: &str| json!({list: [requesting("1")]});
    assert_eq!(cpu_with(spec("containers"), json!({"containerStatuses": allocated})), 3000);
    assert_eq!(cpu_with(spec("initContainers"), json!({"initContainerStatuses": allocated})), 3000);
}

#[test]
fn an_infeasible_resize_is_recognized_in_the_older_field() {
    let status = json!({"resize": "Infeasible", "containerStatuses": [requesting("2")]});
    assert_eq!(cpu_with(json!({"containers": [requesting("99")]}), status), 2000);
}

#[test]
fn a_resize_of_the_whole_pod_holds_the_larger_amount_and_its_overhead_once() {
    let resizing = |to: &str, reason: &str| {
        let held = json!({"cpu": "2250m"});
        let conditions = [json!({"type": "PodResizePending", "reason": reason})];
        let spec = json!({"resources": {"requests": {"cpu": to}}, "overhead": {"cpu": "250m"}});
        cpu_with(spec, json!({"allocatedResources": held, "resources": {"requests": held}, "conditions": conditions}))
    };
    assert_eq!([resizing("1", ""), resizing("3", "Deferred"), resizing("99", "Infeasible")], [2250, 3250, 2250]);
}

#[test]
fn the_totals_in_a_pods_status_replace_those_of_its_containers() {
    let status = json!({
        "allocatedResources": {"cpu": "2"}, "resources": {"requests": {"cpu": "3"}},
        "containerStatuses": [requesting("9")],
    });
    assert_eq!(cpu_with(json!({"containers": [requesting("1")]}), status), 3000);
}

#[test]
fn a_finished_pod_holds_nothing_and_an_unset_amount_is_none() {
    let pod = |phase| json!({"spec": {"containers": [requesting("1")]}, "status": {"phase": phase}});
    assert_eq!(["Pending", "Running", "Succeeded", "Failed"].map(|phase| millicores(&pod(phase))), [1000, 1000, 0, 0]);
    assert_eq!(total("Pod", &pod("Running"), Bound::Requests, "memory"), None);
}

#[test]
fn overhead_adds_only_to_a_limit_that_is_set() {
    let container = json!({"resources": {"limits": {"memory": "1Gi", "nvidia.com/gpu": 2}}});
    let pod = json!({"spec": {"containers": [container, container], "overhead": {"cpu": "1", "memory": "1Mi"}}});
    let limits = ["memory", "nvidia.com/gpu", "cpu"].map(|name| total("Pod", &pod, Bound::Limits, name));
    assert_eq!(limits.each_ref().map(Option::as_deref), [Some("2049Mi"), Some("4"), None]);
}

#[test]
fn a_workload_has_its_templates_amount_for_each_pod_that_it_wants() {
    // A pod that is made from this gets its limit as its request.
    let template = json!({"spec": {"containers": [requesting("100m"), {"resources": {"limits": {"cpu": "150m"}}}]}});
    let finished = json!({"conditions": [{"type": "Complete", "status": "True"}]});
    for (kind, mut spec, status, wanted) in [
        ("Deployment.apps", json!({"replicas": 3}), json!({}), "750m"),
        ("StatefulSet.apps", json!({"replicas": 0}), json!({}), "0"),
        ("Rollout.argoproj.io", json!({"suspend": "no"}), json!({"conditions": 7}), "250m"),
        ("DaemonSet.apps", json!({}), json!({"desiredNumberScheduled": 8}), "2"),
        ("Job.batch", json!({"parallelism": 5, "completions": 2}), json!({}), "500m"),
        ("Job.batch", json!({"parallelism": 5, "completions": 6}), json!({"succeeded": 3}), "750m"),
        ("Job.batch", json!({"suspend": true}), json!({}), "0"),
        ("Job.batch", json!({}), finished, "0"),
    ] {
        spec["template"] = template.clone();
        let object = json!({"spec": spec, "status": status});
        assert_eq!(total(kind, &object, Bound::Requests, "cpu").unwrap(), wanted, "{kind} {object}");
    }
    let cron_job = json!({"spec": {"jobTemplate": {"spec": {"parallelism": 2, "template": template}}}});
    assert_eq!(total("CronJob.batch", &cron_job, Bound::Requests, "cpu").unwrap(), "500m");
}
