//! What a member may put into the hub's discovery through `--mirror`.

use xtask::{Scripted, Type};

use crate::fleet_view::setup::*;

#[test]
fn a_mirrored_type_needs_well_formed_names_that_no_other_type_has() {
    let east = Scripted::start();
    let west = Scripted::start();
    let refused =
        [("slashes", "A/B~"), ("escapes", "E\u{1b}[2J"), ("digits", "1Up"), ("twins", "Pod"), ("shorts", "Po")];
    for (plural, kind) in refused.into_iter().chain([("cogs", "Cog#"), ("copies", "Cog"), ("bindings", "Binding")]) {
        east.offer(Type::namespaced("example.com/v1", plural, kind));
    }
    west.offer(Type::namespaced("example.com/v1", "cogs", "Cog"));
    let plurals: Vec<_> = refused.iter().map(|(plural, _)| *plural).chain(["cogs", "copies", "bindings"]).collect();
    let server = crate::shared::hub().sandbox(&format!("--mirror {}.example.com", plurals.join(".example.com,")));
    server.add("east", &east);
    server.add("west", &west);

    let mirror = server.get(MIRROR).ok();
    let offered = entries(&mirror["resources"]).iter().filter(|it| plurals.contains(&text(&it["name"])));
    assert_eq!(offered.map(|it| text(&it["kind"])).collect::<Vec<_>>(), ["Cog", "Binding"]);
    assert_omits(&server.get("/openapi/v2").text(), &["A/B", "[2J", "1Up", "Cog#", "twins", "shorts"]);
    assert_eq!(server.get(&format!("{MIRROR}/cogs")).ok()["kind"], "CogList");
    server.get(&format!("{MIRROR}/twins")).refused(404);
}
