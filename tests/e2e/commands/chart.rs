//! The Helm chart renders the same objects as the plain manifests.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::programs::{self, Tool, Version};
use xtask::{Command, Output, eventually_eq, scratch_file, scratch_folder};

use crate::exclusive::exclusive_hub;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const LAST_RELEASE: &str = include_str!("../../fixtures/installation.yaml");

/// By kind, namespace and name.
pub type Objects = BTreeMap<String, Value>;

fn parse(yaml: &str) -> Objects {
    let key = |it: &Value| format!("{} {} {}", it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]);
    serde_saphyr::from_multiple::<Value>(yaml).unwrap().into_iter().map(|object| (key(&object), object)).collect()
}

pub fn kustomized(folder: &str) -> Objects {
    let kubectl = programs::kubernetes(Version::Current).unwrap().kubectl;
    parse(&Command::new(kubectl).folder(REPOSITORY).words(&format!("kustomize {folder}")).run().ok())
}

pub fn helm(words: &str) -> Command {
    Command::new(Tool::Helm.path().unwrap()).tuned_for_go().folder(REPOSITORY).words(words)
}

pub fn template(values: &str) -> Output {
    helm(&format!("template any deploy/chart -n kubefan-system --set image=kubefan {values}")).run()
}

pub fn templated(values: &str) -> Objects {
    parse(&template(values).ok())
}

