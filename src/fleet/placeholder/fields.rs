//! What a placeholder of each type has besides its metadata.
//!
//! Each has the fields that its type requires, since viewers read those with no check. A workload wants one pod and has
//! none, because a workload that wants none counts as running.

use serde_json::{Value, json};

use super::REASON;

const UNKNOWN: &str = "unknown";
const RBAC: &str = "rbac.authorization.k8s.io";

pub fn of_type(group: &str, resource: &str, metadata: &Value, cause: &str) -> Value {
    let now = &metadata["creationTimestamp"];
    let unknown = |kind: &str| json!([{"type": kind, "status": "Unknown", "reason": REASON, "message": cause, "lastTransitionTime": now}]);
    let selector = json!({"matchLabels": metadata["labels"]});
    let containers = json!([{"name": UNKNOWN, "image": UNKNOWN}]);
    let template = json!({"metadata": {"labels": metadata["labels"]}, "spec": {"containers": containers}});

    let mut job = json!({"completions": 1, "parallelism": 1, "template": template});
    job["template"]["spec"]["restartPolicy"] = json!("Never");
    let replicas = |mut spec: Value| {
        spec["replicas"] = json!(1);
        spec["template"] = template.clone();
        json!({"spec": spec, "status": {"replicas": 1, "readyReplicas": 0, "conditions": unknown("Available")}})
    };

    match (group, resource) {
        ("", "pods") => json!({"spec": {"containers": containers}, "status": pod_status(unknown("Ready"), cause)}),
        ("", "nodes") => json!({"spec": {}, "status": node_status(unknown("Ready"))}),
        ("", "events") => json!({
            "type": "Warning", "reason": REASON, "message": cause, "count": 1, "source": {"component": "kubefan"},
            "firstTimestamp": now, "lastTimestamp": now, "involvedObject": node_reference(metadata),
        }),
        ("events.k8s.io", "events") => json!({
            "type": "Warning", "reason": REASON, "note": cause, "action": "List", "regarding": node_reference(metadata),
            "eventTime": now.as_str().map(|time| time.replace('Z', ".000000Z")),
            "reportingController": "kubefan.io/kubefan", "reportingInstance": "kubefan",
        }),

        ("apps", "deployments") => replicas(json!({"selector": selector, "strategy": {"type": "Recreate"}})),
        ("apps", "replicasets") => replicas(json!({"selector": selector})),
        ("apps", "statefulsets") => {
            replicas(json!({"selector": selector, "serviceName": "", "updateStrategy": {"type": "OnDelete"}}))
        }
        ("", "replicationcontrollers") => replicas(json!({"selector": metadata["labels"]})),
        ("apps", "daemonsets") => json!({
            "spec": {"selector": selector, "template": template, "updateStrategy": {"type": "OnDelete"}},
            "status": {
                "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "numberMisscheduled": 0, "numberReady": 0,
                "conditions": unknown("Available"),
            },
        }),
        ("batch", "jobs") => {
            job["selector"] = selector;
            job["manualSelector"] = json!(true);
            json!({"spec": job, "status": {"conditions": unknown("Complete")}})
        }
        ("batch", "cronjobs") => {
            json!({"spec": {"schedule": "0 0 1 1 *", "suspend": true, "jobTemplate": {"spec": job}}, "status": {}})
        }
        ("autoscaling", "horizontalpodautoscalers") => json!({
            "spec": {"scaleTargetRef": {"kind": "Deployment", "name": metadata["name"]}, "maxReplicas": 1, "metrics": []},
            "status": {"currentReplicas": 0, "desiredReplicas": 0, "conditions": unknown("AbleToScale")},
        }),
        ("policy", "poddisruptionbudgets") => json!({
            "spec": {"selector": selector},
            "status": {"currentHealthy": 0, "desiredHealthy": 1, "disruptionsAllowed": 0, "expectedPods": 1},
        }),

        ("", "namespaces") => json!({"spec": {}, "status": {"phase": "Unknown", "conditions": unknown("Ready")}}),
        ("", "services") => json!({"spec": {"type": "ClusterIP", "ports": []}, "status": {"loadBalancer": {}}}),
        ("", "endpoints") => json!({"subsets": []}),
        ("discovery.k8s.io", "endpointslices") => json!({"addressType": "IPv4", "endpoints": [], "ports": []}),
        ("networking.k8s.io", "ingresses") => json!({"spec": {"rules": []}, "status": {"loadBalancer": {}}}),
        ("networking.k8s.io", "networkpolicies") => json!({"spec": {"podSelector": selector}}),

        ("", "configmaps" | "serviceaccounts") => json!({}),
        ("", "secrets") => json!({"type": "Opaque"}),
        ("", "persistentvolumeclaims") => {
            json!({"spec": {"accessModes": [], "resources": {"requests": {}}}, "status": {"phase": "Unknown"}})
        }
        ("", "persistentvolumes") => json!({
            "spec": {"accessModes": [], "capacity": {}},
            "status": {"phase": "Unknown", "reason": REASON, "message": cause},
        }),
        ("storage.k8s.io", "storageclasses") => {
            json!({"provisioner": UNKNOWN, "reclaimPolicy": "Retain", "volumeBindingMode": "Immediate"})
        }

        (RBAC, "roles" | "clusterroles") => json!({"rules": []}),
        (RBAC, "rolebindings" | "clusterrolebindings") => {
            json!({"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": metadata["name"]}, "subjects": []})
        }
        _ => json!({"spec": {}, "status": {"conditions": unknown("Ready")}}),
    }
}

fn pod_status(conditions: Value, cause: &str) -> Value {
    let container = json!({
        "name": UNKNOWN, "image": UNKNOWN, "imageID": "", "ready": false, "restartCount": 0,
        "state": {"waiting": {"reason": REASON, "message": cause}},
    });
    json!({
        "phase": "Unknown", "reason": REASON, "message": cause, "conditions": conditions,
        "containerStatuses": [container],
    })
}

fn node_status(conditions: Value) -> Value {
    let node_info = json!({
        "architecture": "", "bootID": "", "containerRuntimeVersion": "", "kernelVersion": "", "kubeProxyVersion": "",
        "kubeletVersion": "", "machineID": "", "operatingSystem": "", "osImage": "", "systemUUID": "",
    });
    let nothing = json!({"cpu": "0", "memory": "0", "pods": "0"});
    json!({"conditions": conditions, "addresses": [], "capacity": nothing, "allocatable": nothing, "nodeInfo": node_info})
}

/// An Event is about the placeholder among the nodes, so that a viewer's link to its object leads somewhere.
fn node_reference(metadata: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "name": metadata["name"]})
}
