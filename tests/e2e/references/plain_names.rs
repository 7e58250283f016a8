//! `kubectl describe` joins other objects to the one that it describes, by that object's name.

use crate::actions::setup::{members, server};

const ON_WEST: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Node
metadata: {name: described}
";

/// East has these too, although it lacks what they refer to.
const ON_BOTH: &str = "
apiVersion: v1
kind: Pod
metadata: {name: db-0}
spec:
  nodeName: described
  containers: [{name: app, image: db}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db-1, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
ports: [{name: '', port: 80}]
endpoints: [{addresses: [ADDRESS]}]
";

#[test]
fn describe_by_a_plain_name_finds_the_objects_users_in_its_own_cluster_alone() {
    for (member, address, own) in [(members()[0], "192.0.2.1", ""), (members()[1], "192.0.2.2", ON_WEST)] {
        member.create_namespace("described");
        let objects = format!("{}---{own}", ON_BOTH.replace("ADDRESS", address));
        member.kubectl_command("create -n described -f -").stdin(objects).run().ok();
    }
    let line = |object: &str, label: &str| {
        let described = server().fleet().kubectl(&format!("describe -n described {object}")).clean();
        assert!(!described.contains("east"), "{described}");
        described.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim().to_owned()
    };
    assert_eq!([line("pvc data", "Used By:"), line("service db", "Endpoints:")], ["db-0@west", "192.0.2.2:80"]);
    assert_eq!(line("node described", "Non-terminated Pods:"), "(1 in total)");
    assert_eq!(server().fleet().kubectl("get -n described pvc data -o name").ok(), "persistentvolumeclaim/data\n");
}