#[test]
fn the_chart_has_not_drifted_from_the_manifests() {
    for (folder, values) in [("deploy", ""), ("certs", "--set certManager=true")] {
        let mut plain = kustomized(folder);
        let chart = templated(values);
        plain.retain(|_, object| object["kind"] != "Namespace");
        assert_eq!(Vec::from_iter(chart.keys()), Vec::from_iter(plain.keys()), "{folder}");
        for (key, object) in plain {
            assert_eq!(chart[&key], object, "{folder}: {key}");
        }
    }
    let about: Value = serde_saphyr::from_str(include_str!("../../../deploy/chart/Chart.yaml")).unwrap();
    assert_eq!([&about["version"], &about["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn the_plain_manifests_are_as_rendered_from_the_chart() {
    for manifest in xtask::render_manifests().unwrap() {
        assert_eq!(fs::read_to_string(manifest.path).unwrap(), manifest.content, "run `cargo xtask generate`");
    }
}

#[test]
fn the_chart_refuses_wrong_values() {
    for (values, cause) in [
        ("--set image=", "no image of kubefan is published"),
        ("--set replica=3", "replica"),
        ("--set port=443", "port"),
        ("--set port=10250,hostNetwork=true", "the kubelet's"),
        ("--set networkPolicy.enabled=true,hostNetwork=true", "does not apply"),
        ("--set imports={rancher}", "the sources are"),
        ("--set imports={cluster-api}", "name the namespaces"),
        ("--set imports={argocd=A}", "not the name of a namespace"),
        ("--set imports={argocd=kubefan-system}", "own namespace"),
        ("--set cache.type=pods", "type"),
        ("--set cache.types={pods/log}", "cache"),
        ("--set cache.types={pods,Secret}", "Secrets are never cached"),
        ("--set cache.memory=1Gi", "needs cache.types"),
        ("--set cache.types={pods} --set cache.memory=lots", "write a quantity"),
        ("--set cache.types={pods} --set cache.memory=0", "at least"),
        ("--set cache.types={pods} --set cache.memory=1Gi --set resources.limits.memory=2Gi", "1024Mi (half of"),
        ("--set cache.types={pods} --set cache.memory=1Gi --set serveFlags={--memory-budget,1.25Gi}", "1280Mi (--mem"),
    ] {
        let complaint = template(values).failed();
        assert!(complaint.contains(cause), "{values}: {complaint}");
    }
}

#[test]
fn the_values_of_an_older_release_render_the_same_objects() {
    // `helm upgrade --reuse-values` gives the chart none of its newer defaults.
    assert_eq!(templated("--set port=null,hostNetwork=null,networkPolicy=null,monitoring=null"), templated(""));
}

#[test]
fn the_chart_keeps_resources_that_the_user_has_set_beside_a_cache() {
    for (values, request, limit) in [
        ("--set resources.limits.memory=4Gi --set cache.memory=1536Mi", "1664Mi", json!("4Gi")),
        ("--set resources.limits.memory=150Mi", "150Mi", json!("150Mi")),
        ("--set resources.requests.memory=1Gi --set cache.memory=512Mi", "1Gi", json!("1280Mi")),
        ("--set resources.limits=null --set cache.memory=1073741824", "1152Mi", json!(null)),
    ] {
        let objects = templated(&format!("--set cache.types={{pods}} {values}"));
        let deployment = objects.values().find(|object| object["kind"] == "Deployment").unwrap();
        let resources = &deployment["spec"]["template"]["spec"]["containers"][0]["resources"];
        assert_eq!([&resources["requests"]["memory"], &resources["limits"]["memory"]], [&json!(request), &limit]);
    }
}

#[test]
fn helm_installs_under_the_restricted_level_and_an_upgrade_keeps_the_certificate_and_the_values() {
    let hub = exclusive_hub();
    hub.create_namespace("helmed");
    hub.kubectl("label namespace helmed pod-security.kubernetes.io/enforce=restricted").ok();
    let helm = |words: &str| helm(&format!("{words} -n helmed")).env("KUBECONFIG", hub.kubeconfig()).run().ok();
    helm("install fan deploy/chart --set image=kubefan,replicas=3");

    // Pod Security only warns of a Deployment. It is the pods that it refuses.
    let mut pod = hub.get("/apis/apps/v1/namespaces/helmed/deployments/kubefan").ok()["spec"]["template"].take();
    pod["metadata"]["name"] = "kubefan".into();
    let pods = "/api/v1/namespaces/helmed/pods?dryRun=All";
    let mut lax = pod.clone();
    lax["spec"]["securityContext"].take();
    eventually_eq(|| hub.post(pods, &lax).status, 403);
    hub.create(pods, &pod);

    let secret = "/api/v1/namespaces/helmed/secrets/kubefan-tls";
    hub.patch(secret, &json!({"data": {"ca.crt": "a2VwdA=="}}));
    helm("upgrade fan deploy/chart --reset-then-reuse-values --set image=kubefan:2");
    assert_eq!(hub.get(secret).ok()["data"]["ca.crt"], "a2VwdA==");
    assert_eq!(hub.get("/apis/apps/v1/namespaces/helmed/deployments/kubefan").ok()["spec"]["replicas"], 3);

    for flags in ["-n helmed --external localhost:1", "--image kubefan:3"] {
        assert!(hub.kubefan(&format!("install {flags}")).failed().contains("`helm upgrade`"));
    }
    helm("uninstall fan");
}

#[test]
fn a_helm_upgrade_from_the_last_release_keeps_its_api_services_until_it_is_uninstalled() {
    let hub = exclusive_hub();
    hub.apply("{apiVersion: v1, kind: Namespace, metadata: {name: imported}}");
    let old_chart = scratch_folder("chart");
    fs::create_dir(old_chart.join("templates")).unwrap();
    fs::write(old_chart.join("Chart.yaml"), "{apiVersion: v2, name: kubefan, version: 0.1.0}").unwrap();
    fs::write(old_chart.join("templates/all.yaml"), LAST_RELEASE).unwrap();
    let helm = |words: &str| helm(&format!("{words} -n kubefan-system")).env("KUBECONFIG", hub.kubeconfig()).run().ok();
    helm(&format!("install fan '{}'", old_chart.display()));

    hub.kubectl(r#"patch apiservice v1alpha1.fleet.kubefan.io -p '{"spec": {"caBundle": "a2VwdA=="}}'"#).ok();
    let fields = "jsonpath={..metadata.uid}{..spec.caBundle}";
    let api_services = || hub.kubectl(&format!("get apiservices -l app.kubernetes.io/name=kubefan -o {fields}")).ok();
    let before = api_services();
    assert!(before.ends_with("a2VwdA=="), "{before}");
    for image in ["kubefan:2", "kubefan:3"] {
        helm(&format!("upgrade fan deploy/chart --set image={image}"));
        assert_eq!(api_services(), before);
    }
    helm("uninstall fan");
    assert_eq!(api_services(), "");
}

#[test]
fn the_chart_brings_a_plugin_and_its_provider_into_a_restricted_pod() {
    let values = json!({
        "credentialPlugins": [{"name": "argocd-k8s-auth", "image": "argocd", "path": "/usr/local/bin/argocd"}],
        "credentialProviders": [{
            "name": "aws",
            "servers": ["https://*.eks.example"],
            "execConfig": {
                "apiVersion": "client.authentication.k8s.io/v1beta1",
                "command": "/plugins/argocd-k8s-auth",
                "args": ["aws", "--cluster-name=$(CLUSTER_NAME)"],
            },
        }],
        "podLabels": {"azure.workload.identity/use": true},
        "serviceAccountAnnotations": {"eks.amazonaws.com/role-arn": "arn"},
    });
    let objects = templated(&format!("-f '{}'", scratch_file("values.json", values.to_string()).display()));
    let of_kind = |kind: &'static str| objects.values().filter(move |object| object["kind"] == kind);
    let mut pod = of_kind("Deployment").next().unwrap()["spec"]["template"].clone();
    assert_eq!(
        pod["spec"]["initContainers"][0]["command"],
        json!(["cp", "-L", "/usr/local/bin/argocd", "/plugins/argocd-k8s-auth"])
    );
    assert_eq!(pod["metadata"]["labels"]["azure.workload.identity/use"], "true");
    assert_eq!(
        of_kind("ServiceAccount").next().unwrap()["metadata"]["annotations"],
        values["serviceAccountAnnotations"]
    );

    let hub = crate::shared::hub();
    let file = of_kind("Secret").find_map(|secret| secret["data"]["providers.json"].as_str()).unwrap();
    hub.sandbox(&format!(
        "--credential-providers '{}'",
        scratch_file("providers.json", STANDARD.decode(file).unwrap()).display()
    ));
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    hub.create("/api/v1/namespaces", &json!({"metadata": {"name": "plugged", "labels": labels}}));
    pod["metadata"]["name"] = "kubefan".into();
    hub.create("/api/v1/namespaces/plugged/pods?dryRun=All", &pod);
}

#[test]
fn the_chart_takes_a_file_of_health_rules_as_its_values() {
    let objects = templated("-f tests/fixtures/health-rules.yaml");
    let file = objects.values().find_map(|object| object["data"]["rules.yaml"].as_str()).unwrap();
    let deployment = objects.values().find(|object| object["kind"] == "Deployment").unwrap().to_string();
    for part in ["--health-rules=/etc/kubefan/health/rules.yaml", r#""/etc/kubefan/health""#, "kubefan-health-rules"] {
        assert!(deployment.contains(part), "{part}: {deployment}");
    }

    let server =
        crate::shared::hub().sandbox(&format!("--health-rules '{}'", scratch_file("rules.yaml", file).display()));
    assert_eq!(server.fleet().get("/healthrules").ok()[0]["rules"][2]["when"], "!status.glow");
}
