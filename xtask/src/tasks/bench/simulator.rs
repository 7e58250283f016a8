//! Simulated members, in a process of their own. A member's URL says what it is: `/NAME/OBJECTS/DELAY_MS`.
//! Those with [varied pods](super::varied) are `/varied/NUMBER/PODS` and `/churning/NUMBER/PODS`.
//!
//! Like kube-apiserver, it pages, compresses large answers, takes 100 streams a connection and cuts a list at 60 s.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::{FutureExt, StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xtask::{Answer, Authority, HttpsServer, Protocol, ReceivedRequest};

use super::objects::{self, CONFIG_MAPS, PODS, hex_digits, name};
use super::varied::{ALL_PODS, Churn, VariedMembers};

const VERSION: &str = "48151623";
const CHANGED_VERSION: &str = "48151642";
const CUT_AFTER: Duration = Duration::from_secs(60);
const BUSY_INTERVAL: Duration = Duration::from_millis(100);
const BUSY_EVENTS: usize = 1200;
const FIRST_PACED_VERSION: u32 = 48_200_000;
const MAX_PACED_EVENTS: u32 = 100_000;
const GZIP_ABOVE: usize = 128 << 10;
const CHUNK_BYTES: usize = 32 << 10;
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// Discovery documents, a pod and the columns of pods, recorded from a real kube-apiserver.
#[derive(Deserialize, Serialize)]
pub struct Recording {
    pub documents: HashMap<String, String>,
    pub pod: Value,
    pub pod_columns: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slice {
    is_pods: bool,
    from: usize,
    to: usize,
    total: usize,
    gzip: bool,
}

#[derive(Clone)]
struct Page {
    body: Bytes,
    plain_bytes: usize,
}

struct Simulator {
    recording: Recording,
    /// Members of one size have the same objects, so that the simulator's own work stays out of the figures.
    pages: Mutex<HashMap<Slice, Page>>,
    listed_bytes: AtomicUsize,
    varied: VariedMembers,
}

/// Prints its port and its CA as a line of JSON, and serves until it is killed.
pub fn run(recording: &Path) -> Result<()> {
    let recording: Recording = serde_json::from_slice(&std::fs::read(recording)?)?;
    let varied = VariedMembers::new(&recording.pod_columns);
    let simulator =
        Arc::new(Simulator { recording, varied, pages: Mutex::default(), listed_bytes: AtomicUsize::new(0) });
    let authority = Authority::new("simulator");
    let server = HttpsServer::start(&authority.server(&[]), Protocol::Http2, move |call| {
        simulator.answer(call).unwrap_or_else(Answer::not_found)
    });
    println!("{}", json!({"port": server.port(), "authority": authority.pem()}));
    loop {
        std::thread::park();
    }
}

impl Simulator {
    fn answer(&self, call: &ReceivedRequest) -> Option<Answer> {
        if call.path == "/listed-bytes" {
            return Some(Answer::json(&json!(self.listed_bytes.load(Ordering::Relaxed))));
        }
        if call.path == "/churn" {
            self.varied.start_churn(Churn::of_request(call)?);
            return Some(Answer::json(&json!({})));
        }
        let ["", name, first, second, rest] = *call.path.splitn(5, '/').collect::<Vec<_>>() else { return None };
        let numbers: [usize; 2] = [first.parse().ok()?, second.parse().ok()?];
        let path = format!("/{rest}");
        if matches!(name, "varied" | "churning") {
            let [number, pods] = numbers;
            return match path.as_str() {
                ALL_PODS => Some(self.varied.answer(call, number, pods, name == "churning")),
                _ => self.probe(call, &path),
            };
        }
        let [total, delay_ms] = numbers;
        let answer = match path.as_str() {
            PODS if call.is_watch() => self.watch(call),
            PODS | CONFIG_MAPS => self.list(call, path == PODS, total),
            _ => self.probe(call, &path)?,
        };
        let delay = Duration::from_millis(delay_ms as u64);
        Some(if delay.is_zero() { answer } else { answer.after(tokio::time::sleep(delay)) })
    }

    fn probe(&self, call: &ReceivedRequest, path: &str) -> Option<Answer> {
        Some(match path {
            "/api/v1/namespaces/kube-system" => Answer::json(&json!({"metadata": {"uid": "simulated"}})),
            "/readyz" => Answer::bytes(200, "text/plain", "ok"),
            "/api" | "/apis" if !call.header("if-none-match").is_empty() => Answer::bytes(304, AGGREGATED, ""),
            _ => Answer::bytes(200, AGGREGATED, self.recording.documents.get(path)?.clone()).header("etag", "\"1\""),
        })
    }

