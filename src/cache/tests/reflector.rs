//! The reflector through outages, restores and broken watches, with a paused clock.

use std::time::Duration;

use futures::FutureExt;
use serde_json::json;
use tokio::time::sleep;

use super::fake::{FakeMember, Reflected};
use crate::cache::intervals::Intervals;
use crate::members::{MemberError, MemberErrorKind};

const BUSY: Duration = Duration::from_secs(2);

/// Completes when the open watches of this type get a 410.
fn expiry(west: &Reflected, type_name: &str) -> impl Future<Output = ()> + use<> {
    west.health.recovery.expired(type_name.to_owned())
}

fn has_happened(expiry: impl Future<Output = ()>) -> bool {
    expiry.now_or_never().is_some()
}

/// The pod `c` is created at version 4, and lost in a restore to version 3. `rewrite` then makes other changes.
async fn assert_heals_after_restore(is_busy: bool, rewrite: fn(&FakeMember)) {
    let west = Reflected::of_pods(&["a", "b", "busy"]).await;
    west.member.put("c", "first");
    west.run_for(1).await;
    let expiries = ["pods", "services"].map(|type_name| expiry(&west, type_name));

    west.go_down().await;
    west.member.state().log.truncate(3);
    rewrite(&west.member);
    if is_busy {
        west.keep_busy(BUSY);
    }
    west.come_back();
    west.run_for(10).await;
    assert!(west.is_current());
    assert_eq!(expiries.map(has_happened), [true, true]);
    assert!(west.store.has_expired("2"));
}

