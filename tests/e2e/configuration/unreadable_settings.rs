//! Settings that cannot be read never widen access.

use jiff::Timestamp;
use serde_json::{Value, json};
use xtask::{Record, Server, eventually, eventually_eq};

use super::import_hub::{
    self, DEFINITIONS, FLAGS, SERVER_AND_HUB, becomes_unready, becomes_unready_on, path, put, put_on,
};
use super::import_records::{self as shapes, Login, Shape};
use super::setup::{CLUSTERS, PODS, fleet, token};

const SECRETS: &str = "/api/v1/namespaces/trust/secrets";
const FLEETS: &str = "/apis/proxy.kubefan.io/v1alpha1/fleets";

fn east(shape: Shape, name: &str) -> Vec<Value> {
    shape(name, &Login { member: &fleet().east, token: &token(&fleet().east) })
}

/// The kubeconfig's Secret, and the Cluster that makes it a viewer.
fn cluster_api_viewer(name: &str) -> [Value; 2] {
    let mut objects = east(shapes::cluster_api, name);
    objects[2]["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
    [objects[0].take(), objects[2].take()]
}

fn fleets(definitions: Value) -> Value {
    let metadata = json!({"namespace": "kubefan-system", "name": "kubefan-fleets"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": definitions})
}

#[track_caller]
fn serves_nothing(server: &Server, name: &str, cause: &str) {
    becomes_unready_on(server, name, cause);
    assert!(server.member(name).get(PODS).refused(503).contains(cause));
    let secrets = server.member(name).get(SECRETS);
    assert!(matches!(secrets.status, 403 | 503), "{secrets:?}");
}

#[test]
fn a_member_whose_cluster_api_cluster_is_deleted_is_not_ready_and_stays_in_its_fleets() {
    let (server, hub) = &*SERVER_AND_HUB;
    let [secret, cluster] = cluster_api_viewer("orphan");
    let definitions = json!({"prod": "selector: env=prod", "other": "selector: env!=prod", "bare": "selector: '!env'"});
    put(&[cluster.clone(), secret, fleets(definitions)]);
    server.wait_until_ready("capi-orphan");
    server.member("capi-orphan").get(SECRETS).refused(403);

    hub.delete(&path(&cluster));
    let cause = "its Cluster orphan, which sets its access mode, does not exist";
    serves_nothing(server, "capi-orphan", cause);
    let includes = |fleet| {
        server.get(&format!("{FLEETS}/{fleet}")).json()["status"]["members"].to_string().contains("capi-orphan")
    };
    eventually_eq(|| ["prod", "other", "bare"].map(includes), [true, false, false]);
    let replica = hub.replica(FLAGS);
    serves_nothing(&replica, "capi-orphan", cause);
    assert!(!replica.get(&format!("{FLEETS}/bare")).text().contains("capi-orphan"));

    put(&[cluster]);
    assert_eq!(server.wait_until_ready("capi-orphan")["spec"]["access"], "viewer");
}

#[test]
fn a_member_that_cannot_be_read_keeps_its_name_from_a_younger_record() {
    let (server, hub) = &*SERVER_AND_HUB;
    let [secret, cluster] = cluster_api_viewer("contested");
    put(std::slice::from_ref(&cluster));
    let created = Timestamp::now().as_second();
    eventually("a later creation time", || Timestamp::now().as_second() > created);
    put(&[east(shapes::argocd, "capi-contested").remove(0), secret]);
    let described = || server.get(&format!("{CLUSTERS}/capi-contested"));
    eventually("the clash", || described().text().contains("NameClash"));
    eventually_eq(|| server.wait_until_ready("capi-contested")["spec"]["source"].take(), "cluster-api");

    hub.delete(&path(&cluster));
    serves_nothing(server, "capi-contested", "does not exist");
}

#[test]
fn a_misspelt_or_misplaced_access_mode_does_not_mean_impersonate() {
    let server = &SERVER_AND_HUB.0;
    for (name, field, key, value, cause) in [
        ("typo-in-value", "annotations", "kubefan.io/access", "Viewer", "must be viewer or impersonate"),
        ("typo-in-key", "annotations", "kubefan.io/acces", "viewer", "did you mean kubefan.io/access"),
        ("typo-in-prefix", "annotations", "kubefan.io/identityPrefix", "hub:", "did you mean kubefan.io/identity-"),
        ("as-label", "labels", "kubefan.io/access", "viewer", "must be an annotation"),
    ] {
        let mut objects = east(shapes::argocd, name);
        objects[0]["metadata"][field][key] = json!(value);
        put(&objects);
        serves_nothing(server, name, cause);
        assert_eq!(server.get(&format!("{CLUSTERS}/{name}")).ok()["spec"]["access"], "viewer");
    }

    let mut on_secret = east(shapes::cluster_api, "on-secret");
    on_secret[0]["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
    put(&on_secret);
    serves_nothing(server, "capi-on-secret", "must be set on its Cluster");

    let joined = Record::new("typo-in-joined", &fleet().east).annotation("kubefan.io/access", "impersonate");
    server.write(&joined.annotation("kubefan.io/identity-prefx", "hub:"));
    serves_nothing(server, "typo-in-joined", "did you mean kubefan.io/identity-prefix");
}

#[test]
fn a_record_that_cannot_be_decoded_costs_only_itself() {
    let (server, hub) = &*SERVER_AND_HUB;
    let [secret, mut cluster] = cluster_api_viewer("deep");
    put(&[cluster.clone(), secret]);
    server.wait_until_ready("capi-deep");

    cluster["spec"] = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    put(&[cluster]);
    put(&cluster_api_viewer("shallow"));
    becomes_unready("capi-deep", "the Cluster cannot be decoded");
    for server in [server, &hub.replica(FLAGS)] {
        serves_nothing(server, "capi-deep", "cannot be decoded");
        assert_eq!(server.wait_until_ready("capi-shallow")["spec"]["access"], "viewer");
    }
}

#[test]
fn members_and_fleets_are_not_ready_while_the_hub_refuses_to_list_their_settings() {
    let (server, hub) = import_hub::start();
    let mut unserved = east(shapes::karmada, "karmada");
    unserved[0]["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
    put_on(&hub, &unserved);
    put_on(&hub, &cluster_api_viewer("shop"));
    put_on(&hub, &[east(shapes::kubeadmiral, "admiral"), east(shapes::argocd, "argo")].concat());
    put_on(&hub, &east(shapes::cluster_profile, "shop"));
    put_on(&hub, &[fleets(json!({"prod": "selector: env=prod"}))]);
    server.write(&Record::new("joined", &fleet().east).label("env", "prod"));
    let causes = [
        ("capi-shop", "cannot list Clusters: clusters.cluster.x-k8s.io is forbidden"),
        ("karmada", "the hub does not serve them in cluster.karmada.io/v1alpha1"),
        ("admiral", "cannot list FederatedClusters"),
        ("argo", "cannot list Secrets: secrets is forbidden"),
        ("profiles-shop", "cannot list ClusterProfiles"),
        ("joined", "cannot list Secrets: secrets is forbidden"),
    ];
    causes.iter().for_each(|(name, _)| drop(server.wait_until_ready(name)));

    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    let only_secrets = json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list", "watch"]}]});
    hub.patch(&format!("{rbac}/namespaces/capi/roles/kubefan-import-cluster-api"), &only_secrets);
    serves_nothing(&hub.replica(FLAGS), causes[0].0, causes[0].1);

    hub.patch(&format!("{rbac}/namespaces/profiles/roles/kubefan-import-clusterprofile"), &only_secrets);
    hub.delete(&format!("{rbac}/clusterroles/kubefan-import-kubeadmiral"));
    hub.delete(&format!("{rbac}/namespaces/argocd/roles/kubefan-import-argocd"));
    hub.kubectl("delete roles --all -n kubefan-system").ok();
    let serve_karmada = |is_served: bool| {
        let definition = format!("{DEFINITIONS}/clusters.cluster.karmada.io");
        let mut versions = hub.get(&definition).ok()["spec"]["versions"].take();
        versions[0]["served"] = json!(is_served);
        hub.patch(&definition, &json!({"spec": {"versions": versions}}));
    };
    serve_karmada(false);
    // The hub authorizes a watch only when it starts.
    hub.restart();
    for (name, cause) in causes {
        serves_nothing(&server, name, cause);
    }
    let prod = || server.named_fleet("prod").get(PODS);
    eventually("the fleet's cause", || prod().text().contains("cannot read the ConfigMap kubefan-fleets"));
    assert!(prod().status >= 400);

    import_hub::install(&hub);
    serve_karmada(true);
    eventually_eq(|| prod().json()["items"].as_array().map(Vec::len), Some(causes.len()));
    assert_eq!(server.wait_until_ready("capi-shop")["spec"]["access"], "viewer");
}

#[test]
fn a_replica_that_cannot_list_a_source_says_so_in_every_fleet_and_gives_its_names_to_no_other_record() {
    let (server, hub) = import_hub::start();
    put_on(&hub, &cluster_api_viewer("shop"));
    put_on(&hub, &[fleets(json!({"prod": "{selector: env=prod, strict: true}"}))]);
    let created = Timestamp::now().as_second();
    eventually("a later creation time", || Timestamp::now().as_second() > created);
    let argocd_viewer = |name| {
        let mut secret = east(shapes::argocd, name).remove(0);
        secret["metadata"]["annotations"] = json!({"kubefan.io/access": "viewer"});
        secret
    };
    put_on(&hub, &[argocd_viewer("capi-shop"), argocd_viewer("unrelated")]);
    server.wait_until_ready("unrelated");

    hub.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/capi/roles/kubefan-import-cluster-api");
    let replica = hub.replica(FLAGS);
    replica.wait_until_ready("unrelated");
    serves_nothing(&replica, "capi-shop", "--import cluster-api=capi may have an older record of this name");
    assert!(replica.named_fleet("prod").get(PODS).refused(503).contains("unlisted-cluster-api-capi"));
    let by_label = replica.fleet().get(&format!("{PODS}?labelSelector=cluster.kubefan.io/env%3Dprod&strict=false"));
    assert!(by_label.header("kubefan-missing-clusters").contains("unlisted-cluster-api-capi"), "{by_label:?}");

    import_hub::install(&hub);
    eventually_eq(|| replica.get(CLUSTERS).names(), ["capi-shop", "unrelated"]);
    assert_eq!(replica.wait_until_ready("capi-shop")["spec"]["source"], "cluster-api");
}