    /// Each member's first pod has changed once since any list. With the selector `busy` it goes on changing, and
    /// with `pace=MS` it gets a new version that often.
    fn watch(&self, call: &ReceivedRequest) -> Answer {
        let mut pod = self.pod(0);
        pod["kind"] = json!("Pod");
        pod["apiVersion"] = json!("v1");
        pod["metadata"]["resourceVersion"] = json!(CHANGED_VERSION);
        let event = format!("{}\n", json!({"type": "MODIFIED", "object": pod}));
        if let Some(Ok(pace_ms)) = call.parameter("labelSelector").strip_prefix("pace=").map(str::parse) {
            return paced_events(event, Duration::from_millis(pace_ms));
        }
        if call.parameter("labelSelector") == "busy" {
            let events = stream::iter(std::iter::repeat_n(Bytes::from(event), BUSY_EVENTS));
            let paced = events.then(|event| tokio::time::sleep(BUSY_INTERVAL).map(|()| Ok(event)));
            return Answer::bytes(200, "application/json", "").then_bytes(paced).then_hang();
        }
        Answer::bytes(
            200,
            "application/json",
            if call.parameter("resourceVersion") == VERSION { event } else { String::new() },
        )
        .then_hang()
    }

    fn list(&self, call: &ReceivedRequest, is_pods: bool, total: usize) -> Answer {
        let from = call.parameter("continue").trim_start_matches('0').parse().unwrap_or(0);
        let to = call.parameter("limit").parse().map_or(total, |limit: usize| total.min(from + limit));
        let slice = Slice { is_pods, from, to, total, gzip: call.header("accept-encoding").contains("gzip") };
        let page = self
            .pages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(slice)
            .or_insert_with(|| self.page(slice))
            .clone();
        self.listed_bytes.fetch_add(page.plain_bytes, Ordering::Relaxed);
        let began = Instant::now();
        let length = page.body.len();
        let chunks = stream::iter((0..length).step_by(CHUNK_BYTES)).map(move |at| match began.elapsed() < CUT_AFTER {
            true => Ok(page.body.slice(at..length.min(at + CHUNK_BYTES))),
            false => Err(io::ErrorKind::TimedOut.into()),
        });
        let answer = Answer::bytes(200, "application/json", "").then_bytes(chunks);
        if length == page.plain_bytes { answer } else { answer.header("content-encoding", "gzip") }
    }

    fn page(&self, Slice { is_pods, from, to, total, gzip }: Slice) -> Page {
        let mut metadata = json!({"resourceVersion": VERSION});
        if to < total {
            // As long as a real token.
            metadata["continue"] = json!(format!("{to:0120}"));
            metadata["remainingItemCount"] = json!(total - to);
        }
        let item = |index| if is_pods { self.pod(index).to_string() } else { objects::large_config_map(index) };
        let kind = if is_pods { "PodList" } else { "ConfigMapList" };
        let items = (from..to).map(item).collect::<Vec<_>>().join(",");
        let plain = format!(r#"{{"kind":"{kind}","apiVersion":"v1","metadata":{metadata},"items":[{items}]}}"#);
        let plain_bytes = plain.len();
        if !gzip || plain_bytes <= GZIP_ABOVE {
            return Page { body: plain.into(), plain_bytes };
        }
        // This level shrinks a list about as much as kube-apiserver does.
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
        let body = encoder.write_all(plain.as_bytes()).and_then(|()| encoder.finish()).expect("gzip into memory");
        Page { body: body.into(), plain_bytes }
    }

    fn pod(&self, index: usize) -> Value {
        let mut pod = self.recording.pod.clone();
        let own = objects::pod(index);
        for key in ["labels", "annotations", "ownerReferences"] {
            pod["metadata"][key] = own["metadata"][key].clone();
        }
        pod["metadata"]["name"] = json!(name(index));
        pod["metadata"]["uid"] = json!(hex_digits(!index));
        pod["spec"]["nodeName"] = own["spec"]["nodeName"].clone();
        pod
    }
}

/// Each watch begins a part of `pace` later than the one before it, so that members do not all write at the same moment.
fn paced_events(event: String, pace: Duration) -> Answer {
    static WATCHES: AtomicUsize = AtomicUsize::new(0);
    const GOLDEN_RATIO: f64 = 0.618_033_988_75;
    let offset = pace.mul_f64((WATCHES.fetch_add(1, Ordering::Relaxed) as f64 * GOLDEN_RATIO).fract());
    let began = tokio::time::Instant::now() + offset;
    let events = stream::iter(0..MAX_PACED_EVENTS).then(move |index| {
        let event = event.replace(CHANGED_VERSION, &(FIRST_PACED_VERSION + index).to_string());
        tokio::time::sleep_until(began + pace * index).map(|()| Ok(Bytes::from(event)))
    });
    Answer::bytes(200, "application/json", "").then_bytes(events).then_hang()
}
