//! kubectl follows references and selectors with further requests, which must reach the same member.

use super::setup::{fleet, shops};

#[track_caller]
fn kubectl(words: &str) -> String {
    fleet().kubectl(&format!("-n shop {words}")).ok()
}

#[test]
fn describe_finds_an_objects_users_and_endpoints_in_its_own_cluster() {
    for (member, other) in shops().members.iter().zip(shops().members.iter().rev()) {
        let cases = [
            ("service web", member.web_address.to_owned()),
            ("ingress web", format!("{}:8080", member.web_address)),
            ("pvc web-data", member.qualified(&member.web_pod)),
            ("job report", format!("Created pod: {}", member.report_pod)),
        ];
        for (object, wanted) in cases {
            let described = kubectl(&format!("describe {}", member.qualified(object)));
            assert!(described.contains(&wanted), "no {wanted} in:\n{described}");
            assert!(!described.contains(other.cluster.name()) && !described.contains(other.web_address), "{described}");
        }
    }
}

#[test]
fn logs_of_a_job_come_from_its_own_pod() {
    for member in &shops().members {
        let wanted = format!("{} says hello from {}\n", member.cluster.name(), member.report_pod);
        assert_eq!(kubectl(&format!("logs job/{}", member.qualified("report"))), wanted);
    }
}

#[test]
fn set_env_resolves_a_templates_secret_in_its_own_cluster() {
    for member in &shops().members {
        let listed = kubectl(&format!("set env --list --resolve deploy/{}", member.qualified("web")));
        assert!(listed.lines().any(|line| line == "PASSWORD=example"), "{listed}");
    }
}

#[test]
fn a_rewritten_value_selects_its_own_clusters_objects() {
    for member in &shops().members {
        let field = |object: &str, path: &str| kubectl(&format!("get {} -o jsonpath={path}", member.qualified(object)));
        let web_pod = format!("pod/{}\n", member.qualified(&member.web_pod));
        let account = field("deploy/web", "{.spec.template.spec.serviceAccountName}");
        assert_eq!(kubectl(&format!("get pods -o name --field-selector spec.serviceAccountName={account}")), web_pod);
        let selector = field("--subresource scale deploy/web", "{.status.selector}");
        assert_eq!(kubectl(&format!("get pods -o name -l {selector}")), web_pod);
        let job = member.qualified("report");
        let report_pod = format!("pod/{}\n", member.qualified(&member.report_pod));
        assert_eq!(kubectl(&format!("get pods -o name -l job-name={job}")), report_pod);
    }
}
