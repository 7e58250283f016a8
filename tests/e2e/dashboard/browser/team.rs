//! The page of a team that is granted one namespace.

use xtask::eventually;

use super::{ROWS, Visit};
use crate::teams::setup::{Company, pods};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn every_view_begins_in_the_teams_own_namespace() {
    let company = Company::new();
    let ann = company.teammate("ann");
    company.hub.kubefan("grant --group shop-team --fleet prod -n trust").clean();
    eventually("the grant", || pods(&ann).is_ok());

    let visit = Visit::to(&ann, "/");
    visit.wait_for_text("main", "in-west");
    assert_eq!(visit.evaluate("location.search"), "?namespace=trust");
    assert!(visit.texts(".forbidden").is_empty());

    visit.click("nav [data-key=resources]");
    visit.wait_for_text(ROWS, "in-east");
    visit.go("/search?find=in-");
    visit.wait_for_text("main", "in-west");
    visit.review("team");
}
