//! Two users send the costliest queries that the limits allow, while the probes and a third user go on.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures::future::try_join_all;
use futures::stream;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use xtask::{Answer, Client, Connection, Scripted, block_on};

use super::fetch::read;
use super::report::{Report, Samples};
use super::setup::Setup;
use super::usage::peak_mebibytes;

const DISCOVERY: &str = "/apis/fleet.kubefan.io/v1alpha1";
const PROBE_INTERVAL: Duration = Duration::from_millis(20);
const WORK_LIMIT: &str = "takes too much work";
const MEMORY_LIMIT: &str = "--memory-budget allows one user";

/// One query, sent many times at once.
struct Load {
    /// Which also says what its objects are like.
    namespace: &'static str,
    selector: String,
    copies_per_user: usize,
    expected: Expected,
}

/// Of each copy that is not told to try again.
enum Expected {
    Items(usize),
    Refusal(&'static str),
    /// The query is watched, and its last event has this text.
    WatchError(&'static str),
}

struct Response {
    status: u16,
    body: Bytes,
}

/// A request that must stay quick.
struct Probe {
    connection: Connection,
    path: String,
    times: Vec<Duration>,
}

/// `baseline` is the slowest `/livez` of the case `budget`.
pub fn run(setup: &Setup, report: &mut Report, baseline: Duration) -> Result<()> {
    let member = member(setup);
    let server = setup.hub.sandbox("--memory-budget 256Mi --member-timeout 1m");
    server.add("east", &member);
    let users = ["alice", "bob"].map(|user| server.with_token(user).fleet());

    let mut livez = Probe::new(&server.anonymous(), "/livez".to_owned())?;
    let mut discovery = Probe::new(&server, DISCOVERY.to_owned())?;
    let mut other_user = Probe::new(&server.fleet(), path("few", "spec.n<3"))?;
    let [usual] = Samples::interleaved(setup.size(20, 1), [&mut || other_user.time()])?;

    for load in loads(setup) {
        let responses = std::thread::scope(|scope| {
            let sending = scope.spawn(|| load.send(&users, load.copies_per_user));
            while !sending.is_finished() {
                for probe in [&mut livez, &mut discovery, &mut other_user] {
                    let time = probe.time()?;
                    probe.times.push(time);
                }
                std::thread::sleep(PROBE_INTERVAL);
            }
            sending.join().expect("no panic")
        })?;
        // The copies may have been in each other's way. One that is alone must not be told to try again.
        if load.count_answers(&responses)? == 0 {
            ensure!(load.count_answers(&load.send(&users[..1], 1)?)? == 1, "a 429 for {:.60}", load.selector);
        }
    }

    let peak = peak_mebibytes(server.process().id())?;
    report.at_most("Two users' costliest queries, with a budget of 256 MiB: peak memory", peak, 384.0, "MiB");
    let slowest = Samples::new(livez.times).at(1.0);
    report.figure("The slowest /livez meanwhile", format!("{:.0} ms", slowest * 1000.0));
    report.at_most("The same, against that of the case budget", slowest / baseline.as_secs_f64(), 3.0, "×");
    report
        .figure("The slowest discovery meanwhile", format!("{:.0} ms", Samples::new(discovery.times).at(1.0) * 1000.0));
    report.ratio(
        "A third user's query meanwhile, against its usual time",
        [&Samples::new(other_user.times), &usual],
        None,
    );
    Ok(())
}

fn loads(setup: &Setup) -> Vec<Load> {
    use Expected::{Items, Refusal, WatchError};

    let repeated = |term: &str, times| vec![term; times].join(",");
    let load = |namespace, selector: &str, copies, expected| Load {
        namespace,
        selector: selector.to_owned(),
        copies_per_user: setup.size(copies, 1),
        expected,
    };
    let large_objects = large_objects(setup);
    let fits = |bytes_per_object| large_objects * bytes_per_object < 100_000_000;
    let top = |bytes_per_object| if fits(bytes_per_object) { Items(large_objects) } else { Refusal(MEMORY_LIMIT) };
    vec![
        load("deep", &repeated("countBy=..a", 16), 1, Refusal("whose values take 32 MiB")),
        load("deep", &repeated("countBy=..a", 16), 30, Refusal("whose values take 32 MiB")),
        load("deep", &repeated("..a!=y", 32), 1, Refusal(WORK_LIMIT)),
        load("deep", &repeated("..a!~y", 8), 10, Refusal(WORK_LIMIT)),
        load("deep", &repeated("..a!=y", 32), 30, WatchError(WORK_LIMIT)),
        load("wide", "countBy=spec.a,countBy=spec.b", 30, Items(45_000)),
        load("many", "countBy=spec.n", 30, Items(many_objects(setup))),
        load("many", &format!("{},sortBy=-spec.n,top=1", repeated("..b!=y", 30)), 10, Items(1)),
        load("large", "top=5000", 1, top(1_000_000)),
        load("large", &format!("{},top=5000", repeated("sortBy=spec.a", 31)), 5, top(32_000_000)),
        load("dense", &repeated("..b!=y", setup.size(16, 2)), 10, Items(1)),
        load("dense", "health!=Suspended", 30, Items(1)),
    ]
}

fn large_objects(setup: &Setup) -> usize {
    setup.size(300, 3)
}

fn many_objects(setup: &Setup) -> usize {
    setup.size(45_000, 500)
}

/// Its lists are written beforehand, since it shares this process with the probes.
fn member(setup: &Setup) -> Scripted {
    let pod = |namespace: &str, index: usize, spec: Value| {
        let metadata = json!({"namespace": namespace, "name": format!("p{index:05}"), "resourceVersion": "1"});
        json!({"metadata": metadata, "spec": spec}).to_string()
    };
    let list = |namespace: &'static str, count: usize, spec: &dyn Fn(usize) -> Value| {
        let pods = Vec::from_iter((0..count).map(|index| pod(namespace, index, spec(index))));
        let list = format!(r#"{{"metadata":{{"resourceVersion":"100"}},"items":[{}]}}"#, pods.join(","));
        (format!("/api/v1/namespaces/{namespace}/pods"), Bytes::from(list))
    };
    let lists = HashMap::from([
        list("deep", 1, &|_| (0..100).fold(json!("x".repeat(900_000)), |inner, _| json!({"a": inner}))),
        list("wide", 1, &|_| json!({"a": Vec::from_iter(0..225), "b": Vec::from_iter(0..200)})),
        list("dense", 1, &|_| json!({"a": vec![json!({"c": 0}); 100_000]})),
        list("large", large_objects(setup), &|_| json!({"a": "x".repeat(1_000_000)})),
        list("many", many_objects(setup), &|index| json!({"n": index})),
        list("few", 100, &|index| json!({"n": index})),
    ]);

    let member = Scripted::start();
    member.on(move |call| {
        let list = lists.get(&call.path).filter(|_| !call.is_watch())?.clone();
        let starts = (0..list.len()).step_by(64 << 10);
        let pieces = starts.map(move |start| Ok(list.slice(start..list.len().min(start + (64 << 10)))));
        Some(Answer::bytes(200, "application/json", "").then_bytes(stream::iter(pieces)))
    });
    member
}

fn path(namespace: &str, selector: &str) -> String {
    let selector: String = form_urlencoded::byte_serialize(selector.as_bytes()).collect();
    format!("/api/v1/namespaces/{namespace}/pods?fieldSelector={selector}")
}

impl Load {
    fn is_count(&self) -> bool {
        self.selector.contains("countBy")
    }

    fn send(&self, users: &[Client], copies_per_user: usize) -> Result<Vec<Response>> {
        let watch = if let Expected::WatchError(_) = self.expected { "&watch=true" } else { "" };
        let path = &format!("{}{watch}", path(self.namespace, &self.selector));
        let connect = |user: &Client| if self.is_count() { user.tables().connect() } else { user.connect() };
        let connections = users.iter().map(connect).collect::<Result<Vec<_>>>()?;

        let ask = async |connection: &Connection| {
            let response = connection.get(path).await?;
            let status = response.status().as_u16();
            let body = response.into_body().collect().await?.to_bytes();
            anyhow::Ok(Response { status, body })
        };
        let copies = connections.iter().flat_map(|connection| std::iter::repeat_n(connection, copies_per_user));
        block_on(try_join_all(copies.map(ask)))
    }

    /// Checks each response, and counts those that are no 429.
    fn count_answers(&self, responses: &[Response]) -> Result<usize> {
        let mut answered = 0;
        for Response { status, body } in responses {
            let body: Value = serde_json::from_slice(body)?;
            let failure = if body["type"] == "ERROR" { &body["object"] } else { &body };
            if failure["code"] == 429 {
                continue;
            }

            let is_right = match self.expected {
                Expected::Items(count) => {
                    let items = body[if self.is_count() { "rows" } else { "items" }].as_array();
                    *status == 200 && items.is_some_and(|items| items.len() == count)
                }
                Expected::Refusal(limit) | Expected::WatchError(limit) => {
                    failure["code"] == 400 && failure["message"].as_str().is_some_and(|text| text.contains(limit))
                }
            };
            ensure!(is_right, "{:.60} got {status} {:.300}", self.selector, body.to_string());
            answered += 1;
        }
        Ok(answered)
    }
}

impl Probe {
    fn new(client: &Client, path: String) -> Result<Probe> {
        Ok(Probe { connection: client.connect()?, path, times: Vec::new() })
    }

    fn time(&self) -> Result<Duration> {
        let began = Instant::now();
        block_on(async { read(self.connection.get(&self.path).await?, &mut std::io::sink()).await })?;
        Ok(began.elapsed())
    }
}
