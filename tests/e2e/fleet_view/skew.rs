//! Kubernetes 1.24, 1.29 and the current version in one fleet.

use serde_json::json;
use xtask::programs::Version;
use xtask::{Cluster, ClusterConfig};

use super::discovery::working_group_versions;
use super::real_pair::real_pair;
use super::setup::*;
use super::watch::{change_after_the_end, initial_events};

const JOBS: &str = "/apis/batch/v1/namespaces/skew/jobs";

#[test]
fn members_of_three_versions_read_as_one_cluster() {
    let [old, middle] = Cluster::start_all([
        ClusterConfig::new("aged").version(Version::V1_24),
        ClusterConfig::new("dated").version(Version::V1_29),
    ]);
    let members = [&old, &middle, &real_pair().east.cluster];
    let server = serving(&[]);
    for (member, completions) in members.into_iter().zip(1..) {
        create_pods(member, "skew", ["a"]);
        let mut template = pod("job");
        template["spec"]["restartPolicy"] = "Never".into();
        member.create(
            JOBS,
            &json!({"metadata": {"name": "job"}, "spec": {"completions": completions, "template": template}}),
        );
    }
    server.join(&old, "");
    server.join(&middle, "");
    server.add("east", members[2]);
    let view = server.fleet();

    // 1.24 has legacy discovery alone and 1.29 only v2beta1; each serves a version that the others lack.
    let listed = working_group_versions(&view).join(" ");
    assert_mentions(&listed, &["policy/v1beta1", "flowcontrol.apiserver.k8s.io/v1beta3", "example.com/v1"]);
    view.kubectl("api-resources").clean();
    for name in ["aged", "dated"] {
        assert_mentions(&server.member(name).kubectl("api-resources").clean(), &["deployments"]);
        assert_eq!(server.wait_until_ready(name)["status"]["orphanedGroups"].as_array().map_or(0, Vec::len), 0);
    }

    let groups = view.get("/apis").ok();
    for name in ["apps", "autoscaling", "batch", "policy", "storage.k8s.io", "flowcontrol.apiserver.k8s.io"] {
        let group = entries(&groups["groups"]).iter().find(|group| group["name"] == name).unwrap();
        assert_eq!(group["preferredVersion"]["version"], if name == "autoscaling" { "v2" } else { "v1" }, "{name}");
    }
    view.kubectl("get hpa,cronjobs,pdb,endpointslices,csistoragecapacities,services -A").clean();
    assert_mentions(&view.kubectl("auth whoami").clean(), &["Username"]);

    // Jobs gained a Status column, before Completions, in 1.30.
    let table = view.tables().get(JOBS).ok();
    assert_eq!(column(&table, "Name"), ["job@aged", "job@dated", "job@east"]);
    assert_eq!(column(&table, "Completions"), ["0/1", "0/2", "0/3"]);
    assert_eq!(column(&table, "Status")[2], "Running");
    assert_eq!(headings(&table).last(), Some(&"Cluster"));

    assert_eq!(
        view.kubectl("get pods -n skew --chunk-size 1 -o name").clean(),
        "pod/a@aged\npod/a@dated\npod/a@east\n"
    );
    let mut watch = view.stream(&format!("{}?{STREAMING}", pods("skew")));
    assert_eq!(initial_events(&mut watch).0, ["a@aged", "a@dated", "a@east"]);
    for member in members {
        create_pods(member, "skew", ["b"]);
        assert_eq!(change_after_the_end(&mut watch), format!("ADDED b@{}", member.name()));
    }

    assert_mentions(&view.kubectl("version").ok(), &["Server Version: v1."]);
    assert_mentions(&server.member("aged").kubectl("version").ok(), &["Server Version: v1.24"]);
    assert_mentions(&view.kubectl("explain pods.spec").clean(), &["containers"]);
    assert_eq!(view.kubectl("top pods -n shop --no-headers").rows(), [["solo@east", "10m", "64Mi"]]);
}
