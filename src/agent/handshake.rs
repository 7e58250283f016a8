//! Opens one tunnel's WebSocket.

use std::time::Duration;

use axum::body::Body;
use http::{Request, Response, StatusCode, header};
use serde_json::Value;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use crate::api::accept::JSON;
use crate::api::text::one_line;
use crate::client::tunnel::protocol::{self, CLUSTER_UID_HEADER, REACHED_HEADER, REPLICA_HEADER, VERSION_1};
use crate::client::tunnel::{Role, byte_stream};
use crate::client::{RequestClass, Stream, Transport};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum DialError {
    #[error("the hub chose a replica that has a tunnel already")]
    Reached,
    #[error("the hub does not accept the agent's token: the member has been unjoined, or the token replaced")]
    Unauthorized,
    #[error("{0}")]
    Failed(String),
}

fn failed(cause: impl std::fmt::Display) -> DialError {
    DialError::Failed(one_line(&cause.to_string()))
}

/// The uid of `kube-system`, by which the hub tells that all agents of a name run in one cluster.
pub(super) async fn cluster_uid(member: &Transport) -> Result<String, DialError> {
    let read = async {
        let request = Request::get("/api/v1/namespaces/kube-system").header(header::ACCEPT, JSON).body(Body::empty());
        let response = member.send(request.map_err(failed)?, RequestClass::Regular).await.map_err(failed)?;
        let code = response.status();
        let answer = read_json(response).await;
        answer["metadata"]["uid"].as_str().map(str::to_owned).ok_or_else(|| refusal("it", code, &answer))
    };
    with_timeout(read).await.map_err(|cause| failed(format!("cannot read the member's namespace kube-system: {cause}")))
}

/// Returns the name of the replica that answered, and the tunnel.
pub(super) async fn open(
    hub: &Transport,
    name: &str,
    cluster_uid: &str,
    reached: &str,
) -> Result<(String, Stream), DialError> {
    let key = generate_key();
    let request = Request::get(protocol::path(name))
        .header(header::ACCEPT, JSON)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key)
        .header(header::SEC_WEBSOCKET_PROTOCOL, VERSION_1)
        .header(CLUSTER_UID_HEADER, cluster_uid)
        .header(REACHED_HEADER, reached);
    with_timeout(async {
        let response = hub.upgrade(request.body(Body::empty()).map_err(failed)?).await.map_err(failed)?;
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => {}
            StatusCode::CONFLICT => return Err(DialError::Reached),
            StatusCode::UNAUTHORIZED => return Err(DialError::Unauthorized),
            code => return Err(refusal("the hub", code, &read_json(response).await)),
        }

        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let replica = header(REPLICA_HEADER).to_owned();
        let is_accepted = header("sec-websocket-accept") == derive_accept_key(key.as_bytes());
        if !is_accepted || header("sec-websocket-protocol") != VERSION_1 || replica.is_empty() {
            return Err(failed("what answered at the hub's address is not kubefan"));
        }
        Ok((replica, byte_stream(hyper::upgrade::on(response).await.map_err(failed)?, Role::Client).await))
    })
    .await
}

async fn with_timeout<T>(exchange: impl Future<Output = Result<T, DialError>>) -> Result<T, DialError> {
    tokio::time::timeout(TIMEOUT, exchange)
        .await
        .unwrap_or_else(|_| Err(failed(format!("no answer within {TIMEOUT:?}"))))
}

async fn read_json(response: Response<Body>) -> Value {
    let body = axum::body::to_bytes(response.into_body(), MAX_ANSWER_BYTES).await.unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_default()
}

fn refusal(who: &str, code: StatusCode, status: &Value) -> DialError {
    let message = status["message"].as_str().map(|message| format!(": {message}")).unwrap_or_default();
    failed(format!("{who} answered {code}{message}"))
}
