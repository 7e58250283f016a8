//! Pods as plain structs, and what each query means for them, with no JSON and no parser.

use std::cmp::Ordering;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Pod {
    pub cluster: String,
    pub name: String,
    phase: &'static str,
    tier: Option<&'static str>,
    /// Each has an image, a restart count and a memory limit in MiB.
    containers: Vec<(&'static str, u64, u64)>,
    init_image: Option<&'static str>,
    /// Its `spec` is a string.
    is_odd: bool,
}

pub type Term = (&'static str, fn(&Pod) -> bool);
/// The key's values, each as it is counted and as it is sorted.
pub type Key = (&'static str, fn(&Pod) -> Vec<(String, u64)>);

/// The key's amounts, as plain numbers.
pub type Summed = (&'static str, fn(&Pod) -> Vec<u64>);

const IMAGES: &[&str] = &["log4j:2.14", "log4j:2.17", "web,\"1\""];

pub const TERMS: &[Term] = &[
    ("status.phase=Running", |pod| pod.phase == "Running"),
    ("status.phase!=Failed", |pod| pod.phase != "Failed"),
    ("STATUS=~^(Fail|Pend)", |pod| pod.phase != "Running"),
    ("RESTARTS>3", |pod| pod.own_restarts() > 3),
    ("RESTARTS=2", |pod| pod.own_restarts() == 2),
    ("restarts<=4", |pod| pod.own_restarts() <= 4),
    (r"image=~log4j:2\.1[0-4]", |pod| pod.images().contains(&"log4j:2.14")),
    (r#"image!=web\,"1""#, |pod| !pod.images().contains(&"web,\"1\"")),
    ("spec.containers[-1].image!~17", |pod| pod.specs().last().is_none_or(|it| it.0 != "log4j:2.17")),
    ("spec.containers[*].resources.limits.memory>=0.5Gi", |pod| pod.specs().iter().any(|it| it.2 >= 512)),
    (r#"spec.containers[?(@.image=="log4j:2.17")]..memory<1Gi"#, |pod| {
        pod.specs().iter().any(|it| it.0 == "log4j:2.17" && it.2 < 1024)
    }),
    ("metadata.labels.tier=~o", |pod| pod.tier == Some("front")),
    ("metadata.labels['tier']=", |pod| pod.tier.is_none()),
    ("name|image=~1$", |pod| pod.name.ends_with('1')),
    ("NAME=~[02468]@m[01]", |pod| pod.name.ends_with(['0', '2', '4', '6', '8']) && pod.cluster.as_str() < "m2"),
    ("name!=p1@m0", |pod| (pod.name.as_str(), pod.cluster.as_str()) != ("p1", "m0")),
    ("CLUSTER!~1", |pod| pod.cluster != "m1"),
    ("CLUSTER!=m2", |pod| pod.cluster != "m2"),
    ("cluster.env=~[12]", |pod| pod.cluster == "m2"),
    ("!cluster.env", |pod| pod.env().is_none()),
    ("limits.memory>=1Gi", |pod| pod.memory_limit().is_some_and(|limit| limit >= 1024)),
    ("health=Degraded", |pod| pod.phase == "Failed" && !pod.is_odd),
];

pub const KEYS: &[Key] = &[
    ("restarts", |pod| vec![(pod.own_restarts().to_string(), pod.own_restarts())]),
    ("STATUS", |pod| vec![(pod.phase.to_owned(), 0)]),
    ("CLUSTER", |pod| vec![(pod.cluster.clone(), 0)]),
    ("name", |pod| vec![(pod.name.clone(), 0)]),
    ("image", |pod| pod.images().iter().map(|image| (image.to_string(), 0)).collect()),
    ("metadata.labels.tier", |pod| pod.tier.iter().map(|tier| (tier.to_string(), 0)).collect()),
    ("spec.containers[*].resources.limits.memory", |pod| pod.specs().iter().map(|it| (memory(it.2), it.2)).collect()),
    ("cluster.env", |pod| pod.env().into_iter().map(|env| (env, 0)).collect()),
];

pub const SUMS: &[Summed] = &[
    ("restarts", |pod| vec![pod.own_restarts()]),
    ("RESTARTS", |pod| vec![pod.own_restarts()]),
    ("spec.containers[*].resources.limits.memory", |pod| pod.specs().iter().map(|it| it.2 << 20).collect()),
    ("spec.containers[1].resources.limits.memory", |pod| pod.specs().get(1).map(|it| it.2 << 20).into_iter().collect()),
];

fn memory(mebibytes: u64) -> String {
    if mebibytes >= 1024 { format!("{}Gi", mebibytes / 1024) } else { format!("{mebibytes}Mi") }
}

pub fn pod() -> impl Strategy<Value = Pod> {
    let container = (select(IMAGES), 0..7_u64, select(&[64, 512, 900, 2048][..]));
    let fields = (
        select(&["Running", "Pending", "Failed"][..]),
        prop::option::of(select(&["front", "back"][..])),
        prop::collection::vec(container, 1..3),
        prop::option::weighted(0.2, select(IMAGES)),
        prop::bool::weighted(0.05),
    );
    fields.prop_map(|(phase, tier, containers, init_image, is_odd)| Pod {
        cluster: String::new(),
        name: String::new(),
        phase,
        tier,
        containers,
        init_image,
        is_odd,
    })
}

/// Of several values the first in the direction counts, and a pod with none comes last.
pub fn compare(a: &Pod, b: &Pod, (_, values): &Key, is_descending: bool) -> Ordering {
    let first = |pod| {
        let values = values(pod).into_iter().map(|(text, number)| (number, text));
        if is_descending { values.max() } else { values.min() }
    };
    match (first(a), first(b)) {
        (Some(a), Some(b)) if is_descending => b.cmp(&a),
        (Some(a), Some(b)) => a.cmp(&b),
        (a, b) => a.is_none().cmp(&b.is_none()),
    }
}

impl Pod {
    fn specs(&self) -> &[(&'static str, u64, u64)] {
        if self.is_odd { &[] } else { &self.containers }
    }

    fn images(&self) -> Vec<&'static str> {
        self.specs().iter().map(|it| it.0).chain(self.init_image.filter(|_| !self.is_odd)).collect()
    }

    fn env(&self) -> Option<String> {
        ["m0", "m2"].contains(&self.cluster.as_str()).then(|| self.cluster.replace('m', "e"))
    }

    /// In MiB. A pod that has failed holds none.
    fn memory_limit(&self) -> Option<u64> {
        (!self.is_odd).then(|| self.specs().iter().map(|it| it.2).filter(|_| self.phase != "Failed").sum())
    }

    fn own_restarts(&self) -> u64 {
        self.containers.iter().map(|it| it.1).sum()
    }

    pub fn phase(&self) -> &str {
        self.phase
    }

    pub fn cells(&self) -> Value {
        let restarts = match self.own_restarts() {
            0 => "0".to_owned(),
            count => format!("{count} (5m ago)"),
        };
        json!([self.name, self.phase, restarts])
    }

    pub fn to_json(&self) -> Value {
        let container = |(image, _, limit): &(_, _, u64)| json!({"image": image, "resources": {"limits": {"memory": memory(*limit)}}});
        let init: Value = self.init_image.iter().map(|image| json!({"image": image})).collect();
        let spec =
            json!({"containers": self.containers.iter().map(container).collect::<Value>(), "initContainers": init});
        let statuses: Value = self.containers.iter().map(|it| json!({"restartCount": it.1})).collect();
        json!({
            "metadata": {"name": self.name, "labels": self.tier.map(|tier| json!({"tier": tier}))},
            "spec": if self.is_odd { json!("odd") } else { spec },
            "status": {"phase": self.phase, "containerStatuses": statuses},
        })
    }
}
