//! The fleet's 300 workloads. Each member runs about half of them.

use std::sync::{LazyLock, OnceLock};

use serde_json::{Value, json};

use super::managed_fields::entry;
use super::random::Random;
use super::spec::{SERVICES, Spec};
use super::status::State;
use super::template::{Template, array, object, only_if, quoted};
use crate::tasks::bench::objects::has_rare_image;

const ROLES: [&str; 10] =
    ["api", "worker", "web", "gateway", "consumer", "indexer", "scheduler", "exporter", "sync", "admin"];
const TEAMS: [&str; 8] = ["commerce", "data", "finance", "growth", "logistics", "platform", "risk", "storefront"];

/// In the order of their pods' keys.
pub static WORKLOADS: LazyLock<Vec<Workload>> = LazyLock::new(|| {
    let names = SERVICES.iter().flat_map(|service| ROLES.map(|role| (*service, role)));
    let mut all: Vec<_> =
        names.enumerate().map(|(number, (service, role))| Workload::new(number, service, role)).collect();
    all.sort_by_cached_key(|workload| format!("{}/{}-", workload.namespace, workload.replica_set));
    all
});

pub struct Workload {
    pub number: usize,
    pub namespace: String,
    pub replica_set: String,
    pub has_rare_image: bool,
    pub spec: Spec,
    labels: Value,
    annotations: Value,
    templates: [OnceLock<PodTemplates>; State::COUNT],
}

pub struct PodTemplates {
    /// The cells after AGE.
    pub wide_cells: Template,
    pub metadata: Template,
    /// The fields after the metadata, each with a comma before it.
    pub spec_and_status: Template,
}

impl Workload {
    fn new(number: usize, service: &str, role: &str) -> Workload {
        let random = &mut Random::new("workload", &[number]);
        let application = format!("{service}-{role}");
        let team = random.pick(&TEAMS);
        let hash = random.letters(10);
        let mut labels = json!({"pod-template-hash": hash});
        labels[random.pick(&["app", "app.kubernetes.io/name"])] = json!(application);
        let optional_labels = [
            ("team", team.to_owned()),
            ("app.kubernetes.io/component", role.to_owned()),
            ("version", format!("{}.{}", random.below(9), random.below(60))),
            ("cost-center", (1000 + random.below(9000)).to_string()),
            ("cluster", "<Cluster>".to_owned()),
        ];
        let optional_annotations = [
            ("checksum/config", random.hex(64)),
            ("prometheus.io/port", (9000 + random.below(1000)).to_string()),
            ("build.corp.example/commit", random.hex(40)),
            ("cni.projectcalico.org/podIP", "<PodIp>/32".to_owned()),
        ];
        let mut annotations = Value::Null;
        for (map, choices) in [(&mut labels, &optional_labels[..]), (&mut annotations, &optional_annotations[..])] {
            choices.iter().filter(|_| random.chance(30)).for_each(|(key, value)| map[key] = json!(value));
        }
        Workload {
            number,
            namespace: format!("{team}-{}", random.pick(&["prod", "prod", "staging", "canary"])),
            replica_set: format!("{application}-{hash}"),
            has_rare_image: has_rare_image(number),
            spec: Spec::new(random, &application, has_rare_image(number)),
            labels,
            annotations,
            templates: Default::default(),
        }
    }

    pub fn templates(&self, state: State) -> &PodTemplates {
        self.templates[state as usize].get_or_init(|| PodTemplates {
            wide_cells: Template::new(r#""<PodIp>","<Node>","\u003cnone\u003e","\u003cnone\u003e""#),
            metadata: Template::new(&self.metadata(state)),
            spec_and_status: Template::new(&format!(
                r#","spec":{},"status":{}"#,
                self.spec.json,
                state.status(&self.spec, true)
            )),
        })
    }

    fn metadata(&self, state: State) -> String {
        let name = &self.replica_set;
        let generate_name = ("generateName", quoted(format!("{name}-")));
        let labels = ("labels", self.labels.to_string());
        let annotations = ("annotations", only_if(!self.annotations.is_null(), &self.annotations));
        let owner = format!(
            r#"{{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"{name}","uid":"<OwnerUid>","controller":true,"blockOwnerDeletion":true}}"#
        );
        let owners = ("ownerReferences", array([owner]));
        let written = object([generate_name.clone(), labels.clone(), annotations.clone(), owners.clone()]);
        let by_controller = object([("metadata", written), ("spec", self.spec.json.clone())]);
        let by_kubelet = object([("status", state.status(&self.spec, false).replace("<Restarts>", "0"))]);
        let managers = [
            entry("kube-controller-manager", "<Created>", &by_controller, None),
            entry("kubelet", "<Updated>", &by_kubelet, Some("status")),
        ];
        object([
            ("name", quoted(format!("{name}-<Suffix>"))),
            generate_name,
            ("namespace", quoted(&self.namespace)),
            ("uid", quoted("<Uid>")),
            ("resourceVersion", quoted("<Version>")),
            ("creationTimestamp", quoted("<Created>")),
            labels,
            annotations,
            owners,
            ("managedFields", array(managers)),
        ])
    }
}
