//! What a team types first, with a grant of a namespace and no flag.

use serde_json::json;
use xtask::programs::{self, Version};
use xtask::{eventually, eventually_eq, scratch_file};

use super::setup::{Company, pods};
use crate::dashboard::Page;
use crate::history::setup::{history_flags, moment, new_file};

/// The first text in backticks that begins with this word.
fn advised<'a>(said: &'a str, program: &str) -> &'a str {
    let command = said.split('`').find_map(|part| part.strip_prefix(program));
    command.unwrap_or_else(|| panic!("no advice to run {program}: {said}"))
}

#[test]
fn a_team_reads_the_past_of_its_own_namespace_through_the_hub() {
    let company = Company::serving(&format!("--shorten-intervals 4 {}", history_flags("pods", &new_file())));
    let ann = company.teammate("ann");
    company.hub.kubefan("grant --group shop-team --fleet prod -n trust").ok();
    eventually("the grant", || pods(&ann).is_ok());
    let then = moment(&company.hub, "/api/v1/namespaces/trust/pods");

    assert!(ann.kubefan("changes").ok().contains("its record begins"));
    assert!(ann.kubefan("changes -A").failed().contains("forbidden"));
    let kubectl = programs::kubernetes(Version::Current).unwrap().kubectl;
    let at = |words: &str| ann.kubefan(&format!("at {then} -- '{}' get pods -o name {words}", kubectl.display()));
    assert_eq!(at("").lines(), ["pod/in-east@east", "pod/in-west@west"]);
    assert!(at("-n default").failed().contains("Forbidden"));
}

#[test]
fn a_teams_first_commands_work_in_its_own_namespace() {
    let company = Company::new();
    let hub = &company.hub;
    let ann = company.teammate("ann");
    let granted = hub.kubefan("grant --group shop-team --fleet prod -n trust").clean();
    assert!(granted.contains("They may read that on east, west."), "{granted}");
    eventually("the grant", || pods(&ann).is_ok());

    let own_file = scratch_file("config", ann.kubeconfig_json("hub").to_string());
    let kubefan = |words: &str| xtask::kubefan(words).env("KUBECONFIG", &own_file).run();
    let kubectl = |words: &str| ann.kubectl_command(words).env("KUBECONFIG", &own_file).run();
    let merged = kubefan(granted.split("Their next step: kubefan ").nth(1).unwrap()).clean();
    let tried = kubectl(merged.split("Try: kubectl ").nth(1).unwrap()).clean();
    assert!(tried.contains("in-east@east") && tried.contains("in-west@west"), "{tried}");
    assert_eq!(kubectl("--context fleet/prod get pods -o name").lines(), ["pod/in-east@east", "pod/in-west@west"]);
    assert_eq!(kubectl("--context fleet@west get pods -o name").lines(), ["pod/in-west"]);
    assert!(kubectl("--context fleet/prod get pods -A").failed().contains("kubefan grant --list"));

    let found = kubefan("find in- -o name");
    assert_eq!(found.lines(), ["pod/in-east@east", "pod/in-west@west"]);
    assert!(found.stderr.contains("looking only in trust"), "{found:?}");
    assert!(kubefan("find in- -A").failed().contains("forbidden"));
    assert!(kubefan("where pod/in-east").ok().contains("in namespace trust"));
    assert_eq!(kubefan("grant --list").rows()[1], ["-", "(you)", "prod", "trust", "view"]);
    let page = Page::through(&ann);
    assert_eq!(page.ask("OwnNamespaces", json!(null)).summary, json!(["trust"]));

    let doctor = kubefan("doctor").ok();
    assert!(doctor.contains("ok    member east: ready, and you may list") && doctor.contains("0 faults"), "{doctor}");
    let capacity = kubefan("capacity").failed();
    for said in [doctor, capacity] {
        assert!(!said.contains("kubefan-reader") && !said.contains("--fleet") && !said.contains("north"), "{said}");
    }
}

#[test]
fn with_several_grants_the_commands_search_them_all_or_say_how_to_choose() {
    let company = Company::new();
    let hub = &company.hub;
    let ann = company.teammate("ann");
    hub.kubefan("grant --group shop-team --fleet prod -n trust").clean();
    hub.kubefan("grant --user ann --fleet prod -n default").clean();
    let wanted = ["service/kubernetes@east", "service/kubernetes@west", "pod/in-east@east", "pod/in-west@west"];
    let find = "find --type services,pods --field-selector 'name=~^(in-|kubernetes)' -o name";
    eventually_eq(|| ann.kubefan(find).stdout.lines().map(str::to_owned).collect::<Vec<_>>(), wanted);

    hub.kubefan("grant --user ann --fleet dev -n kube-system --role edit").clean();
    eventually("the choice", || ann.kubefan("find in-").stderr.contains("you may use the fleets dev, prod"));
    assert_eq!(ann.kubefan("find in- -n trust -o name").lines(), ["pod/in-east@east", "pod/in-west@west"]);

    let listed = |flags: &str| hub.kubefan(&format!("grant --list {flags}")).rows();
    let everyones = [
        ["KIND", "NAME", "FLEET", "NAMESPACE", "ROLE"],
        ["Group", "shop-team", "prod", "trust", "view"],
        ["User", "ann", "dev", "kube-system", "edit"],
        ["User", "ann", "prod", "default", "view"],
    ];
    assert_eq!(listed(""), everyones);
    assert_eq!(listed("--user ann --fleet prod"), [everyones[0], everyones[3]]);
    assert_eq!(listed("-n trust"), everyones[..2]);
}

#[test]
fn grant_and_doctor_say_that_an_impersonate_member_decides_too_and_their_advice_works() {
    let company = Company::new();
    let hub = &company.hub;
    let ann = company.teammate("ann");
    company.add_impersonated("dev");
    let real = hub.real();
    real.create_namespace("lodge");
    for cluster in [real, hub] {
        cluster.kubectl("create clusterrole lodger --verb get,list --resource pods,services").ok();
    }

    let granted = hub.kubefan("grant --group shop-team --fleet dev -n lodge --role lodger");
    assert!(
        granted.ok().contains("They may read that on north.") && granted.stderr.contains("on real,"),
        "{granted:?}"
    );
    let on_real = || ann.named_fleet("dev").get("/api/v1/namespaces/lodge@real/pods").status;
    eventually("doctor's fault", || ann.kubefan("doctor").stdout.contains("FAULT member real: its own RBAC"));
    assert_eq!(on_real(), 403);

    real.kubectl(advised(&granted.stderr, "kubectl ")).ok();
    eventually_eq(on_real, 200);
    assert!(ann.kubefan("doctor").ok().contains("member real: ready, and you may list 2 types in lodge"));
}
