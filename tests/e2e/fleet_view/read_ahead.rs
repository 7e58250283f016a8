//! Pages that are read before the client asks for them.

use xtask::{Answer, Client, Scripted, Server, eventually};

use super::setup::*;
use crate::shared::hub;

const LIMIT: usize = 100;

/// With three pages of pods.
fn member_and_server() -> (Scripted, Server) {
    let member = Scripted::start();
    (0..3 * LIMIT).for_each(|number| member.put_pod(&format!("p{number:03}")));
    let server = serving(&[("east", &member)]);
    (member, server)
}

fn names_of_page(page: usize) -> Vec<String> {
    (page * LIMIT..(page + 1) * LIMIT).map(|number| format!("p{number:03}@east")).collect()
}

/// Gets the first page, and lets the member refuse every list after the one that reads ahead.
fn path_of_second_page(view: &Client, member: &Scripted) -> String {
    let before = member.calls("/pods").len();
    let token = token_of(&view.get(&format!("{SHOP_PODS}?limit={LIMIT}"))).unwrap();
    eventually("the second page to be requested", || member.calls("/pods").len() == before + 2);
    member.on_pods(|_| Answer::failure(403, "Forbidden", "no more lists"));
    format!("{SHOP_PODS}?limit={LIMIT}&continue={token}")
}

#[test]
fn the_next_page_is_ready_for_the_same_request_of_the_same_user_alone() {
    let (member, server) = member_and_server();
    let view = server.fleet();
    let path = path_of_second_page(&view, &member);

    hub().kubectl("create clusterrolebinding read-ahead --clusterrole cluster-admin --user reads-ahead").ok();
    view.with_user_of(&hub().user("reads-ahead")).get(&path).refused(503);
    view.tables().get(&path).refused(503);
    view.get(&path.replace("limit=100", "limit=99")).refused(503);
    assert_eq!(view.get(&path).names(), names_of_page(1));
}

#[test]
fn another_replica_goes_on_from_a_page_that_was_read_ahead() {
    let (member, server) = member_and_server();
    let second = server.fleet().get(&path_of_second_page(&server.fleet(), &member));
    member.clear_fault();

    let other = server.start_replica(hub());
    other.wait_until_ready("east");
    let third = other.fleet().get(&format!("{SHOP_PODS}?limit={LIMIT}&continue={}", token_of(&second).unwrap()));
    assert_eq!((third.names(), token_of(&third)), (names_of_page(2), None));
}

#[test]
fn a_page_that_was_read_ahead_is_not_given_once_its_member_has_left() {
    let (member, server) = member_and_server();
    let path = path_of_second_page(&server.fleet(), &member);
    server.add("west", &Scripted::start());
    server.unjoin("east");
    server.fleet().get(&path).refused(503);
}
