//! Steady clients that check every answer: one lists pods, one keeps a store of ConfigMaps as an informer would.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use xtask::{Client, Reply};

pub const MEMBERS: [&str; 3] = ["flaky", "real", "steady"];
/// Each member has these pods, in the namespace `shop`.
pub const PODS: [&str; 3] = ["a", "b", "c"];
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/shop/configmaps";

const PACE: Duration = Duration::from_millis(40);
const LONGEST_RUN: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub whole: usize,
    /// Lists that left this member out, and said so.
    pub without: BTreeMap<String, usize>,
    /// Lists that were refused or cut off.
    pub failed: usize,
    /// Each ConfigMap's round, by qualified name.
    pub store: BTreeMap<String, String>,
    pub relists: usize,
    pub wrong: Vec<String>,
}

pub struct Load {
    /// Fleet views. A client that cannot connect moves on to the next.
    endpoints: Vec<Client>,
    seen: Mutex<Seen>,
    stopped: AtomicBool,
    start: Instant,
}

impl Load {
    pub fn during(endpoints: Vec<Client>, script: impl FnOnce(&Load)) {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let load = Load { endpoints, seen: Mutex::default(), stopped: AtomicBool::new(false), start: Instant::now() };
        thread::scope(|scope| {
            let _stop = Stop(&load.stopped);
            scope.spawn(|| load.list());
            scope.spawn(|| load.inform());
            script(&load);
        });
        load.seen();
    }

    #[track_caller]
    pub fn seen(&self) -> Seen {
        let seen = self.note().clone();
        assert!(seen.wrong.is_empty(), "wrong answers: {:#?}", seen.wrong);
        seen
    }

    fn note(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    fn goes_on(&self) -> bool {
        !self.stopped.load(Ordering::Relaxed) && self.start.elapsed() < LONGEST_RUN
    }

    fn open(&self, path: &str) -> Option<xtask::Stream> {
        thread::sleep(PACE);
        self.endpoints.iter().find_map(|endpoint| endpoint.try_open("GET", path, "").ok())
    }

    fn fetch(&self, path: &str) -> Option<Reply> {
        self.open(path)?.finish().ok().filter(|reply| reply.status == 200)
    }

    fn list(&self) {
        while self.goes_on() {
            let reply = self.fetch("/api/v1/namespaces/shop/pods?strict=false");
            let mut seen = self.note();
            let Some(reply) = reply else {
                seen.failed += 1;
                continue;
            };
            let named = reply.header("kubefan-missing-clusters");
            let warning = reply.header("warning");
            let (missing, present): (Vec<_>, Vec<_>) =
                MEMBERS.into_iter().partition(|member| named.contains(member) && warning.contains(member));
            let wanted = present.iter().flat_map(|member| PODS.map(|pod| format!("{pod}@{member}")));
            if serde_json::from_slice::<Value>(&reply.body).is_err() || !reply.names().into_iter().eq(wanted) {
                seen.wrong.push(format!("{reply:?}"));
            }
            seen.whole += usize::from(missing.is_empty());
            missing.into_iter().for_each(|member| *seen.without.entry(member.to_owned()).or_default() += 1);
        }
    }

    fn inform(&self) {
        while self.goes_on() {
            let Some(list) = self.fetch(CONFIG_MAPS).map(|reply| reply.json()) else { continue };
            let mut seen = self.note();
            seen.relists += 1;
            seen.store.clear();
            list["items"].as_array().unwrap().iter().for_each(|item| seen.record("ADDED", item));
            drop(seen);
            let mut version = Some(list["metadata"]["resourceVersion"].clone());
            while let Some(from) = version.take().filter(|_| self.goes_on()) {
                version = self.watch(from);
            }
        }
    }

    /// Returns the version to resume from, unless it has expired.
    fn watch(&self, mut version: Value) -> Option<Value> {
        let query = format!("watch=true&allowWatchBookmarks=true&resourceVersion={}", version.as_str().unwrap());
        let Some(mut events) = self.open(&format!("{CONFIG_MAPS}?{query}")) else { return Some(version) };
        if events.status != 200 {
            return (events.status != 410).then_some(version);
        }
        while self.goes_on() {
            let line = match events.line_within(Duration::from_millis(200)) {
                Ok(Some(line)) => line,
                Err(error) if error.is::<tokio::time::error::Elapsed>() => continue,
                Ok(None) | Err(_) => break,
            };
            let event: Value = serde_json::from_str(&line).unwrap();
            match event["type"].as_str().unwrap() {
                "ERROR" => return None,
                "BOOKMARK" => {}
                kind => self.note().record(kind, &event["object"]),
            }
            version = event["object"]["metadata"]["resourceVersion"].clone();
        }
        Some(version)
    }
}

impl Seen {
    fn record(&mut self, kind: &str, object: &Value) {
        let [name, member, round] = ["/metadata/name", "/data/member", "/data/round"]
            .map(|field| object.pointer(field).and_then(Value::as_str).unwrap_or_default());
        if !name.ends_with(&format!("@{member}")) {
            self.wrong.push(format!("{kind} {object}"));
        }
        match kind {
            "DELETED" => self.store.remove(name),
            _ => self.store.insert(name.to_owned(), round.to_owned()),
        };
    }
}
