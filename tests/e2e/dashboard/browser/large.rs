//! Many clusters, many rows and long names.

use xtask::{Key, Record, Scripted, eventually_eq};

use super::scripted::{deployment, member};
use super::{NARROW, Visit, cell};
use crate::shared::hub;

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn many_clusters_are_grouped_by_a_label_and_open_out() {
    let server = hub().sandbox("");
    let members: Vec<_> = (0..30).map(|_| member()).collect();
    for (index, member) in members.iter().enumerate() {
        member.put(
            "deployments",
            deployment("api", if index < 24 { "2.0" } else { "1.9" }, if index == 4 { 1 } else { 2 }),
        );
        (0..300)
            .filter(|number| number % 30 == index)
            .for_each(|number| member.put("deployments", deployment(&format!("job-{number:03}"), "1", 2)));
        let record = Record::new(&format!("c{index:02}"), member).label("env", ["prod", "dev"][index % 2]);
        server.write(&record.label("zone", ["a", "b", "c"][index % 3]));
    }
    (0..30).for_each(|index| _ = server.wait_until_ready(&format!("c{index:02}")));
    let visit = Visit::to(&server, "/applications");
    eventually_eq(|| visit.texts(".matrix thead th"), ["Workload", "env=dev 15 clusters", "env=prod 15 clusters"]);
    visit.wait_for_text(&cell("api", "env=prod"), "1 of 15 Progressing 2.0 ×12 1.9 ×3 Drift");
    assert_eq!(visit.texts(&cell("job-000", "env=dev")), ["Absent"]);
    assert!(visit.texts("tbody tr").len() < 30);
    visit.review("groups");

    visit.evaluate("document.querySelector('.matrix').scrollTop = 1e6");
    visit.wait_for_text("tbody th", "job-299");
    visit.press("/job");
    eventually_eq(|| visit.evaluate("document.querySelector('.matrix').scrollTop"), 0);
    visit.go("/applications?group=zone");
    visit.click(&cell("api", "zone=b"));
    eventually_eq(|| visit.texts(".heat-map a").len(), 10);
    visit.review("heat-map");
    visit.click("[data-key='square c04']");
    eventually_eq(|| visit.texts("dialog [aria-label=Clusters] tbody td:first-child"), ["c04"]);
    visit.click(".close");
    visit.click("[data-key='group zone=b']");
    visit.click("[data-key='group env=prod']");
    eventually_eq(|| visit.texts(".matrix thead th"), ["Workload", "c04", "c10", "c16", "c22", "c28"]);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_new_order_or_filter_starts_at_the_top_and_the_keyboard_goes_on_from_what_is_in_sight() {
    let server = hub().sandbox("");
    let member = Scripted::start();
    (0..1000).for_each(|number| member.put_pod(&format!("pod-{number:03}")));
    server.add("big", &member);
    let visit = Visit::to(&server, "/resources");
    visit.wait_for_text(".tally", "1,000 rows");
    let scroll = || {
        visit.evaluate("document.querySelector('.grid').scrollTop = 36 * 500");
        eventually_eq(|| visit.texts("#row-500").len(), 1);
    };
    scroll();
    visit.press(&["/", Key::TAB, Key::DOWN, Key::DOWN].concat());
    visit.wait_for_text("[aria-selected=true]", "pod-501@big");
    member.remove("pods", "shop", "pod-501");
    visit.wait_for_text("[aria-selected=true]", "pod-502@big");
    for change in [&(|| visit.press("/pod")) as &dyn Fn(), &|| visit.click("[data-key='sort Name']")] {
        scroll();
        change();
        visit.wait_for_text("#row-0[aria-selected=true]", "pod-000@big");
        assert_eq!(visit.evaluate("document.querySelector('.grid').scrollTop"), 0);
    }
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_narrow_screen_shows_the_ends_of_long_names_and_tags() {
    let server = hub().sandbox("");
    let member = member();
    let name = "payments-reconciliation-worker-for-european-merchants";
    member.put("deployments", deployment(name, "release-2026-12-01-build-4711-9f8e7d6", 2));
    server.add("prod-eu-west", &member);
    let visit = Visit::to(&server, "/applications");
    let shows_end = |selector: &str, end: &str| {
        visit.emulate(NARROW, "light");
        let tail = format!("{selector} .clipped > :last-child");
        eventually_eq(|| visit.texts(&tail), [end]);
        let tail = format!("document.querySelector({tail:?})");
        let edges = visit.evaluate(&format!(
            "[{tail}, {tail}.closest('a, [role=gridcell]')].map((it) => it.getBoundingClientRect().right)"
        ));
        let [end, frame] = [0, 1].map(|index| edges[index].as_f64().unwrap());
        assert!(end <= frame.min(NARROW[0].into()), "{selector}: {edges}");
    };
    shows_end(".cell", "9f8e7d6");
    shows_end("tbody th", "hants");
    visit.review("long-tag");
    visit.go("/resources?type=deployments.apps");
    shows_end("[data-column=Name]", "chants@prod-eu-west");
    visit.review("long-name");
}
