//! HTTP without TLS, as the dashboard and chromedriver speak it.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use crate::block_on;
use crate::wait::TIMEOUT;

/// Sends the request to a loopback port. It gets the usual Host unless it has one.
pub fn plain_request(port: u16, mut request: Request<String>) -> Result<Response<String>> {
    request.headers_mut().entry("host").or_insert(format!("127.0.0.1:{port}").try_into()?);
    let exchange = async {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        let (head, body) = sender.send_request(request).await?.into_parts();
        Ok(Response::from_parts(head, String::from_utf8(body.collect().await?.to_bytes().into())?))
    };
    block_on(async { tokio::time::timeout(2 * TIMEOUT, exchange).await }).context("no answer")?
}
