use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::Instant;

use super::fake::FakeFleet;
use crate::api::error::AuthorizationError;
use crate::api::names::MISSING_CLUSTERS_ANNOTATION;
use crate::api::watch::EventType::{Added, Bookmark, Modified};
use crate::api::watch::INITIAL_EVENTS_END;
use crate::fleet::cursor::VersionVector;
use crate::fleet::{FleetError, RECHECK_INTERVAL};
use crate::members::MemberError;

#[tokio::test(start_paused = true)]
async fn initial_events_come_by_member_and_only_the_last_can_be_resumed_from() {
    let mut fleet = FakeFleet::new();
    fleet.join("east", &["a", "b"]);
    fleet.join("west", &["a"]);
    let mut client = fleet.watch("sendInitialEvents=true&resourceVersionMatch=NotOlderThan").await;

    assert_eq!(client.next().await, "ADDED a@east");
    let mut too_early = fleet.watch(&format!("resourceVersion={}", client.version())).await;
    assert!(too_early.next_within(1).await.unwrap_err().is_expired());
    assert_eq!([client.next().await, client.next().await], ["ADDED b@east", "ADDED a@west"]);
    assert_eq!(client.member_versions(), ["10", "10"]);
    assert_eq!(client.next().await, "BOOKMARK");
    assert_eq!(client.last["metadata"]["annotations"][INITIAL_EVENTS_END], "true");
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_on_each_member_from_the_last_event_that_the_client_read() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let west = fleet.join("west", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    east.send(Added, "a", "11");
    east.send(Modified, "a", "12");
    assert_eq!(client.next().await, "ADDED a@east");
    assert_eq!(client.member_versions(), ["11", "10"]);

    let _resumed = fleet.watch(&format!("resourceVersion={}", client.version())).await;
    assert_eq!(
        (east.watched_versions(), west.watched_versions()),
        (vec!["10".into(), "11".into()], vec!["10".into(); 2])
    );
}

#[tokio::test(start_paused = true)]
async fn the_last_initial_event_has_the_lists_version_to_resume_from_and_its_objects_own() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &["a"]);
    let mut client = fleet.watch("").await;
    let object_version = |version: &str| VersionVector::decode(version).unwrap().object_version;
    assert_eq!(client.next().await, "ADDED a@east");
    assert_eq!(object_version(client.version()).as_deref(), Some("1"));

    let mut resumed = fleet.watch(&format!("resourceVersion={}", client.version())).await;
    assert_eq!(east.watched_versions().last().unwrap(), "10");
    drop(client);
    east.send(Modified, "a", "11");
    assert_eq!(resumed.next().await, "MODIFIED a@east");
    assert_eq!(object_version(resumed.version()), None);
}

#[tokio::test(start_paused = true)]
async fn bookmarks_within_a_second_become_one() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let west = fleet.join("west", &[]);
    let mut client = fleet.watch("allowWatchBookmarks=true").await;
    assert_eq!(client.next().await, "NOTHING");
    let sent = Instant::now();
    east.send(Bookmark, "", "20");
    west.send(Bookmark, "", "30");

    assert_eq!(client.next().await, "BOOKMARK");
    assert_eq!((sent.elapsed(), client.member_versions()), (Duration::from_secs(1), vec!["20".into(), "30".into()]));
    assert_eq!(client.next().await, "NOTHING");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_takes_no_bookmarks_gets_none() {
    let mut fleet = FakeFleet::new();
    let east = fleet.join("east", &[]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "NOTHING");
    east.send(Bookmark, "", "20");
    assert_eq!(client.next_within(100).await.unwrap(), "NOTHING");
}

#[tokio::test(start_paused = true)]
async fn a_watch_ends_at_its_timeout() {
    let mut fleet = FakeFleet::new();
    fleet.join("east", &[]);
    let mut client = fleet.watch("timeoutSeconds=90").await;
    let started = Instant::now();
    assert_eq!(client.next_within(100).await.unwrap(), "END");
    assert_eq!(started.elapsed(), Duration::from_secs(90));
}

#[tokio::test(start_paused = true)]
async fn a_member_that_joins_is_added_and_one_that_leaves_expires_the_watch() {
    let mut fleet = FakeFleet::new();
    fleet.join("east", &["a"]);
    let mut client = fleet.watch("").await;
    assert_eq!(client.next().await, "ADDED a@east");
    fleet.join("west", &["b"]);
    assert_eq!(client.next().await, "ADDED b@west");

    fleet.unjoin("east");
    let error = client.next_within(1).await.unwrap_err();
    assert!(error.is_expired() && error.to_string().contains("east has left"), "{error}");
    assert_eq!(client.next().await, "END");
}

#[tokio::test(start_paused = true)]
async fn a_user_who_loses_access_is_cut_off_at_the_next_recheck() {
    let mut fleet = FakeFleet::new();
    fleet.join("east", &[]);
    let mut client = fleet.watch("").await;
    let started = Instant::now();
    assert_eq!(client.next().await, "NOTHING");
    fleet.authorizer.is_revoked.store(true, Ordering::SeqCst);

    let error = client.next_within(100).await.unwrap_err();
    assert!(matches!(error, FleetError::Authorization(AuthorizationError::Forbidden(_))), "{error}");
    assert_eq!(started.elapsed(), RECHECK_INTERVAL.get());
}

#[tokio::test(start_paused = true)]
async fn one_bookmark_names_the_members_that_fail_together_and_another_says_that_they_are_back() {
    let mut fleet = FakeFleet::new();
    let members = [fleet.join("east", &[]), fleet.join("west", &[])];
    let mut client = fleet.watch("allowWatchBookmarks=true").await;
    assert_eq!(client.next().await, "NOTHING");
    for (error, missing) in [(Some(MemberError::unavailable("down")), "east,west"), (None, "")] {
        members.iter().for_each(|member| member.disconnect(error.clone()));
        assert_eq!(client.next_within(10).await.unwrap(), "BOOKMARK");
        assert_eq!(client.last["metadata"]["annotations"][MISSING_CLUSTERS_ANNOTATION], missing);
        assert_eq!(client.next_within(60).await.unwrap(), "NOTHING");
    }
}
