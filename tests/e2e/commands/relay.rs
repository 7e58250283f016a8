//! A loopback relay that can withhold a server's answers, so that a command is caught at an exact step.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use xtask::{Client, free_port};

/// A client of `server` whose connections deliver nothing more once `holds` is true when an answer arrives.
pub fn relayed(server: &Client, holds: impl Fn() -> bool + Send + Sync + 'static) -> Client {
    let port = free_port();
    let target = server.port();
    let holds = Arc::new(holds);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let holds = holds.clone();
            thread::spawn(move || carry(near, target, &*holds));
        }
    });
    Client::new(port, server.authority_pem()).with_user_of(server)
}

fn carry(near: TcpStream, target: u16, holds: &dyn Fn() -> bool) -> io::Result<()> {
    let far = TcpStream::connect((Ipv4Addr::LOCALHOST, target))?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            _ = io::copy(&mut &near, &mut &far);
            far.shutdown(std::net::Shutdown::Both)
        });
        let mut answer = vec![0; 64 << 10];
        loop {
            let length = (&far).read(&mut answer)?;
            if length == 0 || holds() {
                return Ok(());
            }
            (&near).write_all(&answer[..length])?;
        }
    })
}
