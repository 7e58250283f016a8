use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::fake::{FakeFleet, FakeMember};
use crate::api::watch::EventType::Added;
use crate::members::MemberError;

const WATCHES: usize = 500;

/// Each is read in the background, as by a client.
async fn open_many(fleet: &FakeFleet) {
    for _ in 0..WATCHES {
        let mut client = fleet.watch("").await;
        tokio::spawn(async move { while client.next_within(3600).await.is_ok() {} });
    }
    sleep(Duration::from_secs(10)).await;
}

async fn go_down(fleet: &FakeFleet, member: &FakeMember) {
    fleet.set_ready("west", false);
    member.disconnect(Some(MemberError::unavailable("down")));
    sleep(Duration::from_secs(10)).await;
}

/// Forgets the requests that failed meanwhile, which a member's client would not have sent.
fn come_back(fleet: &FakeFleet, member: &FakeMember) {
    member.disconnect(None);
    member.watches.lock().unwrap().clear();
    member.lists.lock().unwrap().clear();
    fleet.set_ready("west", true);
}

fn requests(member: &FakeMember) -> usize {
    member.watches.lock().unwrap().len() + member.lists.lock().unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn a_member_that_returns_under_500_watches_gets_them_spread_out_and_one_list() {
    let mut fleet = FakeFleet::new();
    let west = fleet.join("west", &[]);
    open_many(&fleet).await;
    // The second outage begins while the watches are still returning from the first.
    for seconds_up in [3, 6] {
        go_down(&fleet, &west).await;
        come_back(&fleet, &west);
        sleep(Duration::from_secs(1)).await;
        assert!((1..=15).contains(&requests(&west)), "{}", requests(&west));
        sleep(Duration::from_secs(seconds_up)).await;
    }
    assert_eq!(west.watches.lock().unwrap().len(), WATCHES);
    assert_eq!(west.lists.lock().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_member_that_joins_under_500_watches_gets_their_lists_spread_out() {
    let mut fleet = FakeFleet::new();
    fleet.join("east", &[]);
    open_many(&fleet).await;

    let west = fleet.join("west", &[]);
    sleep(Duration::from_secs(1)).await;
    assert!((1..=25).contains(&requests(&west)), "{}", requests(&west));
    sleep(Duration::from_secs(6)).await;
    assert_eq!(west.watches.lock().unwrap().len(), WATCHES);
}

#[tokio::test(start_paused = true)]
async fn a_new_watch_does_not_wait_behind_those_that_reconnect() {
    let mut fleet = FakeFleet::new();
    let west = fleet.join("west", &["a"]);
    open_many(&fleet).await;
    go_down(&fleet, &west).await;
    come_back(&fleet, &west);
    sleep(Duration::from_millis(10)).await;

    let opened = Instant::now();
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "ADDED a@west");
    sleep(Duration::from_millis(1)).await;
    west.send(Added, "b", "11");
    assert_eq!(client.next().await, "ADDED b@west");
    assert_eq!(opened.elapsed(), Duration::from_millis(1));
}

#[tokio::test(start_paused = true)]
async fn a_member_that_returns_with_an_earlier_version_expires_the_watch() {
    let mut fleet = FakeFleet::new();
    let west = fleet.join("west", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    west.send(Added, "lost", "11");
    assert_eq!(client.next().await, "ADDED lost@west");

    go_down(&fleet, &west).await;
    assert_eq!(client.next().await, "NOTHING");
    come_back(&fleet, &west);
    let error = client.next_within(1).await.unwrap_err();
    assert!(error.is_expired() && error.to_string().contains("its version has gone back"), "{error}");
}
