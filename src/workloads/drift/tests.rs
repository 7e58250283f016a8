use serde_json::json;

use super::*;

/// One line for each difference, with `*` after a value that has drifted.
fn diff(kind: &str, copy: impl Fn(&str) -> Value) -> Vec<String> {
    let objects = ["east", "north", "west"].map(|cluster| {
        let mut object = copy(cluster);
        object["metadata"]["name"] = format!("web@{cluster}").into();
        object["metadata"]["labels"]["kubefan.io/cluster"] = cluster.into();
        (cluster, object)
    });
    let copies: Vec<_> = objects.iter().map(|(cluster, object)| (*cluster, object)).collect();
    let describe =
        |it: &Variant| format!(" {}={}{}", it.clusters.join("+"), it.value, if it.drifted { "*" } else { "" });
    let line = |found: Difference| found.path + &found.variants.iter().map(describe).collect::<String>();
    differences(GroupKind::parse(kind), &copies).into_iter().map(line).collect()
}

#[test]
fn what_servers_and_the_fleet_view_set_is_no_difference() {
    let none: [&str; 0] = [];
    let deployment = |cluster: &str| {
        let labels = json!({"app": "web", "kubefan.io/cluster": cluster});
        let mut metadata = json!({"uid": cluster, "generation": cluster.len(), "managedFields": [cluster]});
        if cluster == "west" {
            metadata["annotations"] = json!({"deployment.kubernetes.io/revision": "7"});
        }
        let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
        json!({"metadata": metadata, "spec": spec, "status": {"replicas": cluster.len()}})
    };
    assert_eq!(diff("Deployment.apps", deployment), none);
    let pod = |cluster: &str| {
        let claim = json!({"name": "data", "persistentVolumeClaim": {"claimName": format!("data@{cluster}")}});
        json!({"spec": {"nodeName": cluster, "volumes": [claim, {"name": format!("kube-api-access-{cluster}")}]}})
    };
    assert_eq!(diff("Pod", pod), none);
    let service = |cluster: &str| json!({"spec": {"clusterIP": cluster, "ports": [{"nodePort": cluster.len()}]}});
    assert_eq!(diff("Service", service), none);
}

#[test]
fn an_authors_own_at_sign_is_compared_as_written() {
    let none: [&str; 0] = [];
    let binding = |cluster: &str| {
        let account = json!({"kind": "ServiceAccount", "name": format!("web@{cluster}")});
        json!({"subjects": [account, {"kind": "User", "name": "admin@east"}]})
    };
    assert_eq!(diff("RoleBinding.rbac.authorization.k8s.io", binding), none);
    for (kind, key) in [("ConfigMap", "data"), ("StorageClass.storage.k8s.io", "parameters"), ("W.example.com", "spec")]
    {
        assert_eq!(diff(kind, |_| json!({key: {"secretName": "admin@east"}})), none);
        assert_eq!(diff(kind, |cluster| json!({key: {"secretName": format!("admin@{cluster}")}})).len(), 1, "{kind}");
    }
}

