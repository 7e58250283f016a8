//! Lists and watches of all pods, as kube-apiserver serves them. What is not simulated is refused.
//!
//! Answers are not compressed: that would take most of the simulator's CPU, and make the live baseline slow.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use futures::stream;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use xtask::{Answer, ReceivedRequest};

use super::member::Member;
use super::pod::{Form, IncludeObject};
use super::random::Random;
use super::template::{Values, object, only_if, quoted};

pub const ALL_PODS: &str = "/api/v1/pods";
const TABLE_START: &str = r#"{"kind":"Table","apiVersion":"meta.k8s.io/v1","metadata":"#;
const PODS_PER_CHUNK: usize = 16;
const ROOM_PER_POD: usize = 8 << 10;

/// How many changes each churning member makes, evenly over a time.
#[derive(Clone, Copy)]
pub struct Churn {
    pub changes: usize,
    pub seconds: usize,
}

#[derive(Clone, Copy)]
struct Schedule {
    churn: Churn,
    began: Instant,
}

#[derive(Deserialize, Serialize)]
struct ContinueToken {
    v: String,
    rv: usize,
    start: String,
}

pub struct VariedMembers {
    /// The `columnDefinitions` of a real Table of pods.
    columns: Arc<str>,
    /// By number and size.
    members: Mutex<HashMap<(usize, usize), Arc<Member>>>,
    schedule: watch::Sender<Option<Schedule>>,
}

impl Churn {
    /// It takes the members back to their first state.
    pub const NONE: Churn = Churn { changes: 0, seconds: 0 };

    /// The request to the simulator that starts it.
    pub fn path(self) -> String {
        format!("/churn?changes={}&seconds={}", self.changes, self.seconds)
    }

    pub fn of_request(call: &ReceivedRequest) -> Option<Churn> {
        Some(Churn {
            changes: call.parameter("changes").parse().ok()?,
            seconds: call.parameter("seconds").parse().ok()?,
        })
    }

    fn interval(self) -> Duration {
        Duration::from_secs(self.seconds as u64).div_f64(self.changes as f64)
    }
}

impl Schedule {
    /// Each member is early by a part of an interval, so that they do not all write at the same moment.
    fn of_member(self, number: usize) -> Schedule {
        let part = Random::new("schedule", &[number]).below(1000) as f64 / 1000.0;
        Schedule { began: self.began - self.churn.interval().mul_f64(part), ..self }
    }

    fn changes_made(self) -> usize {
        self.churn.changes.min(self.began.elapsed().div_duration_f64(self.churn.interval()) as usize)
    }
}

impl VariedMembers {
    pub fn new(columns: &str) -> VariedMembers {
        VariedMembers { columns: columns.into(), members: Mutex::default(), schedule: watch::Sender::new(None) }
    }

    pub fn start_churn(&self, churn: Churn) {
        self.schedule.send_replace((churn.changes > 0).then(|| Schedule { churn, began: Instant::now() }));
    }

    pub fn answer(&self, call: &ReceivedRequest, number: usize, size: usize, churns: bool) -> Answer {
        let mut members = self.members.lock().unwrap_or_else(PoisonError::into_inner);
        let member = members.entry((number, size)).or_insert_with(|| Member::new(number, size).into()).clone();
        drop(members);
        let answer = form(call).and_then(|form| {
            if call.is_watch() {
                return self.watch(call, member, form, churns.then_some(number));
            }
            let schedule = self.schedule.borrow().filter(|_| churns);
            self.list(call, member, form, schedule.map_or(0, |it| it.of_member(number).changes_made()))
        });
        answer.unwrap_or_else(|cause| Answer::failure(400, "BadRequest", cause))
    }

