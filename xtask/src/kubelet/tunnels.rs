//! Exec, attach and port-forward. No command is ever run.

use std::io;

use serde_json::json;

use super::spdy::{Frame, Spdy};
use crate::{Answer, ReceivedRequest};

/// Prints `CLUSTER ran ["WORD", …] in POD`, then its input. The command `false` ends with status 1.
pub fn exec(cluster: &str, pod: &str, call: &ReceivedRequest) -> Answer {
    let command = call.parameters("command");
    let report = format!("{cluster} ran {command:?} in {pod}\n");
    let outcome = match command[..] {
        ["false"] => {
            let details = json!({"causes": [{"reason": "ExitCode", "message": "1"}]});
            json!({"status": "Failure", "reason": "NonZeroExitCode", "details": details})
        }
        _ => json!({"status": "Success"}),
    };
    // Clients open the outcome's stream first, then those that they asked for, in this order.
    let asked = ["input", "output", "error", "tty"].map(|name| call.parameter(name) == "1");
    upgrade("v4.channel.k8s.io", move |mut spdy| async move {
        let status = opened(&mut spdy).await?;
        let mut streams = [None; 4];
        for (stream, _) in streams.iter_mut().zip(asked).filter(|(_, asked)| *asked) {
            *stream = Some(opened(&mut spdy).await?);
        }
        let [mut input, output, ..] = streams;
        print(&mut spdy, output, report.as_bytes()).await?;
        while let Some(open) = input {
            if let Frame::Data { stream, bytes, last } = spdy.next().await?
                && stream == open
            {
                print(&mut spdy, output, &bytes).await?;
                input = input.filter(|_| !last);
            }
        }
        spdy.send(status, outcome.to_string().as_bytes()).await?;
        for stream in streams.into_iter().flatten().chain([status]) {
            spdy.close(stream).await?;
        }
        // Hanging up first could reset the connection under what the client has yet to read.
        loop {
            spdy.next().await?;
        }
    })
}

/// Every port answers each piece of data with `CLUSTER heard ` and that data.
pub fn port_forward(cluster: &str) -> Answer {
    let prefix = format!("{cluster} heard ");
    upgrade("portforward.k8s.io", move |mut spdy| async move {
        loop {
            let Frame::Data { stream, bytes, last } = spdy.next().await? else { continue };
            if !bytes.is_empty() {
                spdy.send(stream, &[prefix.as_bytes(), &bytes].concat()).await?;
            }
            if last {
                spdy.close(stream).await?;
            }
        }
    })
}

fn upgrade<F>(protocol: &str, handler: impl FnOnce(Spdy) -> F + Send + 'static) -> Answer
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    Answer::upgrade("SPDY/3.1", |tunnel| handler(Spdy::new(tunnel))).header("x-stream-protocol-version", protocol)
}

async fn opened(spdy: &mut Spdy) -> io::Result<u32> {
    loop {
        if let Frame::Opened(stream) = spdy.next().await? {
            return Ok(stream);
        }
    }
}

async fn print(spdy: &mut Spdy, output: Option<u32>, bytes: &[u8]) -> io::Result<()> {
    match output {
        Some(stream) => spdy.send(stream, bytes).await,
        None => Ok(()),
    }
}
