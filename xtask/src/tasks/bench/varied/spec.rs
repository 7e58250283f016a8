//! A workload's pod template, drawn at random.

use serde_json::{Value, json};

use super::random::Random;
use super::template::{array, object, only_if, quoted};

pub const SERVICES: [&str; 30] = [
    "accounts",
    "ads",
    "audit",
    "basket",
    "billing",
    "catalog",
    "checkout",
    "coupons",
    "delivery",
    "email",
    "fraud",
    "geo",
    "identity",
    "images",
    "inventory",
    "invoices",
    "ledger",
    "loyalty",
    "orders",
    "payments",
    "pricing",
    "profiles",
    "ranking",
    "refunds",
    "reports",
    "reviews",
    "search",
    "sessions",
    "tax",
    "warehouse",
];
const REGISTRIES: [&str; 4] =
    ["registry.example", "images.corp.example/prod", "eu.mirror.example/platform", "oci.build.example:5000"];
const SIDECARS: [&str; 5] = ["envoy", "fluent-bit", "otel-agent", "sql-proxy", "vault-agent"];
const SETTINGS: [&str; 10] =
    ["URL", "ENDPOINT", "TIMEOUT_MS", "POOL_SIZE", "TOPIC", "BUCKET", "TOKEN", "CLIENT_ID", "ENABLED", "INSTANCE"];
const FLAGS: [&str; 8] =
    ["workers", "max-connections", "cache-size", "batch-size", "queue-depth", "retries", "shards", "grace-seconds"];
const TOKEN_MOUNT: &str = r#"{"name":"kube-api-access-<VolumeSuffix>","readOnly":true,"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount"}"#;
const TOKEN_VOLUME: &str = concat!(
    r#"{"name":"kube-api-access-<VolumeSuffix>","projected":{"sources":["#,
    r#"{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},"#,
    r#"{"configMap":{"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}},"#,
    r#"{"downwardAPI":{"items":[{"path":"namespace","fieldRef":{"apiVersion":"v1","fieldPath":"metadata.namespace"}}]}}"#,
    r#"],"defaultMode":420}}"#
);

pub struct Container {
    pub name: String,
    pub image: String,
    json: String,
}

pub struct Spec {
    pub init_containers: Vec<Container>,
    /// The first is the application.
    pub containers: Vec<Container>,
    pub json: String,
}

impl Spec {
    pub fn new(random: &mut Random, application: &str, has_rare_image: bool) -> Spec {
        let volumes = if random.chance(35) { random.several(&["config", "tls", "tmp", "data"], 1, 2) } else { vec![] };
        let image =
            if has_rare_image { "registry.example/log4j:2.14.1".to_owned() } else { image(random, application) };
        let mut containers = vec![main_container(random, application, image, &volumes)];
        if random.chance(12) {
            let name = random.pick(&SIDECARS);
            containers.push(small_container(random, name));
        }
        let init_containers = Vec::from_iter(random.chance(6).then(|| small_container(random, "migrate")));
        let volumes: Vec<String> = volumes.iter().map(|name| volume(random, application, name)).collect();
        let pool = random.chance(25).then(|| random.pick(&["general", "memory", "compute", "spot", "arm"]));
        let account = quoted(if random.chance(60) { application } else { "default" });
        let user = 1000 + random.below(9000);
        let security = if random.chance(25) { json!({"fsGroup": user, "runAsUser": user}) } else { json!({}) };
        let json = object([
            ("volumes", array(volumes.iter().map(String::as_str).chain([TOKEN_VOLUME]))),
            ("initContainers", array(init_containers.iter().map(|container| &container.json))),
            ("containers", array(containers.iter().map(|container| &container.json))),
            ("restartPolicy", quoted("Always")),
            ("terminationGracePeriodSeconds", random.pick(&[30, 30, 30, 10, 45, 60, 120]).to_string()),
            ("dnsPolicy", quoted("ClusterFirst")),
            ("nodeSelector", only_if(pool.is_some(), json!({"pool": pool}))),
            ("serviceAccountName", account.clone()),
            ("serviceAccount", account),
            ("nodeName", quoted("<Node>")),
            ("securityContext", security.to_string()),
            ("schedulerName", quoted("default-scheduler")),
            ("tolerations", tolerations(pool)),
            ("priority", "0".to_owned()),
            ("enableServiceLinks", random.chance(80).to_string()),
            ("preemptionPolicy", quoted("PreemptLowerPriority")),
        ]);
        Spec { init_containers, containers, json }
    }
}