    fn list(
        &self,
        call: &ReceivedRequest,
        member: Arc<Member>,
        form: Form,
        made: usize,
    ) -> Result<Answer, &'static str> {
        let (version, start) = match call.parameter("continue") {
            "" if call.parameter("resourceVersionMatch") == "Exact" => (version(call)?, String::new()),
            "" => (member.first_version + made, String::new()),
            token => {
                let json = URL_SAFE_NO_PAD.decode(token).map_err(|_| "the continue token is not base64url")?;
                let token: ContinueToken = serde_json::from_slice(&json).map_err(|_| "a malformed continue token")?;
                (token.rv, token.start)
            }
        };
        let changes = version.checked_sub(member.first_version).filter(|changes| *changes <= made);
        let changes = changes.ok_or("the member never had this version")?;
        let vacant = member.vacant_index(changes);
        let mut indexes: Vec<usize> =
            (member.seek(&start, changes)..member.size).filter(|it| Some(*it) != vacant).collect();
        let limit = call.parameter("limit").parse().ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let remaining = indexes.len().saturating_sub(limit);
        indexes.truncate(limit);
        let token = indexes.last().and_then(|last| member.pod(*last, changes)).filter(|_| remaining > 0).map(|last| {
            let token = ContinueToken { v: "meta.k8s.io/v1".to_owned(), rv: version, start: last.key() + "\0" };
            quoted(URL_SAFE_NO_PAD.encode(serde_json::to_string(&token).expect("JSON")))
        });
        let metadata = object([
            ("resourceVersion", quoted(version)),
            ("continue", token.unwrap_or_default()),
            ("remainingItemCount", only_if(remaining > 0, remaining)),
        ]);
        let (head, form) = match form {
            Form::Row(_) => (format!(r#"{TABLE_START}{metadata},"columnDefinitions":{},"rows":["#, self.columns), form),
            _ => (format!(r#"{{"kind":"PodList","apiVersion":"v1","metadata":{metadata},"items":["#), Form::Item),
        };
        let mut values = Values::default();
        let chunks = (0..indexes.len()).step_by(PODS_PER_CHUNK).map(move |first| {
            let mut chunk = Vec::with_capacity(PODS_PER_CHUNK * ROOM_PER_POD);
            let pods = indexes[first..].iter().take(PODS_PER_CHUNK).filter_map(|index| member.pod(*index, changes));
            for (offset, pod) in pods.enumerate() {
                chunk.extend((first + offset > 0).then_some(b','));
                pod.write(form, &mut values, &mut chunk);
            }
            Ok(Bytes::from(chunk))
        });
        let chunks = chunks.chain([Ok(Bytes::from_static(b"]}\n"))]);
        Ok(Answer::bytes(200, "application/json", head).then_bytes(stream::iter(chunks)))
    }

    /// `churning` is the member's number, if it makes changes.
    fn watch(
        &self,
        call: &ReceivedRequest,
        member: Arc<Member>,
        form: Form,
        churning: Option<usize>,
    ) -> Result<Answer, &'static str> {
        let sent = version(call)?.checked_sub(member.first_version).ok_or("the member never had this version")?;
        let answer = Answer::bytes(200, "application/json", "");
        let Some(number) = churning else { return Ok(answer.then_hang()) };
        let schedule = self.schedule.subscribe();
        let columns = Some(self.columns.clone());
        let watch = Watch { member, number, form, sent, schedule, columns, values: Values::default() };
        let chunks = stream::unfold(watch, async |mut watch| Some((Ok(watch.next_events().await?), watch)));
        Ok(answer.then_bytes(chunks).then_hang())
    }
}

struct Watch {
    member: Arc<Member>,
    number: usize,
    form: Form,
    /// The number of the last change that the client has.
    sent: usize,
    schedule: watch::Receiver<Option<Schedule>>,
    /// Only the first event has them.
    columns: Option<Arc<str>>,
    values: Values,
}

impl Watch {
    /// Waits for a change. `None` after the last.
    async fn next_events(&mut self) -> Option<Bytes> {
        let schedule = (*self.schedule.wait_for(Option::is_some).await.ok()?)?.of_member(self.number);
        let next = Some(self.sent + 1).filter(|next| *next <= schedule.churn.changes)?;
        sleep_until(schedule.began + schedule.churn.interval().mul_f64(next as f64)).await;
        self.sent = schedule.changes_made().clamp(next, next + PODS_PER_CHUNK - 1);
        let mut chunk = Vec::with_capacity((self.sent + 1 - next) * ROOM_PER_POD);
        for change in next..=self.sent {
            let (kind, pod) = self.member.event(change);
            let is_table = matches!(self.form, Form::Row(_));
            chunk.extend(format!(r#"{{"type":"{kind}","object":"#).as_bytes());
            if is_table {
                let version = pod.version;
                let columns = self.columns.take();
                let columns = columns.as_deref().unwrap_or("null");
                let head =
                    format!(r#"{TABLE_START}{{"resourceVersion":"{version}"}},"columnDefinitions":{columns},"rows":["#);
                chunk.extend(head.as_bytes());
            }
            pod.write(self.form, &mut self.values, &mut chunk);
            chunk.extend_from_slice(if is_table { b"]}}\n" } else { b"}\n" });
        }
        Some(chunk.into())
    }
}

fn form(call: &ReceivedRequest) -> Result<Form, &'static str> {
    if !call.parameter("labelSelector").is_empty() || !call.parameter("fieldSelector").is_empty() {
        return Err("selectors are not simulated");
    }
    let preferred = call.header("accept").split(',').next().unwrap_or_default();
    match (preferred.split(';').find_map(|parameter| parameter.strip_prefix("as=")), call.parameter("includeObject")) {
        (None, _) => Ok(Form::Object),
        (Some("Table"), "None") => Ok(Form::Row(IncludeObject::None)),
        (Some("Table"), "" | "Metadata") => Ok(Form::Row(IncludeObject::Metadata)),
        (Some("Table"), "Object") => Ok(Form::Row(IncludeObject::Object)),
        _ => Err("this form is not simulated"),
    }
}

fn version(call: &ReceivedRequest) -> Result<usize, &'static str> {
    call.parameter("resourceVersion").parse().map_err(|_| "the resourceVersion must be a number")
}
