//! A rollback copies a template, and annotations, from a revision that a real controller made.

use serde_json::{Value, json};
use xtask::{Cluster, ClusterConfig, eventually_eq};

use super::headlamp::Headlamp;
use crate::writable::clusters;

const APPS: &str = "/apis/apps/v1/namespaces/default";

fn workload(kind: &str) -> Value {
    let container = json!({"name": "app", "image": "web:1", "envFrom": [{"configMapRef": {"name": "settings"}}]});
    let template = json!({"metadata": {"labels": {"app": kind}}, "spec": {"containers": [container]}});
    json!({"metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": kind}}, "template": template}})
}

#[test]
fn kubectl_and_headlamp_roll_each_kind_of_workload_back_to_the_members_own_template() {
    let [west] = Cluster::start_all([ClusterConfig::new("west").controllers("deployment,daemonset,statefulset")]);
    let server = clusters().hub.sandbox("--allow-writes");
    server.join(&west, "--access impersonate");
    let headlamp = Headlamp::on(&server.fleet());

    for (resource, history, template) in [
        ("deployments", "replicasets", "/spec/template"),
        ("daemonsets", "controllerrevisions", "/data/spec/template"),
        ("statefulsets", "controllerrevisions", "/data/spec/template"),
    ] {
        let revisions = || {
            let list = headlamp.0.get(&format!("{APPS}/{history}?labelSelector=app={resource}")).ok();
            list["items"].as_array().unwrap().clone()
        };
        let stored = || west.get(&format!("{APPS}/{resource}/web")).ok();
        let wait_for_controller = |count: usize| {
            eventually_eq(|| revisions().len(), count);
            eventually_eq(
                || stored()["status"]["observedGeneration"].take(),
                stored()["metadata"]["generation"].take(),
            );
        };
        let first = west.create(&format!("{APPS}/{resource}"), &workload(resource))["spec"]["template"].take();
        wait_for_controller(1);
        west.kubectl(&format!("set image {resource}/web app=web:2")).ok();
        let second = stored()["spec"]["template"].take();
        wait_for_controller(2);

        assert!(server.fleet().kubectl(&format!("rollout undo {resource}/web@west")).ok().contains("rolled back"));
        assert_eq!(stored()["spec"]["template"], first);

        assert!(headlamp.offers("update", "apps", resource, "default", "web@west"));
        let revision = revisions().into_iter().find(|it| it.to_string().contains("web:2")).unwrap();
        let mut template = revision.pointer(template).unwrap().clone();
        template["metadata"]["labels"].as_object_mut().unwrap().remove("pod-template-hash");
        let operations = json!([{"op": "replace", "path": "/spec/template", "value": template}]);
        headlamp.patch(&format!("{APPS}/{resource}/web@west"), operations).ok();
        assert_eq!(stored()["spec"]["template"], second);

        let stored = stored().to_string();
        assert!(!stored.contains('@') && !stored.contains("kubefan.io"), "{stored}");
    }
}
