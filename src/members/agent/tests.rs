//! Which agents are admitted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{AgentCredential, AgentHistory, AgentRefusal, AgentTunnels, TunnelSlot};
use crate::api::user::UserInfo;
use crate::client::tunnel::protocol::VERSION_1;
use crate::members::record::AgentRecord;

const PAST_THE_CACHES: Duration = Duration::from_secs(26);

fn user_name(account: &str) -> String {
    format!("system:serviceaccount:hub:{account}")
}

fn credential(account: &str, id: Option<&str>, own_account: Option<&str>) -> Option<AgentCredential> {
    let claims = json!({"sub": user_name(account), "jti": id, "nonce": fastrand::u64(..)});
    AgentCredential::of(&format!("e30.{}.", URL_SAFE_NO_PAD.encode(claims.to_string())), own_account)
}

fn record(credential: Option<AgentCredential>) -> AgentRecord {
    let created = Some(Timestamp::now());
    AgentRecord { uid: "new".to_owned(), created, cluster_uid: None, credential, credential_expiry: None }
}

fn tunnels(record: AgentRecord) -> Arc<AgentTunnels> {
    AgentTunnels::new("edge", record, Arc::default())
}

fn dial(tunnels: &Arc<AgentTunnels>, account: &str, id: Option<&str>, from: &str) -> Result<TunnelSlot, AgentRefusal> {
    let mut agent = UserInfo::authenticated(user_name(account), Vec::new());
    if let Some(id) = id {
        agent.extra.insert("authentication.kubernetes.io/credential-id".to_owned(), vec![format!("JTI={id}")]);
    }
    tunnels.admit(&agent, &[VERSION_1], from)
}

#[tokio::test(start_paused = true)]
async fn another_account_or_another_token_is_refused_for_good_and_pins_nothing() {
    let tunnels = tunnels(record(credential("agent", Some("2"), None)));
    for wait in [Duration::ZERO, PAST_THE_CACHES] {
        tokio::time::advance(wait).await;
        assert_eq!(dial(&tunnels, "earlier", Some("2"), "east").err(), Some(AgentRefusal::OtherCredential));
        assert_eq!(dial(&tunnels, "agent", Some("1"), "east").err(), Some(AgentRefusal::OtherCredential));
    }
    assert_eq!(tunnels.status().last_connected, None);
    assert!(dial(&tunnels, "agent", Some("2"), "west").is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_token_that_is_known_by_its_id_or_by_its_own_account_is_admitted_at_once() {
    let by_id = tunnels(record(credential("agent", Some("1"), None)));
    assert!(dial(&by_id, "agent", Some("1"), "west").is_ok());
    let by_account = tunnels(record(credential("agent", None, Some("agent"))));
    assert!(dial(&by_account, "agent", None, "west").is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_new_record_that_cannot_tell_its_agent_admits_none_while_a_revoked_token_may_be_cached() {
    for credential in [None, credential("agent", None, None), credential("agent", None, Some("another"))] {
        let tunnels = tunnels(record(credential));
        tokio::time::advance(Duration::from_secs(20)).await;
        assert_eq!(dial(&tunnels, "agent", None, "east").err(), Some(AgentRefusal::TooEarly));
        tokio::time::advance(Duration::from_secs(6)).await;
        assert!(dial(&tunnels, "agent", None, "west").is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_starts_does_not_make_the_agent_of_an_old_record_wait() {
    let created = Some(Timestamp::now() - SignedDuration::from_mins(1));
    assert!(dial(&tunnels(AgentRecord { created, ..record(None) }), "agent", None, "west").is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_new_token_closes_the_open_tunnels_at_once_and_the_old_one_opens_no_other() {
    let first = record(credential("agent", None, None));
    let tunnels = tunnels(first.clone());
    tokio::time::advance(PAST_THE_CACHES).await;
    let open = dial(&tunnels, "agent", None, "east").unwrap();
    tunnels.use_record(first);
    assert!(!open.closed.is_cancelled());

    tunnels.use_record(record(credential("agent", None, None)));
    assert!(open.closed.is_cancelled());
    assert_eq!(dial(&tunnels, "agent", None, "east").err(), Some(AgentRefusal::TooEarly));
    tokio::time::advance(PAST_THE_CACHES).await;
    assert!(!dial(&tunnels, "agent", None, "east").unwrap().closed.is_cancelled());
}

#[tokio::test(start_paused = true)]
async fn the_history_of_an_earlier_record_or_another_cluster_neither_pins_nor_counts() {
    for (record_uid, cluster_uid) in [("earlier", None), ("new", Some("west".to_owned()))] {
        let history = Arc::new(AgentHistory::default());
        let entry = json!({"recordUid": record_uid, "clusterUid": "east", "lastConnected": 1});
        history.replace(&BTreeMap::from([("edge".to_owned(), entry.to_string())]));
        let tunnels = AgentTunnels::new("edge", AgentRecord { cluster_uid, ..record(None) }, history);
        assert_eq!(tunnels.status().last_connected, None);
        assert_eq!(dial(&tunnels, "agent", None, "west").err(), Some(AgentRefusal::TooEarly));

        tokio::time::advance(PAST_THE_CACHES).await;
        let _open = dial(&tunnels, "agent", None, "west").unwrap();
        assert_eq!(tunnels.unwritten_entry().unwrap().cluster_uid, "west");
    }
}
