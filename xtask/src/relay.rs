//! A TCP relay between two loopback ports, for a network that fails.

use std::net::Ipv4Addr;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::runtime::RUNTIME;
use crate::{block_on, free_port};

/// Each change of its target cuts the connections that are open.
pub struct Relay {
    port: u16,
    target: watch::Sender<Option<u16>>,
    acceptor: JoinHandle<()>,
}

impl Relay {
    pub fn to(target: u16) -> Relay {
        let (port, (target, targets)) = (free_port(), watch::channel(Some(target)));
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).expect("a free port");
        let acceptor = RUNTIME.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(forward(socket, targets.clone()));
            }
        });
        Relay { port, target, acceptor }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn point_at(&self, port: u16) {
        self.target.send_replace(Some(port));
    }

    /// Closes every connection, open or new, until the next [`Relay::point_at`].
    pub fn disconnect(&self) {
        self.target.send_replace(None);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

async fn forward(mut near: TcpStream, mut targets: watch::Receiver<Option<u16>>) -> Option<()> {
    let port = (*targets.borrow_and_update())?;
    let mut far = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()?;
    near.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
    tokio::select! {
        _ = copy_bidirectional(&mut near, &mut far) => None,
        _ = targets.changed() => None,
    }
}
