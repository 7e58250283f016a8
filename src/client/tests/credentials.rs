use std::fs;
use std::time::Duration;

use xtask::{eventually, scratch_file};

use super::*;
use crate::client::endpoint::{Credential, ExecPlugin, InteractiveMode, Sensitive};

/// Answers with the Authorization header, and with 401 under `/expired`.
fn echo() -> (HttpsServer, Endpoint) {
    serve(Protocol::Http2, |call| {
        let code = if call.path == "/expired" { 401 } else { 200 };
        Answer::bytes(code, "text/plain", call.header("authorization").to_owned())
    })
}

fn with_script(endpoint: &Endpoint, script: &str) -> Transport {
    let plugin = ExecPlugin {
        api_version: "client.authentication.k8s.io/v1".into(),
        command: "sh".into(),
        args: vec![Sensitive::new("-c"), Sensitive::new(script)],
        env: Vec::new(),
        install_hint: None,
        interactive: InteractiveMode::Never,
        cluster_info: None,
        run_limit: None,
    };
    Transport::new(&Endpoint { credential: Credential::Exec(plugin), ..endpoint.clone() }).unwrap()
}

/// Its token is `run-N` on its Nth run.
fn counting_script(expiry: &str) -> String {
    let runs = scratch_file("runs", "");
    let status = format!(r#"{{"status": {{"token": "run-%d", "expirationTimestamp": "{expiry}"}}}}"#);
    format!("echo >> '{0}'; printf '{status}' $(wc -l < '{0}')", runs.display())
}

#[test]
fn a_plugin_runs_once_for_all_its_contexts_and_again_after_a_401() {
    let (_server, endpoint) = echo();
    let script = counting_script("2999-01-01T00:00:00Z");
    let transports = [(); 4].map(|()| with_script(&endpoint, &script));
    std::thread::scope(|scope| {
        for transport in &transports {
            scope.spawn(move || assert_eq!(get(transport, "/").unwrap(), "Bearer run-1"));
        }
    });
    get(&transports[0], "/expired").unwrap();
    assert_eq!(get(&transports[1], "/").unwrap(), "Bearer run-2");
}

#[test]
fn a_plugin_runs_again_when_its_answer_expires() {
    let (_server, endpoint) = echo();
    let expiry = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
    let transport = with_script(&endpoint, &counting_script(&expiry.to_string()));
    assert_eq!(get(&transport, "/").unwrap(), "Bearer run-1");
    eventually("a new token", || get(&transport, "/").unwrap() != "Bearer run-1");
}

#[test]
fn a_plugins_failure_gives_its_last_message_and_never_its_output() {
    let (server, endpoint) = echo();
    for (script, cause) in [
        ("echo hunter2; echo first >&2; echo run sso login >&2; exit 3", "failed (exit status: 3): run sso login"),
        ("echo hunter2", "did not print an ExecCredential"),
        (r#"echo '{"status": {"clientKeyData": "hunter2"}}'"#, "neither a token nor a certificate"),
        (r#"echo '{"apiVersion": "v0", "status": {"token": "hunter2"}}'"#, "another apiVersion"),
    ] {
        let error = get(&with_script(&endpoint, script), "/").unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
    assert!(server.calls().is_empty(), "a request went out with no credential");
}

#[test]
fn a_token_file_is_read_again_after_a_401() {
    let (_server, endpoint) = echo();
    let file = scratch_file("token", "old\n");
    let transport = Transport::new(&Endpoint { credential: Credential::TokenFile(file.clone()), ..endpoint }).unwrap();
    assert_eq!(get(&transport, "/expired").unwrap(), "Bearer old");
    fs::write(file, "new\r\n").unwrap();
    assert_eq!(get(&transport, "/").unwrap(), "Bearer new");
}

#[test]
fn a_plugin_may_print_json_in_any_layout_or_yaml() {
    let (_server, endpoint) = echo();
    for output in [
        r#"{"status":{"token":"a/b"}}"#,
        "{\n\t\"spec\": {},\n\t\"status\":\t{\n\t\t\"token\":\t\"a/b\"\n\t}\n}\n",
        "\t{\r\n\t\"status\": {\"token\": \"a/b\", \"expirationTimestamp\": null}\r\n}\r\n",
        r#"{"note": "\ud83d\ude00", "status": {"token": "\u0061\/b"}}"#,
        "{\"status\"\n:\n{\"token\"\n:\"a/b\"}}",
        "status:\n  token: a/b\n  expirationTimestamp: 2999-01-01T00:00:00Z\n",
    ] {
        let transport = with_script(&endpoint, &format!("cat '{}'", scratch_file("output", output).display()));
        assert_eq!(get(&transport, "/").map_err(|error| error.to_string()), Ok("Bearer a/b".into()), "{output}");
    }
}

/// Starts a plugin that writes a line and then waits. Returns the path whose removal makes it fail, and the login.
async fn waiting_plugin() -> (std::path::PathBuf, tokio::task::JoinHandle<Result<(), TransportError>>) {
    let flag = scratch_file("flag", "");
    let script = format!(
        "echo retrying >&2; echo started > '{0}'; while test -e '{0}'; do sleep 0.05; done; echo AccessDenied >&2; exit 1",
        flag.display()
    );
    let transport = with_script(&endpoint(1, &Authority::new("ca")), &script);
    let login = tokio::spawn(async move { transport.log_in().await });
    while fs::read(&flag).unwrap().is_empty() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    (flag, login)
}

async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_plugin_that_retries_for_over_a_minute_gets_to_say_why_it_failed() {
    let (flag, login) = waiting_plugin().await;
    skip(65).await;
    fs::remove_file(flag).unwrap();
    let error = login.await.unwrap().unwrap_err().to_string();
    assert!(error.ends_with("failed (exit status: 1): AccessDenied"), "{error}");
}

#[tokio::test]
async fn a_plugin_that_is_stopped_is_quoted_with_its_last_message() {
    let (_, login) = waiting_plugin().await;
    skip(200).await;
    let error = login.await.unwrap().unwrap_err().to_string();
    assert!(error.contains("did not finish within") && error.ends_with(": retrying"), "{error}");
}
