//! The fleet view's rewrite of an object, written plainly on a tree and with none of the splicer's code or tables.
//!
//! Its types are a sample that has every kind of edit.

use serde_json::{Value, json};

pub const CLUSTER: &str = "east";
/// Group, version and resource.
pub const TYPES: [(&str, &str, &str); 14] = [
    ("", "v1", "pods"),
    ("", "v1", "services"),
    ("", "v1", "replicationcontrollers"),
    ("", "v1", "events"),
    ("events.k8s.io", "v1", "events"),
    ("apps", "v1", "deployments"),
    ("autoscaling", "v1", "scale"),
    ("discovery.k8s.io", "v1", "endpointslices"),
    ("flowcontrol.apiserver.k8s.io", "v1", "flowschemas"),
    ("networking.k8s.io", "v1", "ingresses"),
    ("policy", "v1", "poddisruptionbudgets"),
    ("policy", "v1beta1", "poddisruptionbudgets"),
    ("rbac.authorization.k8s.io", "v1", "rolebindings"),
    ("example.com", "v1", "pods"),
];

pub fn rewrite(mut whole: Value, (group, version, resource): (&str, &str, &str)) -> Value {
    let object = &mut whole;
    let real_name = json!(object["metadata"]["name"].as_str().unwrap_or_default());
    visit(object, "metadata.name", qualify);
    visit(object, "metadata.ownerReferences.*", reference);
    add_label(object, &["metadata", "labels"]);
    set(object, &["metadata", "annotations", "kubefan.io/name"], real_name);
    match (group, resource) {
        ("", "pods") => {
            visit(object, "spec", pod_spec);
            visit(object, "status.nominatedNodeName", qualify);
            visit(object, "status.resourceClaimStatuses.*.resourceClaimName", qualify);
            visit(object, "status.extendedResourceClaimStatus.resourceClaimName", qualify);
        }
        ("", "services") => visit(object, "spec.selector", label_map),
        ("", "replicationcontrollers") => {
            visit(object, "spec.selector", label_map);
            visit(object, "spec.template", pod_template);
        }
        ("apps", "deployments") => {
            visit(object, "spec.selector", selector);
            visit(object, "spec.template", pod_template);
        }
        ("", "events") => visit(object, "involvedObject,related", reference),
        ("events.k8s.io", "events") => visit(object, "regarding,related", reference),
        (_, "scale") => visit(object, "status.selector", |text| append(text, ",kubefan.io/cluster=")),
        (_, "endpointslices") => {
            visit(object, "endpoints.*.nodeName", qualify);
            visit(object, "endpoints.*.targetRef", reference);
            visit(object, "endpoints.*.hints.forNodes.*.name", qualify);
            object.pointer_mut("/metadata/labels/kubernetes.io~1service-name").into_iter().for_each(qualify);
        }
        (_, "flowschemas") => {
            visit(object, "spec.priorityLevelConfiguration.name", qualify);
            visit(object, "spec.rules.*.subjects.*.serviceAccount.name", |name| {
                if name != "*" {
                    qualify(name);
                }
            });
        }
        (_, "ingresses") => {
            visit(object, "spec.ingressClassName", qualify);
            visit(object, "spec.tls.*.secretName", qualify);
            for backend in ["spec.defaultBackend", "spec.rules.*.http.paths.*.backend"] {
                visit(object, &format!("{backend}.service.name"), qualify);
                visit(object, &format!("{backend}.resource"), reference);
            }
        }
        (_, "poddisruptionbudgets") => {
            visit(object, "spec.selector", if version == "v1" { selector } else { selector_unless_empty });
            visit(object, "status.disruptedPods", qualify_keys);
        }
        (_, "rolebindings") => {
            visit(object, "roleRef.name", qualify);
            visit(object, "subjects.*", |subject| {
                if subject["kind"] == "ServiceAccount" {
                    visit(subject, "name", qualify);
                }
            });
        }
        _ => {}
    }
    whole
}

fn pod_template(template: &mut Value) {
    if template.is_object() {
        add_label(template, &["metadata", "labels"]);
    }
    visit(template, "spec", pod_spec);
}

