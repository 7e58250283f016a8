//! The handshake, and a response's body as messages.

use axum::body::{Body, BodyDataStream};
use axum::extract::FromRequestParts;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures::StreamExt;
use http::request::Parts;
use http::{Extensions, HeaderValue, Request, Response, StatusCode, header};

use crate::api::accept::Form;
use crate::api::error::RequestError;
use crate::api::json_stream::ValueSplitter;
use crate::api::request_info::RequestInfo;
use crate::members::reader::MAX_OBJECT_BYTES;
use crate::server::connection::ABORT;
use crate::server::state::Lifecycle;

const BINARY_PROTOCOL: &str = "binary.k8s.io";
const BASE64_PROTOCOL: &str = "base64.binary.k8s.io";
/// What a client sends is ignored.
const MAX_RECEIVED_BYTES: usize = 16 << 10;
const READ_BUFFER_BYTES: usize = 256;

pub struct WebSocketRead {
    upgrade: WebSocketUpgrade,
    framing: Framing,
}

enum Framing {
    /// One text message for each event, whatever the subprotocol.
    Events(ValueSplitter),
    Binary,
    Base64,
}

impl WebSocketRead {
    /// If the request is a watch or a log by WebSocket, makes it a plain one, and returns its handshake.
    pub async fn take(info: &mut RequestInfo, extensions: &Extensions) -> Result<Option<Self>, RequestError> {
        let is_websocket =
            info.headers.get(header::UPGRADE).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let Some(path) = info.resource.as_ref().filter(|path| is_websocket && !path.has_tail) else { return Ok(None) };
        let is_watch = match (info.verb(), path.subresource.as_deref()) {
            ("watch", None) => true,
            ("get", Some("log")) if path.is("", "pods") => false,
            _ => return Ok(None),
        };

        let mut head: Parts = Request::new(()).into_parts().0;
        head.method = info.method.clone();
        head.headers = info.headers.clone();
        head.extensions = extensions.clone();
        let upgrade = WebSocketUpgrade::from_request_parts(&mut head, &()).await;
        let upgrade =
            upgrade.map_err(|problem| RequestError::malformed(format!("invalid WebSocket handshake: {problem}")))?;
        let mut upgrade = upgrade
            .max_message_size(MAX_RECEIVED_BYTES)
            .max_frame_size(MAX_RECEIVED_BYTES)
            .read_buffer_size(READ_BUFFER_BYTES)
            .write_buffer_size(0);

        // A client fails the connection unless one of the subprotocols that it offers is chosen.
        let offered: Vec<HeaderValue> = upgrade.requested_protocols().filter(|it| !it.is_empty()).cloned().collect();
        let known = offered.iter().find(|protocol| *protocol == BINARY_PROTOCOL || *protocol == BASE64_PROTOCOL);
        if !is_watch && known.is_none() && !offered.is_empty() {
            return Err(RequestError::malformed(format!(
                "a log's subprotocol is {BINARY_PROTOCOL} or {BASE64_PROTOCOL}"
            )));
        }

        known.or(offered.first()).into_iter().for_each(|protocol| upgrade.set_selected_protocol(protocol.clone()));
        let framing = match known {
            _ if is_watch => Framing::Events(ValueSplitter::default()),
            Some(protocol) if protocol == BASE64_PROTOCOL => Framing::Base64,
            _ => Framing::Binary,
        };

        if is_watch {
            // The per-cluster URL would pass on a request for protobuf, which cannot be cut into events here.
            let json: Vec<String> =
                Form::accepted(&info.headers, false)?.iter().map(|form| form.media_type(false)).collect();
            let accept = HeaderValue::try_from(json.join(",")).map_err(|_| RequestError::NotAcceptable)?;
            info.headers.insert(header::ACCEPT, accept);
        }
        info.headers.remove(header::UPGRADE);
        info.headers.remove(header::ACCEPT_ENCODING);
        Ok(Some(Self { upgrade, framing }))
    }

    /// A refusal stays an HTTP response.
    pub fn accept(self, response: Response<Body>, lifecycle: &Lifecycle) -> Response<Body> {
        if response.status() != StatusCode::OK {
            return response;
        }
        let (mut head, body) = response.into_parts();
        let abort = ABORT.get();
        let task = lifecycle.tasks.token();
        let mut switching = self.upgrade.on_upgrade(async move |socket| {
            abort.run_until_cancelled(self.framing.send_all(body.into_data_stream(), socket)).await;
            drop(task);
        });

        head.headers.remove(header::CONTENT_TYPE);
        switching.headers_mut().extend(head.headers);
        switching
    }
}

impl Framing {
    /// Fails if the client is gone.
    async fn send_all(mut self, mut body: BodyDataStream, mut socket: WebSocket) -> Result<(), axum::Error> {
        if !matches!(self, Self::Events(_)) {
            // As from kube-apiserver, an empty message tells the client that the log is open.
            self.send(Bytes::new(), &mut socket).await?;
        }

        let code = loop {
            tokio::select! {
                chunk = body.next() => match chunk {
                    None if self.is_amid_event() => break close_code::ERROR,
                    None => break close_code::NORMAL,
                    Some(Ok(chunk)) => if !self.send(chunk, &mut socket).await? { break close_code::ERROR },
                    Some(Err(_)) => break close_code::ERROR,
                },
                // Reading is what answers pings, and the client's close.
                received = socket.recv() => if received.transpose()?.is_none() { return Ok(()) },
            }
        };
        socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await
    }

    fn is_amid_event(&self) -> bool {
        matches!(self, Self::Events(events) if !events.buffer.is_empty())
    }

    /// Returns false if a watch's body is not JSON.
    async fn send(&mut self, chunk: Bytes, socket: &mut WebSocket) -> Result<bool, axum::Error> {
        let events = match self {
            Self::Binary => return socket.send(Message::Binary(chunk)).await.map(|()| true),
            Self::Base64 => return socket.send(Message::text(STANDARD.encode(chunk))).await.map(|()| true),
            Self::Events(events) => events,
        };

        events.buffer.extend_from_slice(&chunk);
        loop {
            let event = match events.next() {
                Ok(Some(event)) => format!("{}\n", String::from_utf8_lossy(event)),
                Ok(None) => return Ok(events.buffer.len() <= MAX_OBJECT_BYTES),
                Err(_) => return Ok(false),
            };
            socket.send(Message::text(event)).await?;
        }
    }
}
