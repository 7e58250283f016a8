//! Ports that stay free while their server is stopped.
//!
//! They lie below the range that the kernel gives to outgoing connections, in blocks that each lab locks for itself.

use std::env;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

const PORTS: Range<u16> = 20_000..32_000;
const BLOCK: u16 = 200;

struct Claims {
    locks: Vec<File>,
    unused: Range<u16>,
}

/// A loopback port that no lab on this machine is given again while this process lives.
pub fn free_port() -> u16 {
    static CLAIMS: Mutex<Claims> = Mutex::new(Claims { locks: Vec::new(), unused: 0..0 });
    let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        if let Some(port) = claims.unused.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()) {
            return port;
        }
        let (first, lock) = PORTS.step_by(BLOCK.into()).find_map(claim).expect("other labs hold every block of ports");
        claims.locks.push(lock);
        claims.unused = first..first + BLOCK;
    }
}

fn claim(first: u16) -> Option<(u16, File)> {
    let lock = File::create(env::temp_dir().join(format!("kubefan-lab-ports-{first}.lock"))).ok()?;
    lock.try_lock().ok()?;
    Some((first, lock))
}