#[tokio::test(start_paused = true)]
async fn a_restored_member_is_found_out_whether_it_is_busy_or_quiet() {
    let rewrites: [fn(&FakeMember); 6] = [
        // Its version has gone back.
        |_| {},
        // It has passed the old version, with fewer objects, or as many.
        |member| (0..5).for_each(|_| member.write_elsewhere()),
        |member| ["d", "busy", "busy"].iter().for_each(|name| member.put(name, "first")),
        // Name and version agree, and the uid or the content does not.
        |member| member.put("c", "second"),
        |member| {
            member.put("c", "first");
            member.state().log[3].object["spec"] = json!({"nodeName": "other"});
        },
        // An object that the cache has is deleted at a version that the watch passes over.
        |member| {
            member.delete("a");
            member.put("c", "first");
        },
    ];
    for rewrite in rewrites {
        assert_heals_after_restore(true, rewrite).await;
        assert_heals_after_restore(false, rewrite).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_restored_member_that_refuses_the_version_as_too_large_is_listed() {
    let west = Reflected::of_pods(&["a", "b"]).await;
    let expired = expiry(&west, "services");
    west.go_down().await;
    west.member.state().log.truncate(1);
    west.member.state().watch_error = Some(MemberError::new(MemberErrorKind::Timeout, "Too large resource version"));
    west.come_back();
    sleep(Duration::from_millis(50)).await;
    west.member.state().watch_error = None;
    west.run_for(1).await;
    assert!(west.is_current() && has_happened(expired));
}

#[tokio::test(start_paused = true)]
async fn an_outage_costs_one_watch_and_one_list_and_expires_nothing() {
    let west = Reflected::of_pods(&["a", "b", "busy"]).await;
    let expired = expiry(&west, "pods");
    west.go_down().await;
    west.member.delete("a");
    west.member.put("c", "first");
    west.member.write_elsewhere();
    west.keep_busy(BUSY);
    west.come_back();

    west.run_for(30).await;
    assert!(west.is_current() && !has_happened(expired));
    assert_eq!(west.member.state().requests, ["watch", "list"]);
    assert!(west.store.covers(&west.store.latest().unwrap().info.served.path, false, "3"));
}

#[tokio::test(start_paused = true)]
async fn a_member_that_refuses_the_old_version_is_listed_once_and_earlier_versions_expire() {
    let west = Reflected::of_pods(&["a", "b"]).await;
    west.go_down().await;
    west.member.delete("a");
    west.member.state().oldest = 3;
    west.come_back();

    west.run_for(30).await;
    assert!(west.is_current());
    assert_eq!(west.member.state().requests, ["watch", "list", "watch"]);
    assert_eq!(["2", "3"].map(|version| west.store.has_expired(version)), [true, false]);
}

#[tokio::test(start_paused = true)]
async fn after_an_outage_the_store_is_not_current_until_it_is_proven() {
    let west = Reflected::of_pods(&["a", "busy"]).await;
    west.go_down().await;
    west.member.state().list_delay = Duration::from_secs(100);
    west.keep_busy(BUSY);
    west.come_back();

    for _ in 0..100 {
        sleep(Duration::from_secs(1)).await;
        assert!(!west.is_current() && west.store.settled().now_or_never().is_none());
    }
    west.run_for(3).await;
    assert!(west.is_current() && west.store.settled().now_or_never().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_list_that_fails_after_an_outage_leaves_the_store_unproven() {
    let west = Reflected::of_pods(&["a"]).await;
    west.go_down().await;
    west.member.state().list_error = Some(MemberError::unavailable("no lists today"));
    west.come_back();
    sleep(Duration::from_secs(300)).await;
    assert!(!west.is_current() && west.store.settled().now_or_never().is_some());

    west.member.state().list_error = None;
    west.run_for(62).await;
    assert!(west.is_current());
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_cannot_be_opened_again_counts_as_an_outage() {
    let west = Reflected::of_pods(&["a", "b"]).await;
    west.member.state().watch_error = Some(MemberError::unavailable("refused"));
    west.member.end_watches();
    sleep(Duration::from_secs(1)).await;
    west.member.state().log.truncate(1);
    west.member.put("c", "first");
    west.member.state().watch_error = None;

    west.run_for(10).await;
    assert!(west.is_current());
}

#[tokio::test(start_paused = true)]
async fn a_difference_that_nothing_hints_at_is_found_within_the_interval() {
    let west = Reflected::of_pods(&["a", "b", "busy"]).await;
    let expiries = ["pods", "services"].map(|type_name| expiry(&west, type_name));
    west.keep_busy(BUSY);
    west.member.state().log[1].object["spec"] = json!({"default": "new"});

    sleep(Intervals::default().proof + Duration::from_millis(5500)).await;
    assert!(west.is_current() && west.is_equal());
    assert_eq!(expiries.map(has_happened), [true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_missed_deletion_is_found_at_the_next_check_whether_the_member_is_busy_or_quiet() {
    for is_busy in [true, false] {
        let west = Reflected::of_pods(&["a", "busy"]).await;
        if is_busy {
            west.keep_busy(Duration::from_millis(700));
        }
        west.member.delete_silently("a");
        sleep(Duration::from_secs(48)).await;
        assert!(west.is_current() && west.is_equal(), "{is_busy}");
    }
}

#[tokio::test(start_paused = true)]
async fn changes_during_a_slow_list_do_not_fail_the_proof() {
    let west = Reflected::of_pods(&["a"]).await;
    let expired = expiry(&west, "pods");
    west.member.state().list_delay = Duration::from_secs(20);
    for second in 0..1000 {
        west.member.put(&format!("p{}", second % 50), "first");
        west.member.delete(&format!("p{}", (second + 25) % 50));
        sleep(Duration::from_secs(1)).await;
        assert!(west.is_current());
    }
    assert!(!has_happened(expired));
    assert_eq!(west.member.take_requests(), ["list"]);
}

#[tokio::test(start_paused = true)]
async fn watches_that_a_proxy_keeps_ending_cost_a_list_each_minute_at_most() {
    let west = Reflected::of_pods(&["a"]).await;
    let expired = expiry(&west, "pods");
    west.member.state().list_delay = Duration::from_secs(20);
    for _ in 0..20 {
        west.member.end_watches();
        sleep(Duration::from_secs(15)).await;
        assert!(west.is_current());
    }
    let lists = west.member.take_requests().into_iter().filter(|request| *request == "list").count();
    assert!((3..=5).contains(&lists), "{lists}");
    assert!(!has_happened(expired));
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_is_proven_and_its_version_moves_on() {
    let west = Reflected::of_pods(&["a"]).await;
    west.member.write_elsewhere();
    west.run_for(240).await;
    assert_eq!(west.store.latest().unwrap().version, 2);
    assert_eq!(west.member.take_requests(), ["list"]);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_cannot_be_proven_for_two_intervals_is_no_longer_current() {
    let west = Reflected::of_pods(&["a"]).await;
    west.member.state().list_error = Some(MemberError::unavailable("no lists today"));
    sleep(Intervals::default().proof + Duration::from_secs(120)).await;
    assert!(west.is_current());
    sleep(Intervals::default().proof).await;
    assert!(!west.is_current());
}
