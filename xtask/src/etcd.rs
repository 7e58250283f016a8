//! A control plane's database.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::cleanup::database_folder;
use crate::{Command, Process, free_port};

pub struct Etcd {
    process: Process,
    port: u16,
    data: PathBuf,
}

impl Etcd {
    pub fn start(program: &Path) -> Etcd {
        let (port, data) = (free_port(), database_folder("etcd"));
        let [client, peer] = [port, free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let process = Command::new(program)
            .words(&format!("--listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer}"))
            .words(&format!("--initial-advertise-peer-urls={peer} --initial-cluster=default={peer} --data-dir"))
            .arg(&data)
            // As variables, because an etcd that lacks one of these settings would refuse it as a flag.
            .env("ETCD_UNSAFE_NO_FSYNC", "true")
            // Without progress reports, a watch that names no resourceVersion fails after 3 s.
            .env("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", "1s")
            .env("GOGC", "400")
            .spawn();
        // kube-apiserver backs off for seconds if its first connection is refused.
        process.wait_until("listen", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        Etcd { process, port, data }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn compact(&self) {
        // Write first, so that the revision that clients last saw is compacted too.
        let put = || self.call("put", &json!({"key": "bGFi", "value": "bGFi"}));
        put();
        self.call("compaction", &json!({"revision": put()["header"]["revision"], "physical": true}));
    }

    fn call(&self, method: &str, body: &Value) -> Value {
        let body = body.to_string();
        let mut answer = String::new();
        let exchange = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).and_then(|mut socket| {
            write!(socket, "POST /v3/kv/{method} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
            socket.read_to_string(&mut answer)
        });
        exchange.expect("an answer from etcd");
        let body = answer.split_once("\r\n\r\n").filter(|(head, _)| head.contains(" 200 "));
        body.and_then(|(_, body)| serde_json::from_str(body).ok()).unwrap_or_else(|| panic!("etcd answered {answer}"))
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.process.kill();
        _ = std::fs::remove_dir_all(&self.data);
    }
}
