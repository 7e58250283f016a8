//! The self-reviews that kubefan answers itself, whichever of them its members serve.

use std::sync::{Arc, LazyLock};

use super::catalog::{CLUSTER_SCOPED, Catalog, Group, Kind, Resource, Version};

pub const ACCESS_REVIEW: &str = "SelfSubjectAccessReview";
pub const RULES_REVIEW: &str = "SelfSubjectRulesReview";
pub const USER_REVIEW: &str = "SelfSubjectReview";

pub static SELF_REVIEWS: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let groups = vec![
        group("authentication.k8s.io", &["v1", "v1beta1", "v1alpha1"], &[USER_REVIEW]),
        group("authorization.k8s.io", &["v1"], &[ACCESS_REVIEW, RULES_REVIEW]),
    ];
    Catalog::interned(groups, Vec::new())
});

pub fn is_self_review(group: &str, resource: &str) -> bool {
    SELF_REVIEWS.preferred(group, resource).is_some()
}

fn group(name: &str, versions: &[&str], kinds: &[&str]) -> Group {
    let resource = |version: &str, kind: &str| Resource {
        resource: format!("{}s", kind.to_lowercase()),
        response_kind: Kind { group: name.to_owned(), version: version.to_owned(), kind: kind.to_owned() },
        scope: CLUSTER_SCOPED.to_owned(),
        singular_resource: kind.to_lowercase(),
        verbs: vec!["create".to_owned()],
        ..Resource::default()
    };

    let version = |version: &&str| Version {
        name: (*version).to_owned(),
        resources: kinds.iter().map(|kind| resource(version, kind)).collect(),
    };
    Group { name: name.to_owned(), versions: versions.iter().map(version).collect() }
}
