//! A running `kubefan ui`, asked as its page asks it.

use std::io::ErrorKind;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use http::{Request, Response};
use serde_json::{Map, Value, json};
use tungstenite::{Error, Message, WebSocket};
use xtask::{Client, Command, Process, plain_request};

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Page {
    pub origin: String,
    pub token: String,
    pub process: Process,
    /// Empty for now.
    moment: String,
}

#[derive(Debug, Default)]
pub struct PageAnswer {
    pub summary: Value,
    pub rows: Map<String, Value>,
    pub problem: Value,
}

impl Page {
    pub fn through(client: &Client) -> Page {
        Page::from(client.kubefan_command("ui --no-open"))
    }

    pub fn from(command: Command) -> Page {
        let process = command.spawn();
        process.wait_for_output("Ctrl-C");
        let printed = process.stdout();
        let address = printed.lines().next().and_then(|line| line.strip_prefix("Dashboard: ")).unwrap();
        let (origin, token) = address.split_once("/#token=").unwrap();
        Page { origin: origin.to_owned(), token: token.to_owned(), process, moment: String::new() }
    }

    /// Its questions are then about that moment.
    pub fn at(self, moment: jiff::Timestamp) -> Page {
        Page { moment: moment.to_string(), ..self }
    }

    pub fn port(&self) -> u16 {
        self.origin.rsplit(':').next().unwrap().parse().unwrap()
    }

    pub fn send(&self, method: &str, path: &str, token: &str, headers: &[(&str, &str)]) -> Response<String> {
        let request = Request::builder().method(method).uri(path).header("authorization", format!("Bearer {token}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        plain_request(self.port(), request.body(String::new()).unwrap()).unwrap()
    }

    /// Opens the socket, gives it this token, and asks one question.
    pub fn open(&self, token: &str, topic: &str, parameters: Value) -> WebSocket<TcpStream> {
        let stream = TcpStream::connect(("127.0.0.1", self.port())).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let mut socket = tungstenite::client(format!("ws://127.0.0.1:{}/socket", self.port()), stream).unwrap().0;
        let question = json!({"topic": topic, "parameters": parameters});
        let inquiry = json!({"question": question, "fleet": "", "cluster": "", "clusterLabels": "", "at": self.moment});
        socket.write(Message::text(token)).unwrap();
        socket.send(Message::text(json!({"id": 1, "inquiry": inquiry}).to_string())).unwrap();
        socket
    }

    /// The first answer, which must not be a problem.
    #[track_caller]
    pub fn ask(&self, topic: &str, parameters: Value) -> PageAnswer {
        let answer = self.follow(topic, parameters, |_| true);
        assert!(answer.problem.is_null(), "{topic}: {answer:?}");
        answer
    }

    /// The answer as it is when `is_wanted` first accepts it.
    #[track_caller]
    pub fn follow(&self, topic: &str, parameters: Value, is_wanted: impl Fn(&PageAnswer) -> bool) -> PageAnswer {
        let began = Instant::now();
        let mut socket = self.open(&self.token, topic, parameters);
        let mut answer = PageAnswer::default();
        loop {
            assert!(began.elapsed() < TIMEOUT, "{topic}: {answer:?}");
            let update: Value = serde_json::from_str(next_message(&mut socket).to_text().unwrap()).unwrap();
            if update.is_null() {
                continue;
            }
            answer.apply(update);
            if is_wanted(&answer) {
                return answer;
            }
        }
    }

    /// The clusters that are the matrix's columns.
    #[track_caller]
    pub fn matrix_clusters(&self, namespace: &str) -> Value {
        self.ask("Workloads", json!({"namespace": namespace})).summary["coverage"]["selected"].take()
    }

    /// The keys of the table's rows, as in `NAMESPACE NAME@CLUSTER`.
    #[track_caller]
    pub fn table(&self, resource: &str, namespace: &str, labels: &str) -> Vec<String> {
        self.ask("Table", json!({"type": resource, "namespace": namespace, "labels": labels, "query": ""})).keys()
    }
}

/// A read that has a timeout is not restarted after a signal, such as that of another test's child process.
#[track_caller]
pub fn next_message(socket: &mut WebSocket<TcpStream>) -> Message {
    loop {
        match socket.read() {
            Err(Error::Io(error)) if error.kind() == ErrorKind::Interrupted => {}
            result => return result.unwrap(),
        }
    }
}

impl PageAnswer {
    pub fn keys(&self) -> Vec<String> {
        let mut keys: Vec<_> = self.rows.keys().cloned().collect();
        keys.sort();
        keys
    }

    fn apply(&mut self, mut update: Value) {
        if !update["summary"].is_null() {
            self.summary = update["summary"].take();
        }
        if update["isWhole"] == true {
            self.rows.clear();
        }
        self.rows.append(update["rows"].as_object_mut().unwrap());
        self.rows.retain(|_, row| !row.is_null());
        self.problem = update["problem"].take();
    }
}