fn pod_spec(spec: &mut Value) {
    let containers = "containers,ephemeralContainers,initContainers.*";
    let claim = "volumes.*.ephemeral.volumeClaimTemplate.spec";
    let [required, preferred] =
        ["required", "preferred"].map(|it| format!("{it}DuringSchedulingIgnoredDuringExecution"));
    let names = [
        "nodeName,priorityClassName,runtimeClassName,serviceAccount,serviceAccountName",
        "imagePullSecrets.*.name",
        "resourceClaims.*.resourceClaimName,resourceClaimTemplateName",
        "resourceClaims.*.source.resourceClaimName,resourceClaimTemplateName",
        "securityContext.windowsOptions.gmsaCredentialSpecName",
        &format!("{containers}.securityContext.windowsOptions.gmsaCredentialSpecName"),
        &format!("{containers}.env.*.valueFrom.configMapKeyRef,secretKeyRef.name"),
        &format!("{containers}.envFrom.*.configMapRef,secretRef.name"),
        "volumes.*.azureFile,secret.secretName",
        "volumes.*.cephfs,cinder,flexVolume,iscsi,rbd,scaleIO,storageos.secretRef.name",
        "volumes.*.configMap.name",
        "volumes.*.csi.nodePublishSecretRef.name",
        "volumes.*.glusterfs.endpoints",
        "volumes.*.persistentVolumeClaim.claimName",
        "volumes.*.projected.sources.*.clusterTrustBundle,configMap,secret.name",
        &format!("{claim}.storageClassName,volumeAttributesClassName,volumeName"),
        &format!("affinity.nodeAffinity.{required}.nodeSelectorTerms.*.matchFields.*.values.*"),
        &format!("affinity.nodeAffinity.{preferred}.*.preference.matchFields.*.values.*"),
    ];
    names.iter().for_each(|path| visit(spec, path, qualify));
    visit(spec, &format!("{claim}.dataSource,dataSourceRef"), reference);
    for term in [format!("{required}.*"), format!("{preferred}.*.podAffinityTerm")] {
        visit(spec, &format!("affinity.podAffinity,podAntiAffinity.{term}.labelSelector"), selector);
    }
    visit(spec, "topologySpreadConstraints.*.labelSelector", selector_unless_empty);
}

fn reference(reference: &mut Value) {
    let text = |key: &str| reference[key].as_str().unwrap_or_default();
    let groups = [text("apiVersion").split_once('/').unwrap_or_default().0, text("apiGroup"), text("group")];
    let is_plain = match text("kind") {
        "Namespace" => groups == [""; 3],
        "CustomResourceDefinition" => groups.iter().all(|group| matches!(*group, "" | "apiextensions.k8s.io")),
        _ => false,
    };
    if !is_plain {
        visit(reference, "name", qualify);
    }
}

fn selector(selector: &mut Value) {
    if selector.is_object() {
        add_label(selector, &["matchLabels"]);
    }
}

fn selector_unless_empty(value: &mut Value) {
    if length(&value["matchLabels"]) + length(&value["matchExpressions"]) > 0 {
        selector(value);
    }
}

fn label_map(labels: &mut Value) {
    if length(labels) > 0 {
        add_label(labels, &[]);
    }
}

fn length(value: &Value) -> usize {
    value.as_object().map(|fields| fields.len()).or(value.as_array().map(Vec::len)).unwrap_or(0)
}

fn qualify(name: &mut Value) {
    append(name, "@");
}

fn qualify_keys(map: &mut Value) {
    let Value::Object(fields) = map else { return };
    let qualified = |key: String| if key.is_empty() { key } else { format!("{key}@{CLUSTER}") };
    *fields = std::mem::take(fields).into_iter().map(|(key, value)| (qualified(key), value)).collect();
}

fn append(value: &mut Value, before_cluster: &str) {
    match value {
        Value::String(text) if !text.is_empty() => *text += &format!("{before_cluster}{CLUSTER}"),
        _ => {}
    }
}

/// In `path`, dots divide the steps, commas divide the keys that a step may have, and `*` is each element.
fn visit(value: &mut Value, path: &str, edit: fn(&mut Value)) {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    match (value, step) {
        (value, "") => edit(value),
        (Value::Array(values), "*") => values.iter_mut().for_each(|value| visit(value, rest, edit)),
        (Value::Object(fields), _) if step != "*" => {
            let named = fields.iter_mut().filter(|(key, _)| step.split(',').any(|wanted| wanted == *key));
            named.for_each(|(_, value)| visit(value, rest, edit));
        }
        _ => {}
    }
}

fn add_label(value: &mut Value, labels: &[&str]) {
    set(value, &[labels, &["kubefan.io/cluster"]].concat(), json!(CLUSTER));
}

/// The objects along `path` are made if absent or null.
fn set(mut value: &mut Value, path: &[&str], leaf: Value) {
    for key in path {
        if !value.is_object() && !value.is_null() {
            return;
        }
        value = &mut value[*key];
    }
    *value = leaf;
}
