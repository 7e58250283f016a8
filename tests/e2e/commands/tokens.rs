//! Expiry, rotation and revocation of a member's token.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use xtask::eventually_eq;

use super::membership::Membership;
use crate::exclusive::exclusive_hub;
use crate::writable::clusters;

/// `None` if it never expires.
fn hours_of(token: &str) -> Option<i64> {
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).unwrap()).unwrap();
    Some((claims["exp"].as_i64()? - claims["iat"].as_i64()?) / 3600)
}

#[test]
fn a_rotation_killed_before_it_revokes_is_finished_by_the_next_join() {
    let east = Membership::new(&clusters().hub, &clusters().east, "rotated");
    east.join("").ok();
    let old = east.token();
    let old_account = east.account();
    assert_eq!(hours_of(&old), Some(10 * 365 * 24));

    let rotation = east.command("join", "--rotate").spawn();
    rotation.wait_for_output("Joined");
    rotation.kill();
    let new = east.token();
    assert!(new != old);
    east.join("").ok();
    assert!(east.token() == new && east.counts() == [1; 4]);
    eventually_eq(|| old_account.get("/api/v1/pods").status, 401);
    east.account().get("/api/v1/pods").ok();
}

#[test]
fn a_token_revoked_on_the_member_is_replaced_by_a_plain_repeat() {
    let east = Membership::new(&clusters().hub, &clusters().east, "revoked");
    east.join("").ok();
    let old = east.token();
    let anchor = east.record()["metadata"]["annotations"]["kubefan.io/token-secret"].take();
    east.member.delete(&format!("/api/v1/namespaces/kube-system/secrets/{}", anchor.as_str().unwrap()));
    east.join("").ok();
    assert!(east.token() != old && east.counts() == [1; 4]);
    east.account().get("/api/v1/pods").ok();
}

#[test]
fn a_member_that_caps_tokens_gives_the_one_that_its_controller_fills_in() {
    let hub = &clusters().hub;
    let capped = Membership::new(hub, hub, "capped");
    capped.join("").ok();
    let old = capped.token();
    capped.join("--rotate").ok();
    assert!(capped.token() != old && capped.counts() == [1; 4]);
    assert_eq!([hours_of(&old), hours_of(&capped.token())], [None; 2]);
    capped.account().get("/api/v1/pods").ok();
}

#[test]
fn with_a_cap_and_no_controller_join_says_when_the_token_expires() {
    let hub = &clusters().hub;
    let capped = Membership::new(hub, &exclusive_hub(), "short");
    let said = capped.join("");
    assert!(said.status.success() && said.stderr.contains("run join again before then"), "{said:?}");
    assert_eq!(hours_of(&capped.token()), Some(2));
}
