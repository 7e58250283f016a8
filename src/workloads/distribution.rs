//! An object's distribution over the clusters: which have a copy, how healthy each is, and how they differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::drift::{self, Difference};
use super::fields::Fields;
use super::group_kind::GroupKind;
use super::health::{Health, HealthStatus, Readiness};
use super::images;

/// Each cluster that was queried, with the error if it did not answer.
pub type QueriedClusters = BTreeMap<String, Option<String>>;

/// Gives the health of an object of the type in question.
pub type Assess<'a> = dyn Fn(&Value) -> HealthStatus + 'a;

#[derive(Serialize)]
pub struct Distribution {
    pub namespace: String,
    /// Ends in `*` for a group of objects with generated names.
    pub name: String,
    /// Sorted by cluster, with at least one entry for each queried cluster.
    pub copies: Vec<ObjectCopy>,
    pub total: Total,
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub struct ObjectCopy {
    pub cluster: String,
    /// `None` if the cluster has no copy or did not answer.
    pub name: Option<String>,
    #[serde(flatten)]
    pub status: HealthStatus,
    pub images: Vec<String>,
    /// Whether it has a value that is not the most common one.
    pub drifted: bool,
}

#[derive(Default, Serialize)]
pub struct Total {
    #[serde(flatten)]
    pub readiness: Option<Readiness>,
    pub health: BTreeMap<Health, usize>,
}

/// One distribution for each name among `objects`, which are paired with their clusters.
pub fn by_name<'a>(
    group_kind: GroupKind,
    assess: &Assess<'_>,
    queried: &QueriedClusters,
    objects: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Vec<Distribution> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (cluster, object) in objects {
        groups.entry(group_of(object)).or_default().push((cluster, object));
    }
    let distribution = |((namespace, name), copies): ((_, String), Vec<_>)| {
        Distribution::new(group_kind, assess, queried, namespace, &name, &copies)
    };
    groups.into_iter().map(distribution).collect()
}

/// The namespace and name of the distribution that `by_name` puts an object in.
pub fn group_of(object: &Value) -> (&str, String) {
    (object.text("/metadata/namespace"), grouping_name(object))
}

/// Generated names differ between clusters, so such objects are grouped by `generateName`, less any template hash.
fn grouping_name(object: &Value) -> String {
    let prefix = object.text("/metadata/generateName");
    if prefix.is_empty() {
        return object.real_name().to_owned();
    }
    let hash = format!("{}-", object.text("/metadata/labels/pod-template-hash"));
    format!("{}*", prefix.strip_suffix(&hash).filter(|_| hash.len() > 1).unwrap_or(prefix))
}

impl Distribution {
    pub fn new(
        group_kind: GroupKind,
        assess: &Assess<'_>,
        queried: &QueriedClusters,
        namespace: &str,
        name: &str,
        objects: &[(&str, &Value)],
    ) -> Self {
        let has_generated_names = objects.iter().any(|(_, object)| object.real_name() != name);
        let mut differences =
            if has_generated_names { image_differences(objects) } else { drift::differences(group_kind, objects) };
        let with_copy: BTreeSet<_> = objects.iter().map(|(cluster, _)| *cluster).collect();
        let others = queried.iter().filter(|(cluster, _)| !with_copy.contains(cluster.as_str()));
        drift::allow_for_unanswered(&mut differences, others.clone().filter(|(_, cause)| cause.is_some()).count());
        let drifted = drift::drifted_clusters(&differences);
        let present = objects
            .iter()
            .map(|(cluster, object)| ObjectCopy::of(cluster, object, assess(object), drifted.contains(cluster)));
        let mut copies: Vec<_> =
            present.chain(others.map(|(cluster, cause)| ObjectCopy::without_object(cluster, cause))).collect();
        copies.sort_by(|left, right| (&left.cluster, &left.name).cmp(&(&right.cluster, &right.name)));
        Self { namespace: namespace.to_owned(), name: name.to_owned(), total: Total::of(&copies), copies, differences }
    }

    pub fn present(&self) -> impl Iterator<Item = &ObjectCopy> {
        self.copies.iter().filter(|copy| copy.name.is_some())
    }
}

/// Objects with generated names are not copies of each other, so only each cluster's set of images is compared.
fn image_differences(objects: &[(&str, &Value)]) -> Vec<Difference> {
    let mut images: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for (cluster, object) in objects {
        images.entry(cluster).or_default().extend(images::of(object));
    }
    let lists: Vec<_> = images.into_iter().map(|(cluster, images)| (cluster, Value::from_iter(images))).collect();
    let variants = drift::variants(lists.iter().map(|(cluster, images)| (*cluster, images)));
    if variants.len() > 1 { vec![Difference { path: "images".to_owned(), variants }] } else { Vec::new() }
}

