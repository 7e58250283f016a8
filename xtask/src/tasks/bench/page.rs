//! `kubefan ui` in Chromium, on a large fleet with the cache on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::{Browser, Cluster, Record, Relay, Scripted, Type, eventually_eq, wait_for};

use super::report::{Report, Samples};
use super::setup::{CLUSTERS, Setup, create_all, member_name};
use super::usage::peak_mebibytes;

pub const TYPES: [(&str, &str, &str); 5] = [
    ("apps/v1", "deployments", "Deployment"),
    ("apps/v1", "statefulsets", "StatefulSet"),
    ("apps/v1", "daemonsets", "DaemonSet"),
    ("batch/v1", "cronjobs", "CronJob"),
    ("batch/v1", "jobs", "Job"),
];
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

/// Evaluates to the milliseconds from each `step` until the page has been drawn again.
fn timed_frames(steps: usize, step: &str) -> String {
    format!(
        "(async () => {{
            const drawn = () => new Promise((end) => requestAnimationFrame(() => setTimeout(end)));
            const times = [];
            for (let step = 0; step < {steps}; step++) {{
                await drawn();
                const began = performance.now();
                {step};
                await drawn();
                times.push(performance.now() - began);
            }}
            return times;
        }})()"
    )
}

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let clusters = setup.size(200, 13);
    let workloads = setup.size(2000, 120);
    let template = recorded_deployment(&setup.hub);
    let mut objects = 0;
    let mut object_bytes = 0;
    let members: Vec<_> = (0..clusters).map(|_| Scripted::start()).collect();
    for (cluster, member) in members.iter().enumerate() {
        member.use_real_tokens();
        TYPES.into_iter().for_each(|(version, plural, kind)| member.offer(Type::namespaced(version, plural, kind)));
        for workload in (0..workloads).filter(|workload| workload % 40 == 0 || (workload + cluster) % 13 == 0) {
            let object = deployment(&template, workload, cluster);
            objects += 1;
            object_bytes += object.to_string().len();
            member.put("deployments", object);
        }
    }
    let server = setup.hub.sandbox("--cache deployments,statefulsets,daemonsets,cronjobs,jobs,pods");
    let record = |(index, member): (usize, &Scripted)| {
        let record = Record::new(&member_name(index), member).label("env", ["prod", "staging", "dev"][index % 3]);
        record.label("region", &format!("region-{}", index % 10)).into_secret()
    };
    create_all(
        &setup.hub,
        &format!("/api/v1/namespaces/{}/secrets", server.namespace()),
        members.iter().enumerate().map(record),
    )?;
    wait_for("every type of every member in the cache", || {
        let listed = server.get(CLUSTERS).ok();
        let caches = listed["items"].as_array().into_iter().flatten().filter_map(|it| it["status"]["cache"].as_array());
        let (current, others): (Vec<_>, Vec<_>) = caches.flatten().partition(|cache| cache["state"] == "Current");
        (current.len() == clusters * (TYPES.len() + 1)).then_some(()).ok_or(json!(others.first()))
    });

    let ui = server.kubefan_command("ui --no-open").spawn();
    ui.wait_for_output("Ctrl-C");
    let printed = ui.stdout();
    let address =
        printed.lines().next().and_then(|line| line.rsplit_once(':')?.1.split_once('/')).context("no address")?;
    let relay = Relay::to(address.0.parse()?);
    let browser = Browser::start();
    let began = Instant::now();
    browser.open(&format!("http://127.0.0.1:{}/applications{}", relay.port(), address.1));
    let counted = || browser.texts(".tiles b").first().and_then(|count| count.replace(',', "").parse().ok());
    eventually_eq(counted, Some(workloads));
    let loaded = format!("{:.1} s", began.elapsed().as_secs_f64());
    report.figure(&format!("{workloads} workloads in {objects} copies on {clusters} members: until shown"), loaded);

    let frames = |step: &str| -> Result<Samples> {
        let times: Vec<f64> = serde_json::from_value(browser.evaluate(&timed_frames(60, step)))?;
        Ok(Samples::new(times.into_iter().map(|time| Duration::from_secs_f64(time / 1000.0))))
    };
    let idle = frames("")?;
    let scrolling = frames("document.querySelector('.matrix').scrollTop += 90")?;
    ensure!(!browser.texts(".matrix tbody th")[0].starts_with("service-0000"), "the table did not scroll");
    let typing = frames(
        "const field = document.querySelector('[name=q]');
        field.value = 'service-0004'.slice(0, 12 - Math.abs(11 - step % 24));
        field.dispatchEvent(new Event('input'))",
    )?;
    ensure!(browser.texts(".matrix tbody th").len() == 1, "typing did not filter the table");
    for (what, samples) in [("Scrolling", &scrolling), ("Typing", &typing)] {
        report.ratio(&format!("{what}: from a step to its frame, against an idle frame"), [samples, &idle], None);
        report.at_most(&format!("{what}: the 95th percentile"), samples.at(0.95) * 1000.0, 100.0, "ms");
    }

    for step in 0..setup.size(300, 3) {
        let mut object = deployment(&template, 40 * (step % 3), step % clusters);
        object["spec"]["template"]["spec"]["containers"][0]["image"] = json!("example.com/service:next");
        members[step % clusters].put("deployments", object);
        sleep(Duration::from_millis(100));
    }
    browser.click("[name=q]");
    browser.press(&format!("{}:next", "\u{e003}".repeat(12)));
    eventually_eq(|| browser.texts(".matrix tbody th").len(), 3);
    let received = relay.answered_bytes() as f64;
    let megabytes = object_bytes as f64 / 1e6;
    let what =
        format!("Bytes that the page received ({:.2} MB), against the objects' {megabytes:.0} MB", received / 1e6);
    report.at_most(&what, 100.0 * received / object_bytes as f64, 5.0, "%");
    report.figure("Peak memory of `kubefan ui`", format!("{:.0} MiB", peak_mebibytes(ui.id())?));
    Ok(())
}

/// With the defaults and managed fields of a real kube-apiserver.
pub fn recorded_deployment(cluster: &Cluster) -> Value {
    let labels = json!({"app": "service"});
    let resources = json!({"requests": {"cpu": "100m", "memory": "128Mi"}});
    let container =
        json!({"name": "main", "image": "service", "resources": resources, "env": [{"name": "MODE", "value": "live"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template});
    cluster.create(DEPLOYMENTS, &json!({"metadata": {"generateName": "recorded-", "labels": labels}, "spec": spec}))
}

/// About one copy in ten has an older image, and one in fifty is not ready.
pub fn deployment(template: &Value, workload: usize, cluster: usize) -> Value {
    let mut object = template.clone();
    let mixed = workload * 31 + cluster * 17;
    object["metadata"]["name"] = json!(format!("service-{workload:04}"));
    object["metadata"]["namespace"] = json!(format!("team-{:02}", workload / 40));
    object["metadata"]["uid"] = json!(format!("{workload:018}-{cluster:017}"));
    let image = format!("example.com/service-{workload:04}:1.{}.{}", workload % 9, u8::from(!mixed.is_multiple_of(10)));
    object["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
    let ready = if mixed % 50 == 1 { 1 } else { 3 };
    object["status"] = json!({"observedGeneration": 1, "replicas": 3, "updatedReplicas": 3, "readyReplicas": ready, "availableReplicas": ready});
    object
}
