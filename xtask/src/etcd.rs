//! A control plane's database.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::cleanup::database_folder;
use crate::{Command, Process, Signal, free_port, scratch_folder};

pub struct Etcd {
    process: Mutex<Process>,
    program: PathBuf,
    ports: Ports,
    data: PathBuf,
}

#[derive(Clone, Copy)]
struct Ports {
    client: u16,
    peer: u16,
}

impl Etcd {
    pub fn start(program: &Path) -> Etcd {
        let ports = Ports { client: free_port(), peer: free_port() };
        let data = database_folder("etcd");
        Etcd { process: Mutex::new(Etcd::run(program, ports, &data)), program: program.to_owned(), ports, data }
    }

    fn run(program: &Path, ports: Ports, data: &Path) -> Process {
        let [client, peer] = [ports.client, ports.peer].map(|port| format!("http://127.0.0.1:{port}"));
        let process = Command::new(program)
            .words(&format!("--listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer}"))
            .words(&format!("--initial-advertise-peer-urls={peer} --initial-cluster=default={peer} --data-dir"))
            .arg(data)
            // As variables, because an etcd that lacks one of these settings would refuse it as a flag.
            .env("ETCD_UNSAFE_NO_FSYNC", "true")
            // Without progress reports, a watch that names no resourceVersion fails after 3 s.
            .env("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", "1s")
            .env("GOGC", "400")
            .spawn();
        // kube-apiserver backs off for seconds if its first connection is refused.
        process.wait_until("listen", || TcpStream::connect((Ipv4Addr::LOCALHOST, ports.client)).is_ok());
        process
    }

    /// Copies its files while it is suspended, as a snapshot of its disk would. Not every source of etcd has etcdctl.
    pub fn snapshot(&self) -> PathBuf {
        let snapshot = scratch_folder("snapshot");
        self.process().signal(Signal::STOP);
        copy_database(&self.data, &snapshot);
        self.process().signal(Signal::CONT);
        snapshot
    }

    pub fn restore(&self, snapshot: &Path) {
        let mut process = self.process();
        process.kill();
        std::fs::remove_dir_all(self.data.join("member")).expect("etcd's files");
        copy_database(snapshot, &self.data);
        *process = Etcd::run(&self.program, self.ports, &self.data);
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports.client)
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
        let exchange = TcpStream::connect((Ipv4Addr::LOCALHOST, self.ports.client)).and_then(|mut socket| {
            write!(socket, "POST /v3/kv/{method} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
            socket.read_to_string(&mut answer)
        });
        exchange.expect("an answer from etcd");
        let body = answer.split_once("\r\n\r\n").filter(|(head, _)| head.contains(" 200 "));
        body.and_then(|(_, body)| serde_json::from_str(body).ok()).unwrap_or_else(|| panic!("etcd answered {answer}"))
    }
}

fn copy_database(from: &Path, to: &Path) {
    Command::new("cp").arg("-R").arg(from.join("member")).arg(to).run().ok();
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.process().kill();
        _ = std::fs::remove_dir_all(&self.data);
    }
}