fn main_container(random: &mut Random, name: &str, image: String, volumes: &[&str]) -> Container {
    let port = random.pick(&[80, 3000, 5000, 8000, 8080, 8443, 9000]) + random.below(4);
    let flags = random.several(&FLAGS, 0, 3);
    let services = random.several(&SERVICES, 0, 5);
    let mounts = volumes.iter().map(|volume| format!(r#"{{"name":"{volume}","mountPath":"/srv/{name}/{volume}"}}"#));
    let json = object([
        ("name", quoted(name)),
        ("image", quoted(&image)),
        ("args", array(flags.iter().map(|flag| quoted(format!("--{flag}={}", 1 + random.below(512)))))),
        (
            "ports",
            only_if(random.chance(70), format!(r#"[{{"name":"http","containerPort":{port},"protocol":"TCP"}}]"#)),
        ),
        ("env", array(services.iter().map(|service| variable(random, service)))),
        ("resources", resources(random)),
        ("volumeMounts", array(mounts.chain([TOKEN_MOUNT.to_owned()]))),
        ("livenessProbe", only_if(random.chance(30), probe(random, port))),
        ("readinessProbe", only_if(random.chance(50), probe(random, port))),
        ("terminationMessagePath", quoted("/dev/termination-log")),
        ("terminationMessagePolicy", quoted(random.pick(&["File", "File", "FallbackToLogsOnError"]))),
        ("imagePullPolicy", quoted(random.pick(&["IfNotPresent", "IfNotPresent", "Always"]))),
        ("securityContext", only_if(random.chance(15), r#"{"runAsNonRoot":true,"readOnlyRootFilesystem":true}"#)),
    ]);
    Container { name: name.to_owned(), image, json }
}

fn small_container(random: &mut Random, name: &str) -> Container {
    let image = image(random, name);
    let json = object([
        ("name", quoted(name)),
        ("image", quoted(&image)),
        ("args", array([quoted(format!("--config=/etc/{name}/{}.yaml", random.pick(&SERVICES)))])),
        ("resources", resources(random)),
        ("volumeMounts", array([TOKEN_MOUNT])),
        ("terminationMessagePath", quoted("/dev/termination-log")),
        ("terminationMessagePolicy", quoted("File")),
        ("imagePullPolicy", quoted("IfNotPresent")),
    ]);
    Container { name: name.to_owned(), image, json }
}

fn image(random: &mut Random, name: &str) -> String {
    let tag = match random.chance(60) {
        true => format!("v{}.{}.{}", random.below(8), random.below(40), random.below(20)),
        false => format!("main-{}", random.hex(12)),
    };
    format!("{}/{name}:{tag}", random.pick(&REGISTRIES))
}

fn variable(random: &mut Random, service: &str) -> Value {
    let setting = random.pick(&SETTINGS);
    let name = format!("{}_{setting}", service.to_uppercase());
    let source = |source: Value| json!({"name": name, "valueFrom": source});
    let value = match setting {
        "TOKEN" => return source(json!({"secretKeyRef": {"name": format!("{service}-access"), "key": "token"}})),
        "INSTANCE" => return source(json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}})),
        "URL" => format!("https://{service}.<Cluster>.corp.example/v{}", 1 + random.below(3)),
        "ENDPOINT" => format!("{service}.svc.cluster.local:{}", 5000 + random.below(5000)),
        "TOPIC" | "BUCKET" => format!("{service}-{}-{}", random.pick(&SERVICES), random.letters(6)),
        "CLIENT_ID" => random.hex(24),
        "ENABLED" => random.chance(50).to_string(),
        _ => (5 * (1 + random.below(400))).to_string(),
    };
    json!({"name": name, "value": value})
}

fn resources(random: &mut Random) -> String {
    let millicores = 25 * (1 + random.below(39));
    let mebibytes = 32 * (1 + random.below(15));
    object([
        ("limits", only_if(random.chance(50), json!({"memory": format!("{}Mi", 2 * mebibytes)}))),
        ("requests", json!({"cpu": format!("{millicores}m"), "memory": format!("{mebibytes}Mi")}).to_string()),
    ])
}

fn probe(random: &mut Random, port: usize) -> String {
    let path = random.pick(&["/healthz", "/ready", "/-/healthy", "/actuator/health", "/status", "/ping"]);
    let (handler, action) = match random.chance(75) {
        true => ("httpGet", json!({"path": path, "port": port, "scheme": "HTTP"})),
        false => ("tcpSocket", json!({"port": port})),
    };
    object([
        (handler, action.to_string()),
        ("timeoutSeconds", (1 + random.below(5)).to_string()),
        ("periodSeconds", random.pick(&[5, 10, 15, 30]).to_string()),
        ("successThreshold", "1".to_owned()),
        ("failureThreshold", (2 + random.below(5)).to_string()),
    ])
}

fn volume(random: &mut Random, application: &str, name: &str) -> String {
    let (kind, source) = match name {
        "config" => ("configMap", json!({"name": format!("{application}-{}", random.letters(10)), "defaultMode": 420})),
        "tls" => ("secret", json!({"secretName": format!("{application}-tls"), "defaultMode": 420})),
        "data" => ("persistentVolumeClaim", json!({"claimName": format!("{application}-data")})),
        _ => ("emptyDir", json!({})),
    };
    object([("name", quoted(name)), (kind, source.to_string())])
}

fn tolerations(pool: Option<&str>) -> String {
    let own = pool.map(|pool| format!(r#"{{"key":"pool","operator":"Equal","value":"{pool}","effect":"NoSchedule"}}"#));
    let defaults = ["not-ready", "unreachable"].map(|taint| {
        format!(
            r#"{{"key":"node.kubernetes.io/{taint}","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}}"#
        )
    });
    array(own.into_iter().chain(defaults))
}
