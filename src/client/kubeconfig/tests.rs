use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use xtask::scratch_file;

use super::*;
use crate::client::{Credential, Endpoint, Sensitive};

const WRITTEN: &str = include_str!("../../../tests/fixtures/fleet.kubeconfig");
const OWN: &str = "\
# Mine.
current-context: hub
clusters: [{name: hub, cluster: {server: 'https://hub.test:6443/k8s/', tls-server-name: hub}}]
contexts: [{name: hub, context: {cluster: hub, user: me, namespace: shop}}]
users: [{name: me, user: {token: placeholder}}]
";

fn views() -> Vec<View> {
    vec![View::fleet("all"), View::fleet("prod"), View::member("east")]
}

fn read(file: &Path) -> Value {
    syntax::parse(&fs::read(file).unwrap(), "").unwrap().unwrap()
}

fn names(document: &Value, list: &str) -> Vec<String> {
    document[list].as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_written_format_opens_and_is_what_we_write() {
    let (hub, endpoint) = HubEntries::load(Some(&scratch_file("config", OWN)), None).unwrap();
    assert_eq!(hub.kubeconfig(&views()).unwrap(), WRITTEN);

    let file = scratch_file("config", WRITTEN);
    let config = Kubeconfig::load(Some(&file)).unwrap();
    assert_eq!(config.context_names(), ["fleet", "fleet/prod", "fleet@east"]);
    assert!(config.context_names().iter().all(|name| config.is_view(name)));
    let behind = hub_endpoint(Some(&file), Some("fleet@east")).unwrap();
    assert_eq!(behind, Endpoint { server: "https://hub.test:6443/k8s".parse().unwrap(), ..endpoint });
}

#[test]
fn a_merge_keeps_every_value_that_it_does_not_own() {
    let texts =
        ["yes", "n", "~", "012", "1e3", "0x1F", "1_000", "12:30", "2024-01-02", "a: b", " x", "a\nb\n", "#", ""];
    let own = format!("{OWN}preferences: {{}}\nunknown: {}\n", json!([texts, "word ".repeat(40), 7, true, null]));
    let file = scratch_file("config", &own);
    let before = read(&file);
    let backup = merge_views(Some(&file), None, &views()).unwrap().backup.unwrap();

    assert_eq!(fs::read_to_string(&backup).unwrap(), own);
    let mut after = read(&file);
    assert_eq!(after["contexts"][1]["context"]["user"], "me");
    for list in ["clusters", "contexts"] {
        after[list].as_array_mut().unwrap().truncate(1);
    }
    assert_eq!(after, before);
    assert!(merge_views(Some(&file), None, &views()).unwrap().backup.is_none());
    assert_eq!(fs::read_to_string(backup).unwrap(), own);
}

#[test]
fn a_merge_drops_former_members_but_not_what_the_user_chose() {
    let file = scratch_file("config", OWN);
    let members = ["gone", "renamed", "in-use"].map(View::member);
    merge_views(Some(&file), None, &[View::fleet("all")].into_iter().chain(members).collect::<Vec<_>>()).unwrap();
    let mut edited = read(&file);
    edited["contexts"][1]["context"]["namespace"] = json!("bank");
    edited["contexts"][3]["name"] = json!("mine");
    edited["current-context"] = json!("fleet@in-use");
    fs::write(&file, edited.to_string()).unwrap();

    merge_views(Some(&file), None, &[View::fleet("all")]).unwrap();
    let after: Value = serde_json::from_slice(&fs::read(&file).unwrap()).expect("JSON stays JSON");
    assert_eq!(names(&after, "contexts"), ["hub", "fleet", "mine", "fleet@in-use"]);
    assert_eq!(names(&after, "clusters"), ["hub", "kubefan:fleet", "kubefan:fleet@renamed", "kubefan:fleet@in-use"]);
    assert_eq!((&after["contexts"][1], &after["clusters"][1]), (&edited["contexts"][1], &edited["clusters"][1]));
}

#[test]
fn a_merge_that_cannot_finish_changes_nothing() {
    let clash = OWN.replace("contexts: [", "contexts: [{name: fleet@east, context: {cluster: hub}}, ");
    for (own, locked, cause) in [(clash.as_str(), false, "kubefan did not write"), (OWN, true, "another program")] {
        let file = scratch_file("config", own);
        let lock = file.with_added_extension("lock");
        if locked {
            fs::write(&lock, "").unwrap();
        }
        let error = merge_views(Some(&file), None, &views()).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!((fs::read_to_string(&file).unwrap().as_str(), lock.exists()), (own, locked));
    }
}

#[test]
fn a_kubeconfig_from_a_secret_reaches_no_file_and_no_program() {
    for field in
        ["exec: {command: 'true'}", "auth-provider: {}", "tokenFile: a", "client-key: a", "client-certificate: a"]
    {
        let error = inline_endpoint(OWN.replace("token: placeholder", field).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(&format!("{} is not allowed", field.split(':').next().unwrap())), "{error}");
    }
    let error = inline_endpoint(OWN.replace("tls-server-name", "certificate-authority").as_bytes()).unwrap_err();
    assert!(error.to_string().contains("certificate-authority is not allowed"), "{error}");
    assert_eq!(inline_endpoint(OWN.as_bytes()).unwrap().credential, Credential::Token(Sensitive::new("placeholder")));
}

#[test]
fn a_file_cut_or_spoilt_at_any_byte_is_never_quoted() {
    for at in 0..OWN.len() {
        for junk in ["", "\"", "\t", "[", "*", "&", "!", ": ", "\n", "\0", "%"] {
            for text in [format!("{}{junk}", &OWN[..at]), format!("{}{junk}{}", &OWN[..at], &OWN[at..])] {
                let error = inline_endpoint(text.as_bytes()).err().map(|error| error.to_string()).unwrap_or_default();
                assert!(!error.contains("placeh") && !error.contains("holder"), "{text}\n{error}");
            }
        }
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn utf16_opens_with_values_of_every_type() {
    let values = "[1, -1, 1.5, 99999999999999999999999, true, null, é, &a {1: ~}, *a, {<<: *a}]";
    let own = format!("{OWN}x: {values}\ny:\n");
    assert_eq!(inline_endpoint(&utf16(&own)).unwrap(), inline_endpoint(own.as_bytes()).unwrap());
}

#[test]
fn undecodable_bytes_are_refused_and_never_replaced() {
    let (before, after) = OWN.split_once("holder").unwrap();
    let latin1 = [before.as_bytes(), b"\xE9", after.as_bytes()].concat();
    let lone_surrogate = [&utf16(before), &[0x00, 0xD8][..], &utf16(after)[2..]].concat();
    for bytes in [["\u{feff}".as_bytes(), &latin1].concat(), lone_surrogate, latin1] {
        let error = inline_endpoint(&bytes).unwrap_err().to_string();
        assert_eq!(error, "the kubeconfig, line 5: the text is not valid UTF-8 or UTF-16; save the file as UTF-8");
    }
}
