//! The one WebSocket over which all of a browser's windows ask their questions and get the answers.
//!
//! A browser cannot send a header with it, so its first message is the token.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::auth::Authenticator;
use crate::inspect::Client;
use crate::inspect::answers::{self, Inquiry};

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(10);
/// The page takes a longer silence for a broken connection.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_QUESTIONS: usize = 1000;
/// The page knows this code.
const UNAUTHENTICATED: u16 = 4401;

/// With no inquiry, it withdraws the question of that id.
#[derive(Deserialize)]
struct Request {
    id: u32,
    inquiry: Option<Inquiry>,
}

pub async fn open(
    State((authenticator, client)): State<(Arc<Authenticator>, Client)>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES).on_upgrade(async move |mut socket| {
        let frame = match timeout(SIGN_IN_TIMEOUT, socket.recv()).await {
            Ok(Some(Ok(Message::Text(token)))) if authenticator.is_token(token.as_bytes()) => {
                serve(&mut socket, client).await
            }
            _ => Some(CloseFrame { code: UNAUTHENTICATED, reason: "this is not the token of this run".into() }),
        };
        let _ = socket.send(Message::Close(frame)).await;
    })
}

/// Returns what is wrong, if the page is at fault.
async fn serve(socket: &mut WebSocket, client: Client) -> Option<CloseFrame> {
    let (sender, mut updates) = mpsc::channel(1);
    let mut questions = HashMap::new();
    loop {
        let message = tokio::select! {
            message = socket.recv() => message?.ok()?,
            update = timeout(HEARTBEAT_INTERVAL, updates.recv()) => {
                socket.send(Message::text(serde_json::to_string(&update.ok().flatten()).ok()?)).await.ok()?;
                continue;
            }
        };
        let Message::Text(text) = message else { continue };

        match serde_json::from_str(&text) {
            Ok(Request { id, inquiry: None }) => _ = questions.remove(&id),
            Ok(Request { id, inquiry: Some(inquiry) }) if questions.len() < MAX_QUESTIONS => {
                let answering = tokio::spawn(answers::answer(client.clone(), inquiry, id, sender.clone()));
                questions.insert(id, AbortOnDropHandle::new(answering));
            }
            Ok(_) => {
                return Some(CloseFrame { code: close_code::POLICY, reason: "too many questions are open".into() });
            }
            Err(_) => return Some(CloseFrame { code: close_code::INVALID, reason: "that is not a question".into() }),
        }
    }
}
