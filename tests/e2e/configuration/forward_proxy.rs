//! A forward proxy that speaks HTTP CONNECT and SOCKS5, and leads to one loopback port whatever it is asked for.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

const SOCKS5: u8 = 5;
const PASSWORD_METHOD: u8 = 2;
const DOMAIN_NAME: u8 = 3;
const BASIC_LOGIN: &str = "basic dxnlcjpwqhnz";

/// Returns its `user:password@host:port`. It insists on that login.
pub fn start(port: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(client, port));
        }
    });
    format!("user:p%40ss@{address}")
}

fn relay(mut client: TcpStream, port: u16) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let admitted = match reader.fill_buf()?.first() {
        Some(&SOCKS5) => greet_socks(&mut reader, &mut client)?,
        _ => greet_http(&mut reader, &mut client)?,
    };
    if admitted {
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        let mut upstream = server.try_clone()?;
        thread::spawn(move || (io::copy(&mut reader, &mut upstream), upstream.shutdown(Shutdown::Both)));
        io::copy(&mut server, &mut client)?;
    }
    client.shutdown(Shutdown::Both)
}

fn greet_http(reader: &mut impl BufRead, client: &mut TcpStream) -> io::Result<bool> {
    let head: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let admitted = head.iter().any(|line| line.to_lowercase() == format!("proxy-authorization: {BASIC_LOGIN}"));
    client.write_all(if admitted { b"HTTP/1.1 200 OK\r\n\r\n" } else { b"HTTP/1.1 407 No\r\n\r\n" })?;
    Ok(admitted)
}

fn greet_socks(reader: &mut impl Read, client: &mut TcpStream) -> io::Result<bool> {
    let mut take = |count: u8| {
        let mut bytes = vec![0; count.into()];
        reader.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = take(2)?[1];
    take(methods)?;
    client.write_all(&[SOCKS5, PASSWORD_METHOD])?;
    if take(11)? != b"\x01\x04user\x04p@ss" {
        return Ok(false);
    }
    client.write_all(&[1, 0])?;
    let request = take(5)?;
    take(request[4] + 2)?;
    client.write_all(&[SOCKS5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(request[3] == DOMAIN_NAME)
}
