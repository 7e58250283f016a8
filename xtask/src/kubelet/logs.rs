//! The fake kubelet's logs.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::{broadcast, watch};

use crate::{Answer, ReceivedRequest};

/// One run of a container: each line with the time at which it was written.
type Run = Arc<Vec<(Timestamp, String)>>;

#[derive(Clone)]
pub struct Logs {
    cluster: String,
    started: Timestamp,
    said: broadcast::Sender<String>,
    /// By `POD` or `POD/CONTAINER`, and by whether it is the log of the previous run.
    written: watch::Sender<HashMap<(String, bool), Run>>,
}

impl Logs {
    pub fn new(cluster: &str) -> Logs {
        let said = broadcast::Sender::new(1024);
        Logs { cluster: cluster.to_owned(), started: Timestamp::now(), said, written: watch::Sender::default() }
    }

    pub fn write(&self, source: &str, is_previous: bool, text: &str) {
        let now = Timestamp::now();
        let times = (0..).map(|index| now + SignedDuration::from_nanos(index));
        let run = Arc::new(times.zip(text.split_inclusive('\n').map(str::to_owned)).collect());
        self.written.send_modify(|written| _ = written.insert((source.to_owned(), is_previous), run));
    }

    pub fn say(&self, text: &str) {
        _ = self.said.send(text.to_owned());
    }

    pub fn answer(&self, pod: &str, container: &str, call: &ReceivedRequest) -> Answer {
        let is_previous = call.parameter("previous") == "true";
        let keys = [format!("{pod}/{container}"), pod.to_owned()].map(|source| (source, is_previous));
        let written = keys.into_iter().find_map(|key| Some((self.written.borrow().get(&key)?.clone(), key)));
        match written {
            Some((run, key)) => self.written_log(run, key, call),
            None => self.usual_log(pod, call),
        }
    }

    /// A follower's stream ends when the log is written anew, as it does when a container exits.
    fn written_log(&self, run: Run, key: (String, bool), call: &ReceivedRequest) -> Answer {
        let answer = Answer::bytes(200, "text/plain", selected_lines(&run, call));
        if call.parameter("follow") != "true" {
            return answer;
        }
        let mut written = self.written.subscribe();
        let exit = async move { _ = written.wait_for(|written| !Arc::ptr_eq(&written[&key], &run)).await };
        answer.then(stream::pending().take_until(exit))
    }

    fn usual_log(&self, pod: &str, call: &ReceivedRequest) -> Answer {
        let cluster = self.cluster.clone();
        let pod = pod.to_owned();
        let line = move |text: &str| format!("{cluster} says {text} from {pod}\n");
        let answer = Answer::bytes(200, "text/plain", selected_lines(&[(self.started, line("hello"))], call));
        if call.parameter("follow") != "true" {
            return answer;
        }

        let call = call.clone();
        let said = stream::unfold(self.said.subscribe(), async |mut said| Some((said.recv().await.ok()?, said)));
        answer.then(said.map(move |text| printed(Timestamp::now(), &line(&text), &call)))
    }
}

fn selected_lines(lines: &[(Timestamp, String)], call: &ReceivedRequest) -> String {
    let first = lines.len().saturating_sub(call.parameter("tailLines").parse().unwrap_or(usize::MAX));
    let since = call.parameter("sinceTime").parse().unwrap_or(Timestamp::MIN);
    lines[first..].iter().filter(|(time, _)| *time >= since).map(|(time, line)| printed(*time, line, call)).collect()
}

fn printed(time: Timestamp, line: &str, call: &ReceivedRequest) -> String {
    if call.parameter("timestamps") == "true" { format!("{time:.9} {line}") } else { line.to_owned() }
}
