//! Grants of format 1, which bind their role on the hub.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use xtask::{Client, eventually, eventually_eq};

use super::setup::{Company, GRANTED, pods};
use crate::configuration::setup::PODS;

const FORMAT_1: &str = include_str!("../../fixtures/grants-1.yaml");
const FORMAT_2: &str = include_str!("../../fixtures/grants-2.yaml");
/// Longer than kubefan keeps a decision of the hub.
const DECISIONS_EXPIRE: Duration = Duration::from_secs(11);

fn with_old_grants() -> Company {
    // With the usual intervals, which are what the conversion waits for.
    let company = Company::serving("");
    company.hub.create_namespace("trust");
    company.hub.apply(FORMAT_1);
    eventually("the old grant", || pods(&company.teammate("first")).is_ok());
    company
}

/// Reads without a pause while `convert` runs and until every earlier decision has expired. Returns the refusals.
fn refusals_during(readers: &[(Client, &str)], convert: impl FnOnce()) -> Vec<String> {
    let is_converted = AtomicBool::new(false);
    std::thread::scope(|threads| {
        let reading = threads.spawn(|| {
            let limit = Instant::now() + Duration::from_secs(120);
            let mut end = limit;
            let mut refusals = Vec::new();
            while Instant::now() < end {
                let replies = readers.iter().map(|(reader, path)| reader.get(path));
                refusals.extend(replies.filter(|reply| reply.status != 200).map(|reply| reply.text()));
                if end == limit && is_converted.load(Ordering::SeqCst) {
                    end = Instant::now() + DECISIONS_EXPIRE;
                }
                std::thread::sleep(Duration::from_millis(50));
            }
            refusals
        });
        convert();
        is_converted.store(true, Ordering::SeqCst);
        reading.join().unwrap()
    })
}

#[test]
fn install_converts_old_grants_and_their_holders_keep_their_access_throughout() {
    let company = with_old_grants();
    let hub = &company.hub;
    let ann = company.teammate("ann");
    let olga = hub.user("olga");
    ann.get(PODS).ok();
    olga.get("/api/v1/secrets").ok();

    let doctor = hub.kubefan("doctor");
    let named =
        "FAULT grants: the grant of the namespace trust of the fleet prod to Group \"shop-team\" is in the old format";
    assert!(doctor.stdout.contains(named) && doctor.stdout.contains("kubefan grant --migrate"), "{doctor:?}");
    assert_eq!(doctor.status.code(), Some(1));
    assert!(hub.kubefan("grant --list").stdout.contains("edit (also on the hub)"));

    let readers = [
        (ann.named_fleet("prod"), PODS),
        (ann.named_fleet("prod").at("/members/west"), PODS),
        (ann.clone(), "/apis/fleet.kubefan.io/v1alpha1/namespaces/trust/pods"),
        (olga.named_fleet("dev"), "/api/v1/nodes"),
        (olga.named_fleet("dev"), "/api/v1/secrets?limit=1"),
    ];
    let mut watch = ann.named_fleet("prod").stream(&format!("{PODS}?watch=true"));
    assert_eq!(watch.changes(2).len(), 2);
    assert_eq!(refusals_during(&readers, || hub.install()), Vec::<String>::new());
    assert!(watch.line_within(Duration::from_millis(100)).is_err(), "the watch did not stay open and quiet");

    for (user, path) in [(&ann, PODS), (&olga, "/api/v1/secrets"), (&olga, "/api/v1/nodes")] {
        user.get(path).refused(403);
    }
    assert_eq!(pods(&ann).unwrap(), ["in-east@east", "in-west@west"]);
    assert_eq!(hub.kubectl_command("diff -f -").stdin(FORMAT_2).run().ok(), "");
    assert_eq!(hub.kubectl(GRANTED).lines().len(), 4);
    assert!(!hub.kubefan("doctor").stdout.contains("grants:"));
    assert_eq!(hub.kubefan("grant --migrate").clean(), "No grant is in the old format.\n");
}

#[test]
fn migrate_removes_a_binding_that_git_left_and_leaves_a_grant_that_was_edited() {
    let company = with_old_grants();
    let hub = &company.hub;
    let printed = hub.kubefan("grant --group shop-team --fleet prod -n trust --print").clean();
    assert!(FORMAT_2.contains(&printed), "{printed}");
    hub.apply(&printed);
    let bindings = hub.kubectl("get clusterrolebindings -o name -l kubefan.io/fleet=dev").lines();
    let add_subject = r#"'[{"op": "add", "path": "/subjects/-", "value": {"kind": "User", "name": "otto"}}]'"#;
    hub.kubectl(&format!("patch {} --type json -p {add_subject}", bindings[0])).ok();

    let refusal = hub.kubefan("grant --migrate").failed();
    assert!(
        refusal.contains("User \"olga\" and User \"otto\", since its bindings name different subjects"),
        "{refusal}"
    );
    assert_eq!(hub.kubectl("get clusterrolebindings -o name -l kubefan.io/fleet=dev").lines(), bindings);
    let ann = company.teammate("ann");
    eventually_eq(|| ann.get(PODS).status, 403);
    assert_eq!(pods(&ann).unwrap(), ["in-east@east", "in-west@west"]);

    hub.kubefan("grant --user olga --fleet dev --role edit").clean();
    eventually_eq(|| hub.user("olga").get("/api/v1/secrets").status, 403);
    assert_eq!(hub.kubefan("grant --migrate").clean(), "No grant is in the old format.\n");
}
