//! The history with no hub.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jiff::Timestamp;
use xtask::{Cluster, Command, Postgres, eventually, kubefan_binary, scratch_folder, wait_for};

use super::setup::{config_map, config_maps};
use super::stores::overflow_the_cache;
use crate::fleet_view::setup::{assert_mentions, assert_omits};
use crate::local::user::User;
use crate::shared::fleet;

#[test]
fn a_kept_server_records_in_files_of_the_user_alone_and_a_later_one_reads_them_with_the_cluster_down() {
    let west = Cluster::start("west");
    let user = User::with_contexts(&[("west", &west)]);
    let run = |line: &str| user.shell(line).run();
    let folder = user.home.join(".local/state/kubefan");
    run("kubefan local --cache cm -- kubectl get cm").ok();
    assert!(!folder.exists());

    let flags = "--history cm --history-retention 30d --keep 8h";
    run(&format!("kubefan local {flags}")).ok();
    assert_mentions(&run(&format!("kubefan changes --local {flags}")).ok(), &["its record begins"]);
    west.create(&config_maps("default"), &config_map("note", "first"));
    eventually("the change", || {
        run(&format!("kubefan changes --local {flags}")).ok().contains("configmap/note   Created")
    });
    let then = Timestamp::now();
    let read = |flags: &str| {
        run(&format!("kubefan at {then} --local {flags} -- kubectl get cm note -o jsonpath={{.data.key}}"))
    };
    assert_eq!(read(flags).ok(), "first");

    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    let modes = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|file| mode(&file.unwrap().path())));
    assert_eq!(modes, [0o600; 4]);

    run("kubefan local --stop").ok();
    west.stop();
    assert_eq!(read("--history cm").ok(), "first");
    let status = run("kubefan local --history cm -- kubectl get --raw /history");
    assert_eq!(status.json()["retentionSeconds"], 30 * 86_400);
}

#[test]
fn a_password_comes_from_the_environment_and_is_never_printed() {
    let postgres = Postgres::start();
    let user = User::with_contexts(&[("east", &fleet().east)]);
    let url = postgres.create_database().replace("kubefan@", "guarded@");
    let with_password = |password: &str| url.replace('@', &format!(":{password}@"));
    let changes = "kubefan changes --local --history cm --log-level debug";
    let passfile = user.home.join("pgpass");
    fs::write(&passfile, format!("*:*:*:guarded:{}\n", Postgres::PASSWORD)).unwrap();
    fs::set_permissions(&passfile, fs::Permissions::from_mode(0o600)).unwrap();

    for (line, problem) in [
        (format!("PGPASSWORD={} {changes} --history-store {url}", Postgres::PASSWORD), None),
        (format!("PGPASSFILE={} {changes} --history-store {url}", passfile.display()), None),
        (format!("KUBEFAN_HISTORY_STORE='{}\n' {changes}", with_password(Postgres::PASSWORD)), None),
        (
            format!("KUBEFAN_HISTORY_STORE='{}?sslpassword=open-sesame' {changes}", with_password("open-sesame-8")),
            Some("authentication failed"),
        ),
        (format!("{changes} --history-store {}", with_password(Postgres::PASSWORD)), Some("must not hold a password")),
        (format!("{changes} --history-store '{url}?password=open-sesame'"), Some("must not hold a password")),
        (format!("{changes} --history-store 'host=db password=open-sesame'"), Some("write a file's path, or a URL")),
        (format!("KUBEFAN_HISTORY_STORE=mysql://a:open-sesame@db/b {changes}"), Some("write a file's path, or a URL")),
    ] {
        let output = user.shell(&line).run();
        assert_eq!(output.status.code() == Some(1), problem.is_some(), "{output:?}");
        assert_mentions(&output.stderr, problem.as_slice());
        assert_omits(&(output.stdout + &output.stderr), &["open-sesame"]);
    }
}

#[test]
#[ignore = "needs user namespaces: run by `cargo xtask test-extra`"]
fn with_the_disk_full_live_reads_go_on_and_the_gap_is_named_afterwards() {
    let west = Cluster::start("west");
    let path = config_maps("default");
    west.create(&path, &config_map("big", "first"));
    let disk = scratch_folder("disk");
    let kubeconfig = scratch_folder("fleet").join("kubeconfig");
    let script = r#"mount -t tmpfs -o size=8m tmpfs "$1" && exec "$2" local --history cm --cache-memory 2Mi \
                    --history-store "$1/history.db" --write-kubeconfig "$3""#;
    let server = Command::new("unshare").words("--user --map-root-user --mount sh -c").arg(script).arg("sh");
    let server = server.arg(&disk).arg(kubefan_binary()).arg(&kubeconfig).env("KUBECONFIG", west.kubeconfig()).spawn();
    server.wait_for_output("Serving");
    let kubefan = |words: &str| xtask::kubefan(words).env("KUBECONFIG", &kubeconfig).run();
    kubefan("changes").ok();

    let filler = format!("/proc/{}/root{}/filler", server.id(), disk.display());
    fs::write(&filler, vec![0; 8 << 20]).unwrap_err();
    overflow_the_cache(&west, &path);
    assert_mentions(&kubefan("get cm --field-selector select=data.key").ok(), &["last"]);
    let while_full = kubefan("changes");
    assert!(while_full.status.code() == Some(3) && while_full.stdout.contains("disk is full"), "{while_full:?}");

    fs::remove_file(&filler).unwrap();
    let told = wait_for("the gap's end", || {
        Some(kubefan("changes --diff").stdout).filter(|it| it.contains("+  key: last")).ok_or("not yet")
    });
    assert_mentions(&told, &["Gap", "database or disk is full"]);
}
