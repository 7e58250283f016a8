//! How objects are spread over the clusters: who has a copy, how it is doing, and where it differs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::Kind;
use super::drift::{self, Difference};
use super::fields::Fields;
use super::health::{self, Health, Readiness, Verdict};

/// Each cluster that was asked, with the cause if it gave no answer.
pub type Attendance = BTreeMap<String, Option<String>>;

#[derive(Serialize)]
pub struct Spread {
    pub namespace: String,
    /// Ends in `*` for a family of objects with generated names.
    pub name: String,
    /// In order of cluster, and at least one for each.
    pub copies: Vec<Replica>,
    pub total: Total,
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub struct Replica {
    pub cluster: String,
    /// `None` where there is no copy to show.
    pub name: Option<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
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

/// One spread for each name among `objects`, which are paired with their clusters.
pub fn by_name<'a>(
    kind: Kind,
    attendance: &Attendance,
    objects: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Vec<Spread> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (cluster, object) in objects {
        groups.entry((object.text("/metadata/namespace"), family(object))).or_default().push((cluster, object));
    }
    let spread =
        |((namespace, name), copies): ((_, String), Vec<_>)| Spread::new(kind, attendance, namespace, &name, &copies);
    groups.into_iter().map(spread).collect()
}

/// A generated name is never the same in two clusters, so such objects are grouped by the part that was chosen.
fn family(object: &Value) -> String {
    let stem = object.text("/metadata/generateName");
    if stem.is_empty() {
        return object.real_name().to_owned();
    }
    let hash = format!("{}-", object.text("/metadata/labels/pod-template-hash"));
    format!("{}*", stem.strip_suffix(&hash).filter(|_| hash.len() > 1).unwrap_or(stem))
}

impl Spread {
    pub fn new(kind: Kind, attendance: &Attendance, namespace: &str, name: &str, objects: &[(&str, &Value)]) -> Self {
        let is_family = objects.iter().any(|(_, object)| object.real_name() != name);
        let differences = if is_family { image_differences(objects) } else { drift::differences(kind, objects) };
        let drifted = differences.iter().flat_map(|difference| &difference.variants).filter(|variant| variant.drifted);
        let drifted: BTreeSet<_> = drifted.flat_map(|variant| &variant.clusters).map(String::as_str).collect();
        let present =
            objects.iter().map(|(cluster, object)| Replica::of(kind, cluster, object, drifted.contains(cluster)));
        let holders: BTreeSet<_> = objects.iter().map(|(cluster, _)| *cluster).collect();
        let others = attendance.iter().filter(|(cluster, _)| !holders.contains(cluster.as_str()));
        let mut copies: Vec<_> = present.chain(others.map(|(cluster, cause)| Replica::none(cluster, cause))).collect();
        copies.sort_by(|left, right| (&left.cluster, &left.name).cmp(&(&right.cluster, &right.name)));
        Self { namespace: namespace.to_owned(), name: name.to_owned(), total: Total::of(&copies), copies, differences }
    }

    pub fn present(&self) -> impl Iterator<Item = &Replica> {
        self.copies.iter().filter(|copy| copy.name.is_some())
    }
}

/// The members of a family are not copies of each other, so only the images that each cluster runs are compared.
fn image_differences(objects: &[(&str, &Value)]) -> Vec<Difference> {
    let mut images: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for (cluster, object) in objects {
        images.entry(cluster).or_default().extend(health::images(object));
    }
    let lists: Vec<_> = images.into_iter().map(|(cluster, images)| (cluster, Value::from_iter(images))).collect();
    let variants = drift::variants(lists.iter().map(|(cluster, images)| (*cluster, images)));
    if variants.len() > 1 { vec![Difference { path: "images".to_owned(), variants }] } else { Vec::new() }
}

impl Replica {
    pub fn of(kind: Kind, cluster: &str, object: &Value, drifted: bool) -> Self {
        let (name, verdict) = (Some(object.real_name().to_owned()), health::judge(kind, object));
        Self { cluster: cluster.to_owned(), name, verdict, images: health::images(object), drifted }
    }

    fn none(cluster: &str, cause: &Option<String>) -> Self {
        let verdict = cause.as_ref().map_or(Health::Absent.because(""), |cause| Health::Unknown.because(cause));
        Self { cluster: cluster.to_owned(), name: None, verdict, images: Vec::new(), drifted: false }
    }
}

impl Total {
    fn of(copies: &[Replica]) -> Self {
        let mut total = Self::default();
        for Replica { verdict, .. } in copies {
            *total.health.entry(verdict.health).or_default() += 1;
            if let Some(more) = verdict.readiness {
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

    fn attendance() -> Attendance {
        let answered = ["east", "north", "west"].map(|name| (name.to_owned(), None));
        answered.into_iter().chain([("south".to_owned(), Some("connection refused".to_owned()))]).collect()
    }

    fn rows(spread: &Spread) -> Vec<String> {
        let row =
            |it: &Replica| format!("{} {:?} {}", it.cluster, it.verdict.health, it.name.as_deref().unwrap_or("-"));
        spread.copies.iter().map(row).collect()
    }

    #[test]
    fn a_silent_cluster_is_unknown_never_absent_and_a_malformed_copy_hides_no_other() {
        let good = json!({"metadata": {"name": "web"}, "spec": {"replicas": 3}, "status": {"readyReplicas": 2}});
        let bad = json!({"metadata": {"name": "web"}, "spec": {"replicas": "3"}});
        let spreads = by_name(Kind::parse("Deployment.apps"), &attendance(), [("west", &bad), ("east", &good)]);
        assert_eq!(
            rows(&spreads[0]),
            ["east Progressing web", "north Absent -", "south Unknown -", "west Unknown web"]
        );
        let total = json!({"ready": 2, "desired": 3, "health": {"Progressing": 1, "Unknown": 2, "Absent": 1}});
        assert_eq!(json!(spreads[0].total), total);
    }

    #[test]
    fn pods_with_generated_names_form_one_family_whose_images_are_compared() {
        let pod = |hash: &str| {
            let stem = format!("web-{hash}-");
            let metadata =
                json!({"name": format!("{stem}x"), "generateName": stem, "labels": {"pod-template-hash": hash}});
            json!({"metadata": metadata, "spec": {"containers": [{"image": hash}]}})
        };
        let (old, new) = (pod("old"), pod("new"));
        let spreads = by_name(Kind::parse("Pod"), &attendance(), [("east", &new), ("north", &new), ("west", &old)]);
        assert_eq!(spreads.iter().map(|spread| &spread.name).collect::<Vec<_>>(), ["web-*"]);
        assert_eq!(spreads[0].present().map(|copy| copy.drifted).collect::<Vec<_>>(), [false, false, true]);
    }
}
