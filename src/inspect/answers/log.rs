//! A container's log, followed across restarts of the container and breaks of the connection.
//!
//! Each line's key is its timestamp, so a line that is read twice is shown once.

use std::collections::VecDeque;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::publisher::{Freshness, Publisher};
use crate::api::query::Query;
use crate::client::{Backoff, RequestClass};
use crate::inspect::client::{Client, FLEET};
use crate::inspect::error::ReadError;
use crate::inspect::resource_type::ResourceType;

const MAX_LINES: usize = 32_000;
/// A followed log may grow by this many lines before its oldest are dropped.
const FOLLOWED_LINES: usize = 5000;
const MAX_LINE_BYTES: usize = 64 << 10;
const MIN_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(10);
const CHUNKS_AT_ONCE: usize = 256;
/// A busy log is sent in batches.
const SEND_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LogQuestion {
    namespace: String,
    /// As the fleet view has it.
    pod: String,
    container: String,
    /// Of the run before its last restart.
    previous: bool,
    lines: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LogSummary {
    has_earlier: bool,
}

type LogPublisher = Publisher<LogSummary, String>;

/// Sorts as the lines were written: a time in nanoseconds, and how many lines before this one have that time.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct LineKey(i128, usize);

/// The lines that the page has.
struct Lines {
    keys: VecDeque<LineKey>,
    capacity: usize,
    has_earlier: bool,
}

/// Cuts one response into lines.
#[derive(Default)]
struct Splitter {
    unfinished: Vec<u8>,
    last: Option<LineKey>,
}

pub async fn follow(client: &Client, question: &LogQuestion, publisher: &mut LogPublisher) -> Result<(), ReadError> {
    let pod = ResourceType::built_in("", "pods", "Pod").path(FLEET, &question.namespace, &question.pod)?;
    let wanted = question.lines.min(MAX_LINES);
    let query = Query::default().with("container", &question.container).with("previous", question.previous);
    let query = query.with("timestamps", true);
    let url = |query: Query| format!("{pod}/log{query}");

    let mut lines = Lines { keys: VecDeque::new(), capacity: wanted + FOLLOWED_LINES, has_earlier: false };
    let mut backoff = Backoff::new(MIN_DELAY, MAX_DELAY);
    loop {
        let began = Instant::now();
        let result = match lines.keys.back().and_then(|last| Timestamp::from_nanosecond(last.0).ok()) {
            // Only one more line can tell whether the log has earlier ones.
            None => lines.read_end(client, &url(query.clone().with("tailLines", wanted + 1)), wanted, publisher).await,
            Some(last) => {
                let query = query.clone().with("sinceTime", format!("{last:.0}")).with("tailLines", lines.capacity);
                lines.follow(client, &url(query.with("follow", true)), publisher).await
            }
        };

        match result {
            Ok(_) if question.previous => return Ok(()),
            Ok(Progress::Begun) => continue,
            Ok(Progress::Ended) => {}
            // A container that waits to start again is a 400 for a while.
            Err(error) => publisher.fail(&error).await,
        }
        if began.elapsed() > MAX_DELAY {
            backoff.reset();
        }
        sleep(backoff.next_delay()).await;
    }
}

enum Progress {
    /// There are lines to follow on from.
    Begun,
    Ended,
}

impl Lines {
    async fn read_end(
        &mut self,
        client: &Client,
        url: &str,
        wanted: usize,
        publisher: &mut LogPublisher,
    ) -> Result<Progress, ReadError> {
        let lines = Splitter::default().split(client.get_text(url).await?.as_bytes());
        let skipped = lines.len().saturating_sub(wanted);
        self.has_earlier = skipped > 0;
        self.add(lines.into_iter().skip(skipped), publisher).await;
        Ok(if self.keys.is_empty() { Progress::Ended } else { Progress::Begun })
    }

    async fn follow(
        &mut self,
        client: &Client,
        url: &str,
        publisher: &mut LogPublisher,
    ) -> Result<Progress, ReadError> {
        let body = client.open(url, "*/*", RequestClass::LongRunning).await?.into_body();
        self.add([], publisher).await;

        let mut batches = body.into_data_stream().ready_chunks(CHUNKS_AT_ONCE);
        let mut splitter = Splitter::default();
        while let Some(chunks) = batches.next().await {
            let lines: Vec<_> = chunks.iter().flatten().flat_map(|chunk| splitter.split(chunk)).collect();
            self.add(lines, publisher).await;
            if let Some(Err(error)) = chunks.last() {
                return Err(ReadError::TruncatedBody(error.to_string()));
            }
            sleep(SEND_INTERVAL).await;
        }
        Ok(Progress::Ended)
    }

    /// Of the lines that it has, only the last can change, since it may have been unfinished.
    async fn add(&mut self, lines: impl IntoIterator<Item = (LineKey, String)>, publisher: &mut LogPublisher) {
        for (key, text) in lines {
            match self.keys.back() {
                Some(last) if key < *last => continue,
                Some(last) if key == *last => {}
                _ => self.keys.push_back(key),
            }
            publisher.set_row(key.to_text(), Some(text));
        }

        let excess = self.keys.len().saturating_sub(self.capacity);
        self.has_earlier |= excess > 0;
        self.keys.drain(..excess).for_each(|key| publisher.set_row(key.to_text(), None));
        publisher.send(LogSummary { has_earlier: self.has_earlier }, Freshness::default()).await;
    }
}

impl LineKey {
    fn to_text(self) -> String {
        format!("{:020}-{:06}", self.0, self.1)
    }
}

impl Splitter {
    /// The last line may be unfinished. It then comes again, with the same key.
    fn split(&mut self, chunk: &[u8]) -> Vec<(LineKey, String)> {
        let mut lines = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend(piece.iter().take(MAX_LINE_BYTES.saturating_sub(self.unfinished.len())));
            let (key, text) = self.read_line();
            if piece.ends_with(b"\n") {
                self.unfinished.clear();
                self.last = Some(key);
            } else if !self.unfinished.contains(&b' ') {
                // It may have only a part of its timestamp.
                break;
            }
            lines.push((key, text));
        }
        lines
    }

    /// Timestamps of the standard output and the standard error may be a little out of order. The log's own order holds.
    fn read_line(&self) -> (LineKey, String) {
        let line = String::from_utf8_lossy(&self.unfinished);
        let is_cut = self.unfinished.len() == MAX_LINE_BYTES && !line.ends_with('\n');
        let stamped = line.split_once(' ').and_then(|(time, text)| Some((time.parse::<Timestamp>().ok()?, text)));
        let time = stamped.map_or(0, |(time, _)| time.as_nanosecond().max(0));
        let text = stamped.map_or(&*line, |(_, text)| text).trim_end_matches('\n');
        let key = match self.last {
            Some(LineKey(last, count)) if time <= last => LineKey(last, count + 1),
            _ => LineKey(time, 0),
        };
        (key, if is_cut { format!("{text}… (cut at 64 KiB)") } else { text.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn lines_keep_their_order_and_their_keys_wherever_the_stream_is_cut() {
        let log = "2026-01-01T00:00:02.5Z one\n2026-01-01T00:00:01Z é two\nno time\n2026-01-01T02:00:03+02:00 last…";
        let read = |size: usize| {
            let mut splitter = Splitter::default();
            let lines = log.as_bytes().chunks(size).flat_map(|chunk| splitter.split(chunk));
            lines.map(|(key, text)| (key.to_text(), text)).collect::<BTreeMap<_, _>>()
        };
        assert_eq!(Vec::from_iter(read(log.len()).into_values()), ["one", "é two", "no time", "last…"]);
        (1..log.len()).for_each(|size| assert_eq!(read(size), read(log.len()), "{size}"));
    }
}
