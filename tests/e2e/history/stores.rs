//! A store that is down, full, damaged, foreign or of a later format.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use xtask::{Client, Cluster, Postgres, Server, eventually, scratch_file, wait_for};

use super::setup::{changes, config_map, config_maps, fleet_at, history_flags, moment, new_file, recording, summary};
use crate::cache::setup::{CACHED, metric};
use crate::exclusive::exclusive_hub;
use crate::fleet_view::setup::{assert_mentions, text};
use crate::shared::{fleet, hub};

fn status(server: &Client) -> Value {
    server.fleet().get("/history").ok()
}

/// Returns why nothing is recorded, once the server says so, and checks that live reads go on.
#[track_caller]
fn problem(server: &Server) -> String {
    let problem = wait_for("a problem", || status(server)["problem"].as_str().map(str::to_owned).ok_or("none"));
    eventually("a cached answer", || server.fleet().get("/api/v1/configmaps").header(CACHED) == "1");
    assert_eq!(metric(server, "kubefan_history_failing", &[]), 1);
    problem
}

/// Makes more changes than a cache of 2 MiB keeps.
pub fn overflow_the_cache(member: &Client, path: &str) {
    for _ in 0..40 {
        let value: String = std::iter::repeat_with(fastrand::alphanumeric).take(10_000).collect();
        member.patch(&format!("{path}/big"), &json!({"data": {"key": value}}));
    }
    sleep(Duration::from_secs(4));
    member.patch(&format!("{path}/big"), &json!({"data": {"key": "last"}}));
}

#[test]
#[ignore = "takes over a minute: run by `cargo xtask test-extra`"]
fn a_short_outage_of_postgresql_loses_nothing_and_a_longer_one_is_a_named_gap() {
    let postgres = Postgres::start();
    let server = hub().sandbox(&format!("--cache-memory 2Mi {}", history_flags("cm", &postgres.create_database())));
    let member = Cluster::start("west");
    let path = config_maps("default");
    member.create(&path, &config_map("big", "first"));
    server.add("west", &member);
    let since = moment(&server, &path);

    postgres.stop();
    member.create(&path, &config_map("meanwhile", "1"));
    assert_mentions(&problem(&server), &["the history store"]);
    assert_mentions(&fleet_at(&server, since).get(&path).refused(503), &["the history store"]);
    let during = Timestamp::now();
    postgres.restart();
    moment(&server, &path);
    assert_eq!(fleet_at(&server, during).get(&path).names(), ["big@west", "meanwhile@west"]);
    let (timeline, code) = changes(&server, &format!("cm -n default --since {since}"));
    assert_eq!((summary(&timeline), code), (vec!["Created meanwhile@west".to_owned()], 0));
    assert_eq!(summary(&changes(&server, "cm/meanwhile -A").0), ["Created meanwhile@west"]);

    postgres.stop();
    member.delete(&format!("{path}/meanwhile"));
    let stopped = Instant::now();
    overflow_the_cache(&member, &path);
    let during = Timestamp::now();
    while stopped.elapsed() < Duration::from_secs(60) {
        let live = server.fleet().get(&path);
        assert_eq!((live.names(), live.header(CACHED)), (vec!["big@west".to_owned()], "1".to_owned()));
        sleep(Duration::from_secs(1));
    }
    postgres.restart();
    moment(&server, &path);
    assert_mentions(&fleet_at(&server, during).get(&path).refused(503), &["has a gap from", "the history store"]);
    let (timeline, code) = changes(&server, &format!("cm -n default --since {during}"));
    assert_eq!(
        (summary(&timeline), code),
        (vec!["Changed big@west".to_owned(), "Deleted meanwhile@west".to_owned()], 3)
    );
    assert_mentions(text(&timeline["gaps"][0]["cause"]), &["the history store"]);
    eventually("no problem", || status(&server)["problem"].is_null());
    assert_eq!(metric(&server, "kubefan_history_gaps_total", &[]), 1);
}

#[test]
fn a_file_that_is_damaged_is_refused_untouched() {
    let original = new_file();
    let first = recording("cm", &original);
    first.add("east", &fleet().east);
    moment(&first, "/api/v1/namespaces/kube-system/configmaps");
    first.process().kill();
    let mut damaged = fs::read(&original).unwrap();
    damaged[100..4096].fill(0xAB);

    for content in [b"shopping list\n".repeat(100), damaged] {
        let file = scratch_file("history.db", &content);
        let server = recording("cm", &file.display().to_string());
        server.add("east", &fleet().east);
        assert_mentions(&problem(&server), &["is damaged", "left untouched"]);
        assert_mentions(&server.fleet().get("/api/v1/configmaps?at=1s").refused(503), &["is damaged"]);
        assert!(fs::read(&file).unwrap() == content);
    }
}

#[test]
fn a_store_of_a_later_format_is_refused_untouched_and_doctor_says_so() {
    let postgres = Postgres::start();
    let url = postgres.create_database();
    let hub = exclusive_hub();
    let first = hub.install_and_serve(&history_flags("cm", &url));
    first.add("east", &fleet().east);
    moment(&first, "/api/v1/namespaces/kube-system/configmaps");
    assert_mentions(&hub.kubefan("doctor").stdout, &["ok    history: 1 type since 20", "of 2048 MiB"]);
    drop(first);

    let later = "INSERT INTO kubefan_formats (version, description, success, checksum, execution_time) VALUES (2, '', true, '', 0)";
    postgres.sql(&url, later);
    let contents = || postgres.sql(&url, "SELECT head, (SELECT count(*) FROM versions) FROM streams");
    let before = contents();
    let server = hub.serve(&history_flags("cm", &url));
    assert_mentions(&problem(&server), &["has format 2", "upgrade kubefan"]);
    let doctor = hub.kubefan("doctor");
    assert!(
        !doctor.status.success() && doctor.stdout.contains("FAULT history: the history store has format 2"),
        "{doctor:?}"
    );
    assert_eq!(contents(), before);
}