impl ObjectCopy {
    pub fn of(cluster: &str, object: &Value, status: HealthStatus, drifted: bool) -> Self {
        let name = Some(object.real_name().to_owned());
        Self { cluster: cluster.to_owned(), name, status, images: images::of(object), drifted }
    }

    fn without_object(cluster: &str, cause: &Option<String>) -> Self {
        let status = cause.as_ref().map_or(Health::Absent.with_reason(""), |cause| Health::Unknown.with_reason(cause));
        Self { cluster: cluster.to_owned(), name: None, status, images: Vec::new(), drifted: false }
    }
}

impl Total {
    fn of(copies: &[ObjectCopy]) -> Self {
        let mut total = Self::default();
        for ObjectCopy { status, .. } in copies {
            *total.health.entry(status.health).or_default() += 1;
            if let Some(more) = status.readiness {
                let sum = total.readiness.get_or_insert(Readiness { ready: 0, desired: 0 });
                sum.ready = sum.ready.saturating_add(more.ready);
                sum.desired = sum.desired.saturating_add(more.desired);
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::workloads::health::Assessment;

    fn by_name<'a>(
        group_kind: GroupKind,
        queried: &QueriedClusters,
        objects: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Vec<Distribution> {
        let now = jiff::Timestamp::now();
        let assess = |object: &Value| Assessment { group_kind, has_status: true, now, by_rule: None }.of(object);
        super::by_name(group_kind, &assess, queried, objects)
    }

    fn queried() -> QueriedClusters {
        let answered = ["east", "north", "west"].map(|name| (name.to_owned(), None));
        answered.into_iter().chain([("south".to_owned(), Some("connection refused".to_owned()))]).collect()
    }

    fn rows(distribution: &Distribution) -> Vec<String> {
        let row =
            |it: &ObjectCopy| format!("{} {:?} {}", it.cluster, it.status.health, it.name.as_deref().unwrap_or("-"));
        distribution.copies.iter().map(row).collect()
    }

    #[test]
    fn a_failed_cluster_is_unknown_never_absent_and_a_malformed_copy_hides_no_other() {
        let good = json!({"metadata": {"name": "web"}, "spec": {"replicas": 3}, "status": {"readyReplicas": 2}});
        let bad = json!({"metadata": {"name": "web"}, "spec": {"replicas": "3"}});
        let distributions = by_name(GroupKind::parse("Deployment.apps"), &queried(), [("west", &bad), ("east", &good)]);
        assert_eq!(
            rows(&distributions[0]),
            ["east Progressing web", "north Absent -", "south Unknown -", "west Unknown web"]
        );
        let total = json!({"ready": 2, "desired": 3, "health": {"Progressing": 1, "Unknown": 2, "Absent": 1}});
        assert_eq!(json!(distributions[0].total), total);
    }

    #[test]
    fn a_cluster_that_does_not_answer_marks_no_copy_that_its_answer_could_clear() {
        let copy = |replicas| json!({"metadata": {"name": "web"}, "spec": {"replicas": replicas}});
        let usual = copy(3);
        let odd = copy(1);
        let marks = |queried: &QueriedClusters| {
            let web = &by_name(GroupKind::parse("Deployment.apps"), queried, [("east", &usual), ("west", &odd)])[0];
            (web.differences.len(), web.present().filter(|copy| copy.drifted).count())
        };
        assert_eq!(marks(&queried()), (1, 0));
        assert_eq!(marks(&queried().into_keys().map(|name| (name, None)).collect()), (1, 2));
    }

    #[test]
    fn pods_with_generated_names_form_one_group_whose_images_are_compared() {
        let pod = |hash: &str| {
            let prefix = format!("web-{hash}-");
            let metadata =
                json!({"name": format!("{prefix}x"), "generateName": prefix, "labels": {"pod-template-hash": hash}});
            json!({"metadata": metadata, "spec": {"containers": [{"image": hash}]}})
        };
        let old = pod("old");
        let new = pod("new");
        let distributions =
            by_name(GroupKind::parse("Pod"), &queried(), [("east", &new), ("north", &new), ("west", &old)]);
        assert_eq!(distributions.iter().map(|distribution| &distribution.name).collect::<Vec<_>>(), ["web-*"]);
        assert_eq!(distributions[0].present().map(|copy| copy.drifted).collect::<Vec<_>>(), [false, false, true]);
    }
}
