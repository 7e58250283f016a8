//! `tests/fixtures/history-1.db` is a store of format 1, which a server wrote while it followed a real member,
//! with a retention of 30 days.
//!
//! In the namespace `shop`, the pod `web` was created, and the ConfigMap `settings` got the values 1 to 40 under `key`.
//! The server was then killed, the ConfigMap deleted, and the server started again.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sqlx::{AnyConnection, Connection};

use super::replica::{list_at, only_reading};
use crate::api::accept::Form;
use crate::api::path::ResourcePath;
use crate::cache::tests::fake::pods_request;
use crate::history::clock::Micros;
use crate::history::config::StoreLocation;
use crate::history::store::{Action, ChangeFilter, Database, KeyRange, StoreError};
use crate::members::reader::ReadRequest;

fn copy_of_fixture() -> PathBuf {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history-1.db");
    xtask::scratch_file("history.db", fs::read(fixture).unwrap())
}

fn in_shop(resource: &str, form: Form) -> ReadRequest {
    let request = pods_request();
    let path = ResourcePath { resource: resource.into(), namespace: Some("shop".into()), ..request.path.clone() };
    ReadRequest { path, form, ..request }
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let store = StoreLocation::File(copy_of_fixture());
    let streams = only_reading(&store, "").await.context.database.streams().await.unwrap();
    let stream = streams.iter().find(|stream| stream.resource == "configmaps").unwrap();
    let history = only_reading(&store, &stream.member).await;
    let database = &history.context.database;
    assert!(database.catalog(&stream.member).await.unwrap().unwrap().resource("apps", "v1", "deployments").is_some());

    let keys = KeyRange::of_namespace("shop");
    let namespace = Some("shop".to_owned());
    let filter = ChangeFilter {
        after: 0,
        until: Micros::MAX,
        keys,
        namespace,
        name: Some("settings".to_owned()),
        with_status: true,
        limit: 100,
    };
    let mut changes = database.changes(stream.id, &filter).await.unwrap();
    let deletion = changes.remove(0);
    assert_eq!((deletion.action, changes.len()), (Action::Deleted, 40));
    for (value, change) in (1..).zip(changes.iter().rev()) {
        let listed = list_at(&history, in_shop("configmaps", Form::Object), change.time).await.unwrap();
        assert_eq!(Value::from_iter(listed.iter().map(|it| it["data"].clone())), json!([{"key": value.to_string()}]));
    }
    assert_eq!(
        [&changes[39].details.managers, &changes[38].details.managers],
        [&["kubectl-create"], &["kubectl-patch"]]
    );
    assert_eq!(database.limits().await.unwrap().retention.as_secs(), 30 * 86_400);

    let in_gap = list_at(&history, in_shop("configmaps", Form::Object), deletion.time).await.unwrap_err();
    assert!(in_gap.message.ends_with("kubefan was not recording"), "{in_gap}");
    assert!(list_at(&history, in_shop("configmaps", Form::Object), stream.head).await.unwrap().is_empty());

    let rows = list_at(&history, in_shop("pods", Form::Table("v1")), changes[0].time).await.unwrap();
    let created: jiff::Timestamp =
        rows[0]["object"]["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap();
    let age = format!("{}s", (changes[0].time - created.as_microsecond()) / 1_000_000);
    assert_eq!(rows[0]["cells"].as_array().unwrap()[..5], ["web", "0/1", "Pending", "0", &age]);
}

#[tokio::test]
async fn a_file_of_a_later_format_or_of_another_program_is_refused_untouched() {
    let later = "INSERT INTO kubefan_formats (version, description, success, checksum, execution_time) VALUES (2, '', 1, x'', 0)";
    for (file, statement, refusal) in [
        (copy_of_fixture(), later, StoreError::NewerFormat(2)),
        (xtask::scratch_file("other.db", ""), "CREATE TABLE recipes (name TEXT)", StoreError::Foreign),
    ] {
        sqlx::any::install_default_drivers();
        let mut connection = AnyConnection::connect(&format!("sqlite:{}", file.display())).await.unwrap();
        sqlx::query(statement).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();

        let before = fs::read(&file).unwrap();
        assert_eq!(Database::new(StoreLocation::File(file.clone())).open().await, Err(refusal));
        assert!(fs::read(&file).unwrap() == before);
    }
}
