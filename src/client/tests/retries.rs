//! HTTP/2 is written here frame by frame, since no server library refuses a stream on request.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::sign::SingleCertAndKey;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;
use crate::client::certified_key;

const PREFACE_LENGTH: usize = 24;
const HEADERS: u8 = 1;
const SETTINGS: &[u8] = &[0, 0, 0, 4, 0, 0, 0, 0, 0];
const STATUS_200: &[u8] = &[0, 0, 1, HEADERS, 5, 0, 0, 0, 1, 0x88];
const REFUSED_STREAM: &[u8] = &[0, 0, 4, 3, 0, 0, 0, 0, 1, 0, 0, 0, 7];
const INTERNAL_ERROR: &[u8] = &[0, 0, 4, 3, 0, 0, 0, 0, 1, 0, 0, 0, 2];
const GOAWAY_BEFORE_IT: &[u8] = &[0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
const GOAWAY_AFTER_IT: &[u8] = &[0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0];

/// Each connection's first request gets the next of these frames. Returns the outcome, and the requests that arrived.
fn attempt(frames: &[&'static [u8]], body: &'static str) -> (bool, usize) {
    let authority = Authority::new("ca");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let identity = authority.server(&[]);
    let key = certified_key(identity.certificate.as_bytes(), identity.key.as_bytes()).unwrap();
    let builder = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let mut tls = builder.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
    tls.alpn_protocols = vec![b"h2".to_vec()];
    let transport = Transport::new(&endpoint(listener.local_addr().unwrap().port(), &authority)).unwrap();

    let frames = frames.to_vec();
    let tls = Arc::new(tls);
    let arrived = Arc::new(AtomicUsize::new(0));
    let count = arrived.clone();
    std::thread::spawn(move || {
        for (frame, socket) in frames.into_iter().zip(listener.incoming()) {
            let stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket.unwrap());
            let count = count.clone();
            std::thread::spawn(move || answer(stream, frame, &count));
        }
    });
    let outcome = block_on(transport.send(Request::post("/").body(Body::from(body)).unwrap(), RequestClass::Regular));
    (outcome.is_ok(), arrived.load(Ordering::SeqCst))
}

fn answer(mut stream: StreamOwned<ServerConnection, TcpStream>, frame: &[u8], count: &AtomicUsize) -> io::Result<u64> {
    stream.read_exact(&mut [0; PREFACE_LENGTH])?;
    stream.write_all(SETTINGS)?;
    let mut head = [0; 9];
    while head[3] != HEADERS {
        stream.read_exact(&mut head)?;
        stream.read_exact(&mut vec![0; usize::from(u16::from_be_bytes([head[1], head[2]]))])?;
    }
    count.fetch_add(1, Ordering::SeqCst);
    stream.write_all(frame)?;
    if frame == GOAWAY_AFTER_IT {
        stream.conn.send_close_notify();
        stream.flush()?;
    }
    io::copy(&mut stream, &mut io::sink())
}

#[test]
fn a_request_that_was_not_acted_on_is_sent_once_more() {
    assert_eq!(attempt(&[REFUSED_STREAM, STATUS_200], ""), (true, 2));
    assert_eq!(attempt(&[GOAWAY_BEFORE_IT, STATUS_200], ""), (true, 2));
    assert_eq!(attempt(&[REFUSED_STREAM, REFUSED_STREAM, STATUS_200], ""), (false, 2));
}

#[test]
fn a_request_that_may_have_been_acted_on_is_never_repeated() {
    assert_eq!(attempt(&[INTERNAL_ERROR, STATUS_200], ""), (false, 1));
    assert_eq!(attempt(&[GOAWAY_AFTER_IT, STATUS_200], ""), (false, 1));
}

#[test]
fn a_request_is_never_repeated_without_its_body() {
    assert_eq!(attempt(&[REFUSED_STREAM, STATUS_200], "spent"), (false, 1));
}
