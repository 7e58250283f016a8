//! Clients that look a self-review up in discovery before they send it.

use serde_json::json;
use xtask::Scripted;

use super::setup::serve;
use crate::fleet_view::discovery::working_group_versions;
use crate::fleet_view::setup::*;

#[test]
fn discovery_lists_exactly_the_self_reviews_that_are_answered_even_if_no_member_has_them() {
    let member = Scripted::start();
    let server = serving(&[("east", &member)]);
    let view = server.fleet();
    let mut answered = Vec::new();
    for version in working_group_versions(&view) {
        for resource in entries(&view.get(&format!("/apis/{version}")).ok()["resources"]) {
            assert_eq!([&resource["verbs"], &resource["namespaced"]], [&json!(["create"]), &json!(false)]);
            let path = format!("{version}/{}", text(&resource["name"]));
            let spec = json!({"namespace": "shop", "resourceAttributes": {"verb": "list", "resource": "pods"}});
            let review = view.create(&format!("/apis/{path}"), &json!({"spec": spec}));
            assert_eq!([text(&review["apiVersion"]), text(&review["kind"])], [&version, text(&resource["kind"])]);
            view.get(&format!("/apis/{path}")).refused(405);
            answered.push(path);
        }
    }
    let wanted = [
        "authentication.k8s.io/v1/selfsubjectreviews",
        "authentication.k8s.io/v1alpha1/selfsubjectreviews",
        "authentication.k8s.io/v1beta1/selfsubjectreviews",
        "authorization.k8s.io/v1/selfsubjectaccessreviews",
        "authorization.k8s.io/v1/selfsubjectrulesreviews",
    ];
    assert_eq!(answered, wanted);
}

#[test]
fn kubectl_lists_explains_and_creates_self_reviews() {
    let server = serve("");
    let view = server.fleet();
    let wanted = "selfsubjectreviews.authentication.k8s.io\n\
        selfsubjectaccessreviews.authorization.k8s.io\n\
        selfsubjectrulesreviews.authorization.k8s.io\n";
    assert_eq!(view.kubectl("api-resources --verbs create -o name").clean(), wanted);
    assert_mentions(&view.kubectl("explain selfsubjectaccessreviews.spec").clean(), &["resourceAttributes"]);
    assert_mentions(&view.kubectl("get selfsubjectaccessreviews").failed(), &["MethodNotAllowed"]);
    assert_eq!(view.kubectl("auth can-i create selfsubjectaccessreviews -A").clean(), "yes\n");
    for (verb, is_allowed) in [("list", true), ("delete", false)] {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {"verb": verb, "resource": "pods"}},
        });
        let created = view.kubectl_command("create -o json -f -").stdin(review.to_string()).run();
        assert_eq!(created.json()["status"]["allowed"], is_allowed);
    }
}
