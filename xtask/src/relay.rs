//! A TCP relay between loopback ports, for a load balancer, a network that fails, or a long way.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, copy_bidirectional, join};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::io::{InspectReader, ReaderStream};

use crate::runtime::RUNTIME;
use crate::{block_on, free_port};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Closed,
    Silent,
}

pub struct Relay {
    port: u16,
    /// Each new connection goes to the first that accepts it, and moves that one to the end.
    targets: Arc<Mutex<Vec<u16>>>,
    /// Each change ends the connections that are open.
    state: watch::Sender<State>,
    answered_bytes: Arc<AtomicUsize>,
    acceptor: JoinHandle<()>,
}

impl Relay {
    pub fn to(target: u16) -> Relay {
        Relay::on(free_port(), &[target])
    }

    pub fn on(port: u16, targets: &[u16]) -> Relay {
        Relay::start(port, targets, Duration::ZERO)
    }

    /// Delays the bytes in each direction by half of `round_trip`. It sets no limit to their rate.
    pub fn to_distant(target: u16, round_trip: Duration) -> Relay {
        Relay::start(free_port(), &[target], round_trip / 2)
    }

    fn start(port: u16, targets: &[u16], delay: Duration) -> Relay {
        let targets = Arc::new(Mutex::new(targets.to_vec()));
        let (state, states) = watch::channel(State::Open);
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).expect("a free port");
        let answered_bytes = Arc::new(AtomicUsize::new(0));
        let shared = targets.clone();
        let counter = answered_bytes.clone();
        let acceptor = RUNTIME.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let mut targets = shared.lock().unwrap_or_else(PoisonError::into_inner);
                tokio::spawn(forward(socket, targets.clone(), states.clone(), counter.clone(), delay));
                targets.rotate_left(1);
            }
        });
        Relay { port, targets, state, answered_bytes, acceptor }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// All that the targets have sent so far.
    pub fn answered_bytes(&self) -> usize {
        self.answered_bytes.load(Ordering::Relaxed)
    }

    /// Changes where new connections go, and keeps the open ones.
    pub fn balance(&self, targets: &[u16]) {
        *self.targets.lock().unwrap_or_else(PoisonError::into_inner) = targets.to_vec();
    }

    /// Closes the open connections.
    pub fn point_at(&self, port: u16) {
        self.balance(&[port]);
        self.state.send_replace(State::Open);
    }

    /// Closes every connection, open or new, until the next [`Relay::point_at`].
    pub fn disconnect(&self) {
        self.state.send_replace(State::Closed);
    }

    /// Every connection, open or new until the next [`Relay::point_at`], falls silent for good and is never closed.
    pub fn drop_packets(&self) {
        self.state.send_replace(State::Silent);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

async fn forward(
    mut near: TcpStream,
    targets: Vec<u16>,
    mut states: watch::Receiver<State>,
    answered_bytes: Arc<AtomicUsize>,
    delay: Duration,
) -> Option<()> {
    let mut far = None;
    if *states.borrow_and_update() == State::Open {
        let far = far.insert(connect(targets).await?);
        near.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
        let (answers, requests) = far.split();
        let count = |bytes: &[u8]| _ = answered_bytes.fetch_add(bytes.len(), Ordering::Relaxed);
        let answers = InspectReader::new(answers, count);
        let copy = async {
            if delay.is_zero() {
                return copy_bidirectional(&mut near, &mut join(answers, requests)).await.map(drop);
            }
            let (from_near, to_near) = near.split();
            tokio::try_join!(copy_late(from_near, requests, delay), copy_late(answers, to_near, delay)).map(drop)
        };
        tokio::select! {
            _ = copy => return None,
            _ = states.changed() => {}
        }
    }
    if *states.borrow() == State::Silent {
        while states.changed().await.is_ok() {}
    }
    None
}

async fn copy_late(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    delay: Duration,
) -> std::io::Result<()> {
    let hold = |chunk| {
        let due = Instant::now() + delay;
        async move {
            sleep_until(due).await;
            Ok(chunk)
        }
    };
    let mut chunks = ReaderStream::with_capacity(from, 64 << 10).map_ok(hold).try_buffered(10_000);
    while let Some(chunk) = chunks.next().await {
        to.write_all(&chunk?).await?;
    }
    to.shutdown().await
}

async fn connect(targets: Vec<u16>) -> Option<TcpStream> {
    for port in targets {
        if let Ok(stream) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
            return Some(stream);
        }
    }
    None
}
