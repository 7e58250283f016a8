//! `kubefan grant`.

use serde_json::json;
use xtask::{eventually, eventually_eq, scratch_file};

use super::setup::{Company, GRANTED, PROXY, pods};
use crate::configuration::setup::PODS;
use crate::dashboard::Page;

#[test]
fn one_grant_gives_a_group_one_namespace_of_whichever_clusters_are_in_the_fleet() {
    let company = Company::new();
    let hub = &company.hub;
    let ann = company.teammate("ann");
    let sees = |wanted: &[&str]| eventually_eq(|| pods(&ann), Ok(wanted.iter().map(|it| it.to_string()).collect()));
    assert_eq!(pods(&ann), Err(403));
    hub.kubefan("grant --group shop-team --fleet prod -n trust").clean();
    assert!(!hub.kubefan("grant --group shop-team --fleet prod -n trust").clean().contains("created"));
    sees(&["in-east@east", "in-west@west"]);
    let prod = ann.named_fleet("prod");
    for path in ["/api/v1/pods", "/api/v1/namespaces/default/pods", "/api/v1/namespaces/trust/secrets"] {
        prod.get(path).refused(403);
    }
    for other in [ann.fleet(), ann.named_fleet("dev"), ann.member("north")] {
        other.get(PODS).refused(403);
    }

    let mut watch = prod.stream(&format!("{PODS}?watch=true"));
    let mut on_east = prod.at("/members/east").stream(&format!("{PODS}?watch=true"));
    assert_eq!((watch.changes(2).len(), on_east.change().as_str()), (2, "ADDED in-east"));
    assert_eq!(hub.kubefan("label north env=prod").clean(), "north has env=prod\n");
    sees(&["in-east@east", "in-north@north", "in-west@west"]);
    assert_eq!(watch.change(), "ADDED in-north@north");
    hub.kubefan("label east env-").clean();
    sees(&["in-north@north", "in-west@west"]);
    assert_eq!(watch.change(), "ERROR 410");
    prod.at("/members/east").get(PODS).refused(404);
    let ended = std::iter::repeat_with(|| on_east.line_within(std::time::Duration::from_secs(60)))
        .find(|line| !matches!(line, Ok(Some(_))));
    assert!(!format!("{ended:?}").contains("fell silent"), "{ended:?}");

    hub.kubefan("grant --group shop-team --fleet prod --revoke").clean();
    eventually_eq(|| pods(&ann), Err(403));
    assert_eq!(hub.kubectl(GRANTED).ok(), "");
}

#[test]
fn a_team_uses_every_command_and_learns_no_other_members_name() {
    let company = Company::new();
    let hub = &company.hub;
    let ben = company.teammate("ben");
    let advice = ben.kubefan("where pods --fleet prod -n trust").failed();
    assert!(
        advice.contains("`kubefan grant --user=ben --fleet prod -n NAMESPACE`") && !advice.contains("kubefan-reader"),
        "{advice}"
    );
    hub.apply(&hub.kubefan("grant --group shop-team --fleet prod --print").clean());
    eventually("the grant", || pods(&ben).is_ok());

    let mut said = String::new();
    for (words, wanted) in
        [("find -n trust in-", "in-west"), ("where pod/in-east -n trust", "west"), ("capacity", "east")]
    {
        let output = ben.kubefan(words);
        assert!(output.ok().contains(wanted), "{output:?}");
        said += &format!("{output:?}");
    }
    let contexts = scratch_file("contexts", ben.kubefan("kubeconfig").clean());
    let kubectl = |words: &str| ben.kubectl_command(words).env("KUBECONFIG", &contexts).run();
    assert_eq!(kubectl("config get-contexts -o name").lines(), ["fleet/prod", "fleet@east", "fleet@west"]);
    assert_eq!(kubectl("get pods -n trust -o name").lines(), ["pod/in-east@east", "pod/in-west@west"]);
    assert_eq!(kubectl("--context fleet@west get pods -n trust -o name").lines(), ["pod/in-west"]);
    let on_west =
        ben.kubefan_command("find -n trust in- --context fleet@west").env("KUBECONFIG", &contexts).run().clean();
    assert!(on_west.contains("in-west") && !on_west.contains("in-east"), "{on_west}");

    let page = Page::through(&ben);
    let pod = json!({"type": "pods", "namespace": "trust", "name": "in-east@east"});
    for (topic, parameters) in
        [("Clusters", json!(null)), ("Capacity", json!(null)), ("Types", json!(null)), ("Manifest", pod)]
    {
        said += &format!("{:?}", page.ask(topic, parameters));
    }
    for path in ["clusters", "fleets", "fleets/all/members", "fleets/dev/proxy/members", "fleets/prod/proxy/members"] {
        said += &ben.get(&format!("{PROXY}/{path}")).text();
    }
    said += &ben.get("/apis/fleet.kubefan.io/v1alpha1/pods").text();
    assert!(!said.contains("north"), "{said}");
    for path in
        [format!("{PODS}/x@NAME"), format!("{PODS}?labelSelector=kubefan.io/cluster=NAME"), "/members/NAME/api".into()]
    {
        let answer = |name| ben.named_fleet("prod").get(&path.replace("NAME", name)).text().replace(name, "");
        assert_eq!(answer("north"), answer("south"));
    }
}

#[test]
fn a_wrong_grant_changes_nothing_and_a_right_one_allows_no_write() {
    let company = Company::new();
    let hub = &company.hub;
    for (words, cause) in [
        ("--user cy --fleet prdo", "the hub has all, dev, prod"),
        ("--user cy --fleet prod --role nothing", "no ClusterRole nothing"),
        ("--fleet prod", "--group"),
    ] {
        assert!(hub.kubefan(&format!("grant {words}")).failed().contains(cause), "{words}");
    }
    assert_eq!(hub.kubectl(GRANTED).ok(), "");

    hub.kubefan("grant --user 'Cy <cy@example.com>' --fleet prod -n trust").clean();
    let cy = hub.user("Cy <cy@example.com>");
    eventually("the grant", || pods(&cy).is_ok());
    assert!(cy.kubefan("find -n trust in-").ok().contains("in-east"));
    assert!(cy.kubefan("capacity").failed().contains("capacity counts nodes"));
    let advice = cy.kubefan("find in- --fleet dev").failed();
    assert!(advice.contains("`kubefan grant '--user=Cy <cy@example.com>' --fleet dev -n NAMESPACE`"), "{advice}");
    for (api, name) in
        [(cy.named_fleet("prod"), "in-east@east"), (cy.named_fleet("prod").at("/members/east"), "in-east")]
    {
        let reply = api.send("DELETE", &format!("{PODS}/{name}?dryRun=All"), "");
        assert!([403, 405].contains(&reply.status) && reply.text().contains("clusters/write"), "{reply:?}");
    }
}
