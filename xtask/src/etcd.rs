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
    config: Config,
}

struct Config {
    program: PathBuf,
    client_port: u16,
    peer_port: u16,
    data: PathBuf,
    is_tuned: bool,
}

impl Config {
    fn run(&self) -> Process {
        let [client, peer] = [self.client_port, self.peer_port].map(|port| format!("http://127.0.0.1:{port}"));
        let command = Command::new(&self.program)
            .words(&format!("--listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer}"))
            .words(&format!("--initial-advertise-peer-urls={peer} --initial-cluster=default={peer} --data-dir"))
            .arg(&self.data)
            // As variables, because an etcd that lacks one of these settings would refuse it as a flag.
            .env("ETCD_UNSAFE_NO_FSYNC", "true")
            // Without progress reports, a watch that names no resourceVersion fails after 3 s.
            .env("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", "1s");
        let process = if self.is_tuned { command.tuned_for_go().spawn() } else { command.spawn() };

        // kube-apiserver backs off for seconds if its first connection is refused.
        process.wait_until("listen", || TcpStream::connect((Ipv4Addr::LOCALHOST, self.client_port)).is_ok());
        process
    }
}

impl Etcd {
    pub fn start(program: &Path) -> Etcd {
        Etcd::start_with(program, true)
    }

    pub(crate) fn start_with(program: &Path, is_tuned: bool) -> Etcd {
        let config = Config {
            program: program.to_owned(),
            client_port: free_port(),
            peer_port: free_port(),
            data: database_folder("etcd"),
            is_tuned,
        };
        Etcd { process: Mutex::new(config.run()), config }
    }

    /// Copies its files while it is suspended, as a snapshot of its disk would. Not every source of etcd has etcdctl.
    pub fn snapshot(&self) -> PathBuf {
        let snapshot = scratch_folder("snapshot");
        self.process().signal(Signal::STOP);
        copy_database(&self.config.data, &snapshot);
        self.process().signal(Signal::CONT);
        snapshot
    }

    pub fn restore(&self, snapshot: &Path) {
        let mut process = self.process();
        process.kill();
        std::fs::remove_dir_all(self.config.data.join("member")).expect("etcd's files");
        copy_database(snapshot, &self.config.data);
        *process = self.config.run();
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.config.client_port)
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
        let exchange = TcpStream::connect((Ipv4Addr::LOCALHOST, self.config.client_port)).and_then(|mut socket| {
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
        _ = std::fs::remove_dir_all(&self.config.data);
    }
}
