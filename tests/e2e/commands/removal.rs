//! `unjoin` and `uninstall --purge` with no kubeconfig for the member.

use xtask::{Client, Output, Relay, eventually_eq};

use super::membership::{Membership, advised_commands};
use crate::exclusive::exclusive_hub;
use crate::writable::clusters;

fn joined(member: &Client, name: &'static str, flags: &str) -> Membership {
    let membership = Membership::new(&clusters().hub, member, name);
    membership.join(flags).ok();
    membership
}

fn unjoin_with_the_hub_alone(membership: &Membership) -> Output {
    let said = membership.hub.kubefan(&format!("unjoin {0} -n {0}", membership.name));
    assert!(said.status.success() && !membership.has_record(), "{said:?}");
    said
}

/// Makes it like an account that an earlier release made.
fn take_the_right_to_revoke(membership: &Membership) {
    let id = membership.record()["metadata"]["annotations"]["kubefan.io/account"].take();
    membership
        .member
        .kubectl(&format!("delete roles,rolebindings -A -l kubefan.io/account={}", id.as_str().unwrap()))
        .ok();
    let account = membership.account();
    eventually_eq(|| account.kubectl("auth can-i --list -n kube-system").ok().contains("delete"), false);
}

#[track_caller]
fn assert_advice_removes_the_rest(said: &Output, member: &Client, membership: &Membership) {
    let [command] = &advised_commands(said)[..] else { panic!("{said:?}") };
    member.kubectl(command).ok();
    let left = member.kubectl("get roles,rolebindings,deployments -A -l kubefan.io/account -o name").ok();
    assert!(!left.contains(&format!("/kubefan-{}-", membership.name)), "{left}");
    assert!(Membership { member: member.clone(), ..membership.clone() }.counts() == [0; 4]);
}

#[test]
fn unjoin_revokes_the_token_with_itself_and_lists_what_is_left() {
    let east = joined(&clusters().east, "leaving", "--member-namespace leaving");
    let account = east.account();
    let said = unjoin_with_the_hub_alone(&east);
    assert!(
        said.stdout.contains("Revoked the token of leaving") && said.stderr.contains("left on leaving"),
        "{said:?}"
    );
    eventually_eq(|| account.get("/api/v1/pods").status, 401);
    assert_advice_removes_the_rest(&said, &east.member, &east);
}

#[test]
fn a_viewers_token_may_delete_its_own_service_account_and_change_nothing_else() {
    let east = joined(&clusters().east, "harmless", "");
    let changing = |client: &Client, namespace: &str| {
        let mut rules = client.kubectl(&format!("auth can-i --list --no-headers -n {namespace}")).rows();
        rules.retain(|rule| !rule[0].starts_with("self") && !rule.last().unwrap().contains("get]"));
        rules.retain(|rule| !rule.join(" ").ends_with("[get list watch]"));
        Vec::from_iter(rules.iter().map(|rule| rule.join(" ")))
    };
    let id = east.record()["metadata"]["annotations"]["kubefan.io/account"].take();
    let own = format!("serviceaccounts [] [kubefan-harmless-{}] [delete]", id.as_str().unwrap());
    assert_eq!(changing(&east.account(), "kube-system"), [own]);
    assert_eq!(changing(&east.account(), "default"), [""; 0]);
}

#[test]
fn a_viewer_without_the_right_is_told_so_with_the_command_that_revokes() {
    let east = joined(&clusters().east, "older", "");
    take_the_right_to_revoke(&east);
    let said = unjoin_with_the_hub_alone(&east);
    assert!(said.stderr.contains("its token stays valid: its account may not delete itself"), "{said:?}");
    assert!(!said.stdout.contains("Revoked") && east.counts() == [1; 4], "{said:?}");
    assert_advice_removes_the_rest(&said, &east.member, &east);
}

#[test]
fn an_impersonating_token_without_the_right_still_revokes_itself() {
    let east = joined(&clusters().east, "mighty", "--access impersonate");
    take_the_right_to_revoke(&east);
    assert!(unjoin_with_the_hub_alone(&east).stdout.contains("Revoked the token of mighty"));
    assert_eq!(east.counts(), [1, 1, 0, 1]);
}

#[test]
fn a_member_that_is_down_is_not_reported_as_revoked() {
    let east = &clusters().east;
    let network = Relay::to(east.port());
    let cut_off = joined(&east.with_port(network.port()), "cut-off", "");
    network.disconnect();
    let said = unjoin_with_the_hub_alone(&cut_off);
    assert!(
        said.stderr.contains("its token stays valid: cannot reach") && !said.stdout.contains("Revoked"),
        "{said:?}"
    );
    assert_advice_removes_the_rest(&said, east, &cut_off);
}

#[test]
fn a_caller_who_may_not_remove_the_record_revokes_nothing() {
    let east = joined(&clusters().east, "guarded", "");
    crate::writable::grant(
        &east.hub,
        "record-reader",
        Some("guarded"),
        &[crate::writable::rule("list", "secrets", "")],
    );
    let refusal = clusters().hub.user("record-reader").kubefan("unjoin guarded -n guarded").failed();
    assert!(refusal.contains("cannot remove the record") && east.counts() == [1; 4], "{refusal}");
}

#[test]
fn an_agent_is_left_with_the_command_that_removes_it() {
    let east = joined(&clusters().east, "dialing", "--agent --image kubefan --member-namespace dialing");
    let said = unjoin_with_the_hub_alone(&east);
    assert!(said.stderr.contains("left on dialing: the agent, which can no longer connect"), "{said:?}");
    assert_advice_removes_the_rest(&said, &east.member, &east);
}

#[test]
fn printing_an_agent_for_a_dialed_member_revokes_the_token_that_the_hub_had() {
    let east = joined(&clusters().east, "converted", "");
    let said = east.hub.kubefan("join converted -n converted --agent --image kubefan --print");
    assert!(said.stderr.contains("Revoked the hub's old token for converted"), "{}", said.stderr);
    assert_eq!(east.counts(), [1, 1, 0, 1]);
}

#[test]
fn a_purge_revokes_every_members_token() {
    let hub = exclusive_hub();
    let first = Membership::new(&hub, &clusters().east, "purged");
    first.join("").ok();
    let second = hub.kubefan_command("join purged-too -n purged --member-kubeconfig").arg(clusters().west.kubeconfig());
    second.run().ok();
    let account = first.account();

    let said = hub.kubefan("uninstall --purge -n purged");
    assert_eq!(said.ok().matches("Revoked the token of purged").count(), 2, "{said:?}");
    assert_eq!(advised_commands(&said).len(), 2);
    eventually_eq(|| account.get("/api/v1/pods").status, 401);
}
