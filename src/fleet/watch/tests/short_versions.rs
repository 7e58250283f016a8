use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::fake::{FakeFleet, FakeMember, WatchClient};
use crate::api::watch::EventType::Modified;
use crate::fleet::version_log::{KEPT_AFTER_END, MAX_CHANGES};
use crate::fleet::watch::event_versions::MAX_MEMBERS_OF_WHOLE_VERSIONS;

const WIDE: usize = MAX_MEMBERS_OF_WHOLE_VERSIONS + 1;
const BOOKMARKS: &str = "allowWatchBookmarks=true";

fn fleet_of(count: usize) -> (FakeFleet, Vec<Arc<FakeMember>>) {
    let mut fleet = FakeFleet::new();
    let members = (0..count).map(|index| fleet.join(&format!("m{index:02}"), &[])).collect();
    (fleet, members)
}

async fn quiet_watch(fleet: &FakeFleet, query: &str) -> WatchClient {
    let mut client = fleet.watch(query).await;
    assert_eq!(client.next().await, "NOTHING");
    client
}

/// Returns the event's version.
async fn change(client: &mut WatchClient, member: &FakeMember, version: usize) -> String {
    member.send(Modified, "a", &version.to_string());
    assert!(client.next().await.starts_with("MODIFIED a@"));
    client.version().to_owned()
}

/// The versions from which a watch asks the first three members, or `None` after a 410.
async fn resumes(fleet: &FakeFleet, members: &[Arc<FakeMember>], version: &str) -> Option<Vec<String>> {
    let mut client = fleet.watch(&format!("resourceVersion={version}")).await;
    match client.next_within(1).await {
        Ok(_) => Some(members[..3].iter().map(|member| member.watched_versions().pop().unwrap()).collect()),
        Err(error) if error.is_expired() => None,
        Err(error) => panic!("{error}"),
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_client_of_a_wide_fleet_that_takes_bookmarks_gets_short_versions() {
    for (count, query, is_short) in [(WIDE, BOOKMARKS, true), (WIDE, "", false), (WIDE - 1, BOOKMARKS, false)] {
        let (fleet, members) = fleet_of(count);
        let mut client = quiet_watch(&fleet, query).await;
        let version = change(&mut client, &members[0], 11).await;
        assert_eq!(version.len() < 40, is_short, "{version}");
        // A write is guarded by the version of the event's own member.
        assert_eq!(client.member_versions()[0], "11");
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_version_resumes_every_member_from_that_event_on_its_own_replica_for_a_minute() {
    let (mut fleet, members) = fleet_of(WIDE);
    let mut client = quiet_watch(&fleet, BOOKMARKS).await;
    let first = change(&mut client, &members[0], 11).await;
    let second = change(&mut client, &members[1], 21).await;
    change(&mut client, &members[0], 12).await;
    change(&mut client, &members[2], 31).await;
    drop(client);
    assert_eq!(resumes(&fleet, &members, &first).await.unwrap(), ["11", "10", "10"]);
    assert_eq!(resumes(&fleet, &members, &second).await.unwrap(), ["11", "21", "10"]);

    let own = fleet.context.clone();
    fleet.replace_replica();
    assert_eq!(resumes(&fleet, &members, &second).await, None);
    fleet.context = own;
    sleep(KEPT_AFTER_END).await;
    assert_eq!(resumes(&fleet, &members, &second).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_short_version_expires_when_the_log_has_moved_past_it() {
    let (fleet, members) = fleet_of(WIDE);
    let mut client = quiet_watch(&fleet, BOOKMARKS).await;
    let too_old = change(&mut client, &members[0], 11).await;
    let oldest = change(&mut client, &members[0], 12).await;
    for version in 0..MAX_CHANGES {
        change(&mut client, &members[1], 100 + version).await;
    }
    assert_eq!(resumes(&fleet, &members, &too_old).await, None);
    assert_eq!(resumes(&fleet, &members, &oldest).await.unwrap(), ["12", "10", "10"]);
}

#[tokio::test(start_paused = true)]
async fn a_short_version_from_before_a_member_joined_brings_that_members_objects() {
    let (mut fleet, members) = fleet_of(WIDE);
    let mut client = quiet_watch(&fleet, BOOKMARKS).await;
    let before = change(&mut client, &members[0], 11).await;
    fleet.join("west", &["b"]);
    assert_eq!(client.next().await, "ADDED b@west");
    let after = client.version().to_owned();

    assert_eq!(fleet.watch(&format!("resourceVersion={before}")).await.next().await, "ADDED b@west");
    assert_eq!(fleet.watch(&format!("resourceVersion={after}")).await.next().await, "NOTHING");
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_that_any_replica_takes_comes_within_30_seconds_and_before_a_timeout_or_a_stop() {
    for (query, is_stopped, seconds) in [("", false, 30), ("&timeoutSeconds=12", false, 7), ("", true, 0)] {
        let (mut fleet, members) = fleet_of(WIDE);
        let mut client = quiet_watch(&fleet, &format!("{BOOKMARKS}{query}")).await;
        change(&mut client, &members[1], 21).await;
        let changed = Instant::now();
        if is_stopped {
            fleet.context.stopping.cancel();
        }

        assert_eq!(client.next_within(60).await.unwrap(), "BOOKMARK");
        assert_eq!(changed.elapsed(), Duration::from_secs(seconds));
        assert_eq!(client.next().await, if seconds == 30 { "NOTHING" } else { "END" });
        fleet.replace_replica();
        assert_eq!(resumes(&fleet, &members, client.version()).await.unwrap(), ["10", "21", "10"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_from_a_short_version_ends_with_a_bookmark_even_if_nothing_has_changed() {
    let (fleet, members) = fleet_of(WIDE);
    let version = change(&mut quiet_watch(&fleet, BOOKMARKS).await, &members[0], 11).await;
    let mut client = fleet.watch(&format!("{BOOKMARKS}&timeoutSeconds=1&resourceVersion={version}")).await;
    assert_eq!(client.next().await, "BOOKMARK");
    assert_eq!(client.member_versions().len(), WIDE);
}