#[test]
fn references_and_selectors_that_differ_are_shown_as_on_the_members() {
    let pod = |cluster: &str| {
        let name = format!("{}@{cluster}", if cluster == "west" { "old" } else { "web" });
        json!({"spec": {"serviceAccountName": name}})
    };
    assert_eq!(diff("Pod", pod), [r#"spec.serviceAccountName east+north="web" west="old"*"#]);
    let budget = |cluster: &str| match cluster {
        "west" => json!({"spec": {"selector": {"matchLabels": {"kubefan.io/cluster": cluster}}}}),
        _ => json!({"spec": {}}),
    };
    assert_eq!(diff("PodDisruptionBudget.policy", budget), ["spec.selector east+north=null west={}*"]);
}

#[test]
fn a_headless_service_differs_from_one_with_an_address() {
    let service = |cluster: &str| json!({"spec": {"clusterIP": if cluster == "west" { "None" } else { cluster }}});
    assert_eq!(diff("Service", service), [r#"spec.clusterIP east+north=null west="None"*"#]);
}

#[test]
fn elements_are_matched_by_name_and_the_minority_has_drifted() {
    let pod = |cluster: &str| match cluster {
        "north" => json!({"spec": {"containers": [{"name": "proxy", "image": "p"}, {"name": "web", "image": "1"}]}}),
        _ => json!({"spec": {"containers": [{"name": "web", "image": "2"}]}}),
    };
    let wanted = [
        r#"spec.containers[proxy] east+west=null north={"image":"p","name":"proxy"}*"#,
        r#"spec.containers[web].image east+west="2" north="1"*"#,
    ];
    assert_eq!(diff("Pod", pod), wanted);
}

#[test]
fn the_order_of_init_containers_and_an_empty_object_both_count() {
    let pod = |cluster: &str| match cluster {
        "east" => json!({"spec": {"initContainers": [{"name": "b"}, {"name": "a"}], "selector": {}}}),
        _ => json!({"spec": {"initContainers": [{"name": "a"}, {"name": "b"}]}}),
    };
    let order = r#"spec.initContainers[*].name north+west=["a","b"] east=["b","a"]*"#;
    assert_eq!(diff("Widget.example", pod), [order, "spec.selector north+west=null east={}*"]);
}

#[test]
fn with_no_majority_every_copy_has_drifted() {
    let map = |cluster: &str| json!({"data": {"app.conf": cluster}});
    assert_eq!(diff("ConfigMap", map), [r#"data."app.conf" east="east"* north="north"* west="west"*"#]);
}

#[test]
fn a_secret_shows_which_copies_agree_and_never_a_value() {
    let secret = |cluster: &str| json!({"data": {"password": if cluster == "west" { "b2xk" } else { "bmV3" }}});
    assert_eq!(diff("Secret", secret), [r#"data.password east+north="(secret value 1)" west="(secret value 2)"*"#]);
}

/// West has the second list.
fn diff_of_env(usual: &[&str], west: &[&str]) -> Vec<String> {
    diff("Pod", |cluster| {
        let entries = if cluster == "west" { west } else { usual }.iter().map(|entry| entry.split_once('=').unwrap());
        let env: Vec<_> = entries.map(|(name, value)| json!({"name": name, "value": value})).collect();
        json!({"spec": {"containers": [{"name": "a", "env": env}]}})
    })
}

#[test]
fn the_order_of_variables_differs_only_where_one_refers_to_another() {
    let found = diff_of_env(&["HOST=db", "URL=http://$(HOST)"], &["URL=http://$(HOST)", "HOST=db"]);
    assert_eq!(found.len(), 1, "{found:?}");
    assert!(found[0].ends_with(r#" east+north=["HOST","URL"] west=["URL","HOST"]*"#), "{found:?}");

    assert_eq!(diff_of_env(&["HOST=db", "URL=$$(HOST)"], &["URL=$$(HOST)", "HOST=db"]), [""; 0]);
}

#[test]
fn of_a_variable_that_is_set_twice_the_last_value_counts() {
    let found = diff_of_env(&["A=1", "B=1"], &["A=1", "A=2", "B=1"]);
    assert_eq!(found, [r#"spec.containers[a].env[A].value east+north="1" west="2"*"#]);
    assert_eq!(diff_of_env(&["A=2"], &["A=1", "A=2"]), [""; 0]);

    let found = diff_of_env(&["A=1", "B=$(A)", "A=3"], &["A=2", "B=$(A)", "A=3"]);
    assert_eq!(found, [r#"spec.containers[a].env[A].value east+north="1" west="2"*"#]);
}

#[test]
fn one_amount_in_two_notations_is_no_difference() {
    let differs = |usual: Value, west: Value| {
        !diff("W.example.com", |cluster| json!({"spec": if cluster == "west" { &west } else { &usual }})).is_empty()
    };

    assert!(!differs(json!({"limits": {"memory": "1Gi"}}), json!({"limits": {"memory": "1073741824"}})));
    assert!(!differs(json!({"cpu": "500m"}), json!({"cpu": 0.5})));
    assert!(differs(json!({"limits": {"memory": "1Gi"}}), json!({"limits": {"memory": "1G"}})));
    assert!(differs(json!({"version": "1.1"}), json!({"version": "1.10"})));
}
