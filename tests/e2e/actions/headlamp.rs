//! The requests that Headlamp 0.45 sends for its actions.

use prost::Message;
use serde_json::{Value, json};
use xtask::{Client, Reply};

use super::setup::{Twins, members, server};
use crate::writable::clusters;

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

pub struct Headlamp(pub Client);

impl Headlamp {
    pub fn on(fleet: &Client) -> Headlamp {
        Headlamp(fleet.with_header("user-agent", "Headlamp 0.45.0 (linux/amd64)"))
    }

    /// It asks this before it shows a button.
    pub fn offers(&self, verb: &str, group: &str, resource: &str, namespace: &str, name: &str) -> bool {
        let asked = json!({"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name});
        let review = json!({"spec": {"resourceAttributes": asked}});
        self.0.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)["status"]["allowed"] == true
    }

    /// Edit and Rollback.
    pub fn patch(&self, path: &str, operations: Value) -> Reply {
        self.0.with_header("content-type", "application/json-patch+json").send("PATCH", path, operations.to_string())
    }

    fn put(&self, path: &str, object: &Value) -> Reply {
        self.0.with_header("content-type", "application/json").send("PUT", path, object.to_string())
    }

    /// Cordon creates the object without its version, and replaces it if that fails in one of two ways.
    fn apply(&self, collection: &str, object: &Value) -> Reply {
        let mut new = object.clone();
        new["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        let created = self.0.post(collection, &new);
        if ![403, 409].contains(&created.status) {
            return created;
        }
        self.put(&format!("{collection}/{}", object["metadata"]["name"].as_str().unwrap()), object)
    }
}

fn headlamp() -> Headlamp {
    Headlamp::on(&server().fleet())
}

/// Without what every write changes.
fn on_west(path: &str) -> Value {
    let mut object = members()[1].get(path).ok();
    object["metadata"].as_object_mut().unwrap().retain(|key, _| key != "resourceVersion" && key != "managedFields");
    object
}

#[test]
fn update_is_offered_for_a_qualified_name_where_writes_are_allowed() {
    assert!(headlamp().offers("update", "apps", "deployments", "shop", "web@west"));
    assert!(headlamp().offers("update", "", "nodes", "", "node@west"));
    assert!(!headlamp().offers("update", "apps", "deployments", "shop", "web"));
    assert!(!headlamp().offers("update", "", "namespaces", "", "shop"));
    assert!(!headlamp().offers("create", "", "nodes", "", "node@west"));
    assert!(server().fleet().kubectl("auth can-i --list").ok().contains("update"));

    let read_only = clusters().hub.sandbox("");
    read_only.join(members()[1], "--access impersonate");
    assert!(!Headlamp::on(&read_only.fleet()).offers("update", "", "nodes", "", "node@west"));
}

#[test]
fn edit_adds_the_first_label_and_annotation_and_changes_a_reference() {
    let twins = Twins::new("lamp-edit");
    let web = "/apis/apps/v1/namespaces/lamp-edit/deployments/web@west";
    let reference = "/spec/template/spec/containers/0/envFrom/0/configMapRef/name";
    let operations = json!([
        {"op": "replace", "path": reference, "value": "other@west"},
        {"op": "add", "path": "/metadata/annotations/owner", "value": "ann"},
        {"op": "add", "path": "/metadata/labels/tier", "value": "front"},
    ]);
    assert_eq!(headlamp().patch(web, operations).ok()["metadata"]["name"], "web@west");
    let changed = twins.on_west("deployment/web", ".metadata.labels} {.metadata.annotations} {..configMapRef.name");
    assert_eq!(changed, r#"{"tier":"front"} {"owner":"ann"} other"#);

    // The member has no labels to remove.
    let operations = json!([
        {"op": "replace", "path": "/data/colour", "value": "blue"},
        {"op": "remove", "path": "/metadata/labels"},
    ]);
    headlamp().patch("/api/v1/namespaces/lamp-edit/configmaps/settings@west", operations).ok();
    assert_eq!(twins.on_west("configmap/settings", ".data.colour"), "blue");
    twins.check();
}

#[test]
fn edit_renames_a_service_account_and_a_user_among_a_bindings_subjects() {
    let twins = Twins::new("lamp-subjects");
    members()[1].kubectl("-n lamp-subjects create rolebinding web --role r --user ann --serviceaccount a:web").ok();
    let operations = json!([
        {"op": "replace", "path": "/subjects/1/name", "value": "other@west"},
        {"op": "replace", "path": "/subjects/0/name", "value": "bob@west"},
    ]);
    let binding = "/apis/rbac.authorization.k8s.io/v1/namespaces/lamp-subjects/rolebindings/web@west";
    headlamp().patch(binding, operations).ok();
    assert_eq!(twins.on_west("rolebinding/web", ".subjects[*].name"), "bob@west other");
}

#[test]
fn save_stores_the_data_of_an_object_from_a_get_or_a_watch_and_nothing_else() {
    let twins = Twins::new("lamp-save");
    members()[1].kubectl("-n lamp-save create secret generic settings --from-literal colour=red").ok();
    for resource in ["configmaps", "secrets"] {
        let collection = format!("/api/v1/namespaces/lamp-save/{resource}");
        let path = format!("{collection}/settings@west");
        let mut wanted = on_west(&format!("{collection}/settings"));
        let mut watch = headlamp().0.stream(&format!("{collection}?watch=1&fieldSelector=metadata.name=settings@west"));
        watch.event();

        let mut got = headlamp().0.get(&path).ok();
        got["data"]["colour"] = json!("blue");
        assert_eq!(headlamp().put(&path, &got).ok()["metadata"]["name"], "settings@west");
        let mut watched = watch.event()["object"].take();
        watched["data"]["colour"] = json!("pink");
        headlamp().put(&path, &watched).ok();
        for outdated in [got, watched] {
            assert!(headlamp().put(&path, &outdated).refused(409).starts_with("cluster west: "));
        }

        wanted["data"]["colour"] = json!("pink");
        assert_eq!(on_west(&format!("{collection}/settings")), wanted);
    }
    twins.check();
}

#[test]
fn cordon_and_uncordon_change_one_field_of_the_named_members_node() {
    let twins = Twins::new("lamp-cordon");
    let mut wanted = on_west("/api/v1/nodes/lamp-cordon");
    let cordon = |is_cordoned: bool| {
        let mut node = headlamp().0.get("/api/v1/nodes/lamp-cordon@west").ok();
        node["spec"]["unschedulable"] = json!(is_cordoned);
        headlamp().apply("/api/v1/nodes", &node).ok();
        on_west("/api/v1/nodes/lamp-cordon")
    };
    let cordoned = cordon(true);
    assert_eq!(cordon(false), wanted);
    wanted["spec"]["unschedulable"] = json!(true);
    assert_eq!(cordoned, wanted);
    twins.check();
}

#[test]
fn a_placeholder_is_offered_no_action_and_none_reaches_a_real_object_of_its_name() {
    let twins = Twins::new("lamp-placeholder");
    members()[1].kubectl("-n lamp-placeholder run cluster-unreachable --image web").ok();
    let real = on_west("/api/v1/namespaces/lamp-placeholder/pods/cluster-unreachable");
    for verb in ["update", "patch", "delete"] {
        assert!(!headlamp().offers(verb, "", "pods", "lamp-placeholder", "cluster-unreachable@west"));
    }

    let pods = "/api/v1/namespaces/lamp-placeholder/pods";
    let path = format!("{pods}/cluster-unreachable@west");
    for reply in [
        headlamp().apply(pods, &json!({"metadata": {"name": "cluster-unreachable@west"}})),
        headlamp().patch(&path, json!([{"op": "add", "path": "/metadata/labels/a", "value": "b"}])),
        headlamp().0.send("DELETE", &path, ""),
        headlamp().0.send("POST", &format!("{path}/exec?command=id"), ""),
    ] {
        assert!(reply.refused(405).contains("does not act on the placeholder"));
    }
    assert_eq!(on_west(&format!("{pods}/cluster-unreachable")), real);

    let renamed = json!({"metadata": {"name": "web-1@west", "labels": {"kubefan.io/placeholder": "true"}}});
    assert!(headlamp().put(&format!("{pods}/web-1@west"), &renamed).refused(400).contains("kubefan.io/placeholder"));
    twins.check();
}

/// The envelope of every protobuf object.
#[derive(Message)]
struct Unknown {
    #[prost(bytes = "vec", tag = "1")]
    type_meta: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    raw: Vec<u8>,
}

fn field(tag: u32, parts: &[&[u8]]) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(tag, &parts.concat(), &mut encoded);
    encoded
}

/// West's object with the fleet view's additions and with `more`. In protobuf, a later field is merged into an earlier.
fn as_protobuf(path: &str, name: &str, more: &[u8]) -> Vec<u8> {
    let body = members()[1].with_header("accept", PROTOBUF).get(&format!("{path}/{name}")).body;
    let mut object = Unknown::decode(&body[4..]).unwrap();
    let entry =
        |tag, key: &str, value: &str| field(tag, &[&field(1, &[key.as_bytes()]), &field(2, &[value.as_bytes()])]);
    let qualified = field(1, &[name.as_bytes(), b"@west"]);
    let marks = [entry(11, "kubefan.io/cluster", "west"), entry(12, "kubefan.io/name", name)].concat();
    object.raw.extend(field(1, &[&qualified, &marks]));
    object.raw.extend(more);
    [&body[..4], &object.encode_to_vec()].concat()
}

/// Headlamp's server drains with client-go's typed clients, which send protobuf.
#[test]
fn drain_cordons_the_named_members_node_by_protobuf_and_deletes_its_pods() {
    let twins = Twins::new("lamp-drain");
    let owner = json!({"apiVersion": "v1", "kind": "Node", "name": "parent", "uid": "1", "controller": true});
    let metadata = json!({"labels": {"role": ""}, "finalizers": ["a.test/b"], "ownerReferences": [owner]});
    let spec = json!({"providerID": "lab://1", "taints": [{"key": "a", "effect": "NoSchedule"}]});
    members()[1].patch("/api/v1/nodes/lamp-drain", &json!({"metadata": metadata, "spec": spec}));
    let mut wanted = on_west("/api/v1/nodes/lamp-drain");
    assert!(headlamp().offers("delete", "", "nodes", "", "lamp-drain@west"));

    let client = headlamp().0.with_header("accept", &format!("{PROTOBUF},application/json"));
    let client = client.with_header("content-type", PROTOBUF);
    // The encoding of `spec: {unschedulable: true}`.
    let node = as_protobuf("/api/v1/nodes", "lamp-drain", &field(2, &[&[0x20, 1]]));
    assert!(client.send("PUT", "/api/v1/nodes/lamp-drain@east", node.clone()).refused(400).contains("cluster east"));
    assert_eq!(client.send("PUT", "/api/v1/nodes/lamp-drain@west", node).ok()["metadata"]["name"], "lamp-drain@west");
    wanted["spec"]["unschedulable"] = json!(true);
    assert_eq!(on_west("/api/v1/nodes/lamp-drain"), wanted);

    assert_eq!(client.get("/api/v1/pods?fieldSelector=spec.nodeName=lamp-drain@west").names(), ["web-1@west"]);
    let type_meta = [field(1, &[b"v1"]), field(2, &[b"DeleteOptions"])].concat();
    // The encoding of `gracePeriodSeconds: 0`.
    let options = [&b"k8s\0"[..], &Unknown { type_meta, raw: vec![0x08, 0] }.encode_to_vec()].concat();
    client.send("DELETE", "/api/v1/namespaces/lamp-drain/pods/web-1@west", options).ok();
    assert_eq!(twins.on_west("pod/web-1", ".kind"), "");

    let deployments = "/apis/apps/v1/namespaces/lamp-drain/deployments";
    let refusal = client.send("PUT", &format!("{deployments}/web@west"), as_protobuf(deployments, "web", &[]));
    assert!(refusal.refused(415).contains("send JSON, or use the context fleet@west"));
    twins.check();
}
