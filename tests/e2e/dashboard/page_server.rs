//! Who may call the server of `kubefan ui`, and what it passes on.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use xtask::{scratch_folder, wait_for};

use super::{CLUSTERS, FLEET, Page};
use crate::shared::fleet;

#[test]
fn data_needs_this_runs_token_and_the_pages_own_host_and_origin() {
    let page = Page::through(fleet().hub);
    let other_run = Page::through(fleet().hub);
    for path in [CLUSTERS, &format!("{FLEET}/api/v1/namespaces"), "/data/types"] {
        let status = |token, headers| page.send("GET", path, token, headers).status();
        let own = [("origin", page.origin.as_str())];
        assert_eq!([status(&page.token, &[]), status(&page.token, &own)], [200; 2], "{path}");
        assert_eq!([status("", &[]), status(&other_run.token, &[])], [401; 2], "{path}");
    }
    let hosts = [("host", "site.example"), ("host", "localhost.site.example:80")];
    for header in hosts.into_iter().chain([("origin", other_run.origin.as_str()), ("origin", "null")]) {
        assert_eq!(["/", CLUSTERS].map(|path| page.send("GET", path, &page.token, &[header]).status()), [403; 2]);
    }
}

#[test]
fn only_reads_of_the_fleet_are_passed_on_and_every_answer_has_the_policy() {
    let page = Page::through(fleet().hub);
    for (method, path, status) in [
        ("GET", "/resources", 200),
        ("GET", "/api/v1/secrets", 404),
        ("GET", &format!("{CLUSTERS}/east/proxy/api"), 404),
        ("GET", &format!("{FLEET}/%2e%2e/x"), 400),
        ("DELETE", &format!("{FLEET}/api/v1/namespaces/none"), 405),
    ] {
        let response = page.send(method, path, &page.token, &[]);
        assert_eq!(response.status(), status, "{path}");
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
    }
    let taken = fleet().hub.kubefan(&format!("ui --no-open --port {}", page.port())).failed();
    assert!(taken.contains(&format!("cannot listen on port {}", page.port())), "{taken}");
}

#[test]
fn the_browser_is_started_with_a_ticket_that_works_once() {
    let folder = scratch_folder("opener");
    for opener in ["xdg-open", "open"] {
        fs::write(folder.join(opener), "#!/bin/sh\necho \"$1\" > \"$PATH/opened\"\n").unwrap();
        fs::set_permissions(folder.join(opener), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let page = Page::from(fleet().hub.kubefan_command("ui").env("PATH", &folder));
    let ticket = wait_for("the browser", || {
        let opened = fs::read_to_string(folder.join("opened")).unwrap_or_default();
        let ticket = opened.strip_prefix(&format!("{}/#ticket=", page.origin)).and_then(|it| it.strip_suffix('\n'));
        ticket.map(str::to_owned).ok_or_else(|| page.process.tail())
    });
    assert_eq!(page.send("GET", CLUSTERS, &ticket, &[]).status(), 401);
    assert_eq!(page.send("GET", "/token", &ticket, &[]).into_body(), page.token);
    assert_eq!(page.send("GET", "/token", &ticket, &[]).status(), 401);
}
