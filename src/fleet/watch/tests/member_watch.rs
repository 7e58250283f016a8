use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::fake::{FakeFleet, FakeMember};
use crate::api::outcome::{ClusterOutcome, Reason};
use crate::api::watch::EventType::Added;
use crate::fleet::FleetError;
use crate::members::reader::WatchError;
use crate::members::{MemberError, MemberErrorKind};

fn delays_in_milliseconds(times: impl Iterator<Item = Instant>) -> Vec<u128> {
    Vec::from_iter(times).windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect()
}

fn watch_delays(member: &FakeMember) -> Vec<u128> {
    delays_in_milliseconds(member.watches.lock().unwrap().iter().skip(1).map(|(time, _)| *time))
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_ends_is_resumed_from_its_last_event() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    east.send(Added, "a", "11");
    east.disconnect(None);

    assert_eq!([client.next().await, client.next().await], ["ADDED a@east", "NOTHING"]);
    assert_eq!(east.watched_versions(), ["10", "11"]);
}

#[tokio::test(start_paused = true)]
async fn a_member_that_is_down_is_retried_with_a_capped_backoff_and_holds_up_no_other() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let west = fleet.join("west", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    east.disconnect(Some(MemberError::unavailable("down")));
    west.send(Added, "b", "11");
    assert_eq!(client.next().await, "ADDED b@west");

    assert_eq!(client.next_within(10).await.unwrap(), "NOTHING");
    assert_eq!(watch_delays(&east), [200, 400, 800, 1600, 3000, 3000]);
    east.disconnect(None);
    assert_eq!(client.next().await, "NOTHING");
    east.send(Added, "a", "11");
    assert_eq!(client.next().await, "ADDED a@east");
}

#[tokio::test(start_paused = true)]
async fn a_strict_watch_ends_when_a_member_cannot_be_reached() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("strict=true").await;
    assert_eq!(client.next().await, "NOTHING");
    east.disconnect(Some(MemberError::unavailable("down")));

    let message = "a strict request needs every cluster: cluster east: down";
    let causes = vec![ClusterOutcome::new("east", Reason::Unavailable, "down")];
    assert_eq!(client.next_within(1).await, Err(FleetError::Incomplete { message: message.to_owned(), causes }));
}

#[tokio::test(start_paused = true)]
async fn a_members_expired_version_expires_the_watch_after_the_events_before_it() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    east.send(Added, "a", "11");
    east.push(Err(WatchError::Permanent(MemberError::expired("too old"))));

    assert_eq!(client.next().await, "ADDED a@east");
    assert!(client.next_within(1).await.unwrap_err().is_expired());
}

#[tokio::test(start_paused = true)]
async fn a_member_that_forbids_the_list_is_asked_seldom_and_shown_once_it_allows_it() {
    let mut fleet = FakeFleet::new();
    let _east = fleet.join("east", &[]);
    let west = fleet.join("west", &["b"]);
    west.disconnect(Some(MemberError::forbidden("no")));
    let mut client = fleet.watch("").await;
    assert_eq!(client.next_within(70).await.unwrap(), "NOTHING");
    assert_eq!(delays_in_milliseconds(west.lists.lock().unwrap().iter().skip(1).copied()), [30_000, 30_000]);

    west.disconnect(None);
    assert_eq!(client.next_within(30).await.unwrap(), "ADDED b@west");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_leaves_closes_the_members_watch() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    assert!(east.is_watched());
    drop(client);
    sleep(Duration::from_millis(1)).await;
    assert!(!east.is_watched());
}

#[tokio::test(start_paused = true)]
async fn streams_that_fail_only_after_a_while_still_end_a_strict_watch() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("strict=true").await;
    assert_eq!(client.next_within(9).await.unwrap(), "NOTHING");
    east.push(Err(WatchError::Transient(MemberError::bad_response("garbage"))));
    assert_eq!(client.next_within(9).await.unwrap(), "NOTHING");
    east.push(Err(WatchError::Transient(MemberError::bad_response("garbage"))));
    assert!(matches!(client.next_within(1).await, Err(FleetError::Incomplete { .. })));
}

#[tokio::test(start_paused = true)]
async fn failures_far_apart_and_idle_connections_that_are_dropped_do_not_end_a_strict_watch() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("strict=true").await;
    for _ in 0..3 {
        assert_eq!(client.next_within(100).await.unwrap(), "NOTHING");
        east.push(Err(WatchError::Transient(MemberError::bad_response("garbage"))));
    }
    for _ in 0..3 {
        assert_eq!(client.next_within(10).await.unwrap(), "NOTHING");
        east.push(Err(WatchError::Disconnected(MemberError::bad_response("reset"))));
    }
    assert_eq!(client.next().await, "NOTHING");
}

#[tokio::test(start_paused = true)]
async fn a_members_retry_after_is_waited_for() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    let throttled = MemberError::new(MemberErrorKind::TooManyRequests, "busy");
    east.disconnect(Some(MemberError { retry_after: Some(Duration::from_secs(7)), ..throttled }));
    assert_eq!(client.next_within(20).await.unwrap(), "NOTHING");
    assert_eq!(watch_delays(&east), [7000, 7000]);
}
