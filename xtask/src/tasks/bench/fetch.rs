//! The client that measures both kubefan and the baselines. A time counts only if the answer is correct.

use std::io::Write;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use flate2::write::GzDecoder;
use futures::future::try_join_all;
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use memchr::memmem;
use xtask::{Connection, block_on};

use super::objects::{PREFIX, name};

/// Bytes left unsearched until more arrive. More than any name, so that no name is split between two searches.
const OVERLAP: usize = 256;
/// More than a list's metadata, with the longest version and continue token.
const TAIL_BYTES: usize = 128 << 10;

/// A list, and what it must hold.
#[derive(Clone)]
pub struct ListRequest {
    pub connection: Connection,
    pub path: String,
    pub limit: Option<usize>,
    /// In order, the suffix of each member's names and how many it has.
    pub expected: Vec<(String, usize)>,
    /// How many members kubefan must answer from its cache.
    pub cached_members: usize,
}

#[derive(Default)]
pub struct Outcome {
    pub bytes: usize,
    pub pages: Vec<Duration>,
    pub version: String,
    pub longest_token: usize,
}

impl ListRequest {
    pub fn paged(self, limit: usize) -> ListRequest {
        ListRequest { limit: Some(limit), ..self }
    }

    pub async fn run(self) -> Result<Outcome> {
        self.run_with_pause(Duration::ZERO).await
    }

    /// Reads nothing for a while after each page's headers.
    pub async fn run_with_pause(self, pause: Duration) -> Result<Outcome> {
        let names = self
            .expected
            .iter()
            .flat_map(|(suffix, count)| (0..*count).map(move |index| format!("{}{suffix}\"", name(index))));
        let mut checker = NameChecker::new(r#""name":""#, PREFIX, names);
        let mut outcome = Outcome::default();
        let mut token = String::new();
        loop {
            let began = Instant::now();
            let query = self.limit.map(|limit| format!("?limit={limit}&continue={token}")).unwrap_or_default();
            let response = self.connection.get(&format!("{}{query}", self.path)).await?;
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            let before = checker.count;
            let headers = response.headers().clone();
            read(response, &mut checker).await?;
            // A later page need not ask every member.
            let least = if token.is_empty() { self.cached_members } else { self.cached_members.min(1) };
            check_cached_members(&headers, least..=self.cached_members)?;
            ensure!(self.limit.is_none_or(|limit| checker.count - before <= limit), "a page is above its limit");
            outcome.pages.push(began.elapsed());
            let (version, next) = checker.close_page()?;
            if outcome.version.is_empty() {
                outcome.version = version;
            }
            outcome.longest_token = outcome.longest_token.max(next.len());
            token = next;
            if token.is_empty() {
                ensure!(checker.expected.next().is_none(), "the list ends after {} objects", checker.count);
                return Ok(Outcome { bytes: checker.bytes, ..outcome });
            }
        }
    }
}

/// How long these take in parallel.
pub fn time(requests: &[ListRequest]) -> Result<Duration> {
    block_on(async {
        let began = Instant::now();
        for outcome in try_join_all(requests.iter().cloned().map(|request| tokio::spawn(request.run()))).await? {
            outcome?;
        }
        Ok(began.elapsed())
    })
}

/// Checks how many members kubefan answered from its cache.
pub fn check_cached_members(headers: &HeaderMap, expected: RangeInclusive<usize>) -> Result<()> {
    let cached = match headers.get("kubefan-cached-clusters") {
        Some(count) => count.to_str()?.parse()?,
        None => 0,
    };
    ensure!(expected.contains(&cached), "{cached} members were answered from the cache, not {}", expected.end());
    Ok(())
}

/// Reads a whole list of objects whose metadata begins with their name. Returns its size in bytes.
pub async fn check_names(response: Response<Incoming>, names: impl Iterator<Item = String> + Send) -> Result<usize> {
    let mut checker = NameChecker::new(r#""metadata":{"name":""#, "", names.map(|name| name + "\""));
    read(response, &mut checker).await?;
    ensure!(checker.close_page()?.1.is_empty(), "the list has another page");
    ensure!(checker.expected.next().is_none(), "the list ends after {} objects", checker.count);
    Ok(checker.bytes)
}

/// Decompresses a whole and successful answer into `sink`.
pub async fn read(response: Response<Incoming>, sink: &mut (impl Write + Send)) -> Result<()> {
    let (head, mut body) = response.into_parts();
    if !head.status.is_success() || head.headers.contains_key("kubefan-missing-clusters") {
        let body = body.collect().await?.to_bytes();
        anyhow::bail!("{} {:?} {:.500}", head.status, head.headers.get("warning"), String::from_utf8_lossy(&body));
    }
    let mut sink: Box<dyn Write + Send> = match head.headers.contains_key("content-encoding") {
        true => Box::new(GzDecoder::new(sink)),
        false => Box::new(sink),
    };
    while let Some(frame) = body.frame().await {
        sink.write_all(&frame?.into_data().unwrap_or_default())?;
    }
    Ok(sink.flush()?)
}

/// Checks every name, in order, as the bytes pass. Parsing them would take longer than what is measured.
struct NameChecker<Names> {
    expected: Names,
    marker: memmem::Finder<'static>,
    /// How much of the marker is part of the name.
    prefix_length: usize,
    head: Vec<u8>,
    window: Vec<u8>,
    searched: usize,
    count: usize,
    bytes: usize,
}

impl<Names: Iterator<Item = String>> NameChecker<Names> {
    /// A name is whatever follows `before` and begins with `prefix`.
    fn new(before: &str, prefix: &str, expected: Names) -> Self {
        let marker = memmem::Finder::new(&format!("{before}{prefix}")).into_owned();
        let prefix_length = prefix.len();
        let head = Vec::new();
        let window = Vec::new();
        NameChecker { expected, marker, prefix_length, head, window, searched: 0, count: 0, bytes: 0 }
    }

    fn search(&mut self, end: usize) -> Result<()> {
        while let Some(found) =
            self.marker.find(&self.window[self.searched..]).map(|at| self.searched + at).filter(|at| *at < end)
        {
            self.searched = found + self.marker.needle().len();
            let text = &self.window[self.searched - self.prefix_length..];
            let wanted = self.expected.next().context("too many objects")?;
            ensure!(
                text.starts_with(wanted.as_bytes()),
                "expected {wanted} but met {:.40}",
                String::from_utf8_lossy(text)
            );
            self.count += 1;
        }
        self.searched = self.searched.max(end);
        Ok(())
    }

    /// Returns the page's version and continue token, which may come before or after its items.
    fn close_page(&mut self) -> Result<(String, String)> {
        self.search(self.window.len())?;
        let head = std::mem::take(&mut self.head);
        let tail = std::mem::take(&mut self.window);
        self.searched = 0;
        ensure!(tail.trim_ascii_end().ends_with(b"}"), "the list is not closed");
        let find = |text: &[u8], at: Option<usize>| {
            serde_json::Deserializer::from_slice(&text[at? + 11..]).into_iter::<serde_json::Value>().next()?.ok()
        };
        let last = find(&tail, memmem::rfind(&tail, br#"],"metadata":{"#).map(|at| at + 2));
        let metadata = last
            .or_else(|| find(&head, memmem::find(&head, br#""metadata":{"#)))
            .context("the list has no metadata")?;
        let text = |key: &str| metadata[key].as_str().unwrap_or_default().to_owned();
        Ok((text("resourceVersion"), text("continue")))
    }
}

impl<Names: Iterator<Item = String>> Write for NameChecker<Names> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.head.extend(&bytes[..bytes.len().min(1024usize.saturating_sub(self.head.len()))]);
        self.window.extend_from_slice(bytes);
        self.search(self.window.len().saturating_sub(OVERLAP)).map_err(std::io::Error::other)?;
        if self.window.len() > 4 * TAIL_BYTES {
            self.searched -= self.window.drain(..self.window.len() - TAIL_BYTES).len();
        }
        self.bytes += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(names: &[&str]) -> Result<usize> {
        let items: Vec<_> = names.iter().map(|name| format!(r#"{{"metadata":{{"name":"{name}"}}}}"#)).collect();
        let list = format!(r#"{{"items":[{}],"metadata":{{"resourceVersion":"7"}}}}"#, items.join(","));
        let expected = ["bench-0@a\"", "bench-1@a\""].into_iter().map(str::to_owned);
        let mut checker = NameChecker::new(r#""name":""#, PREFIX, expected);
        list.as_bytes().chunks(5).try_for_each(|chunk| checker.write_all(chunk))?;
        assert_eq!(checker.close_page()?.0, "7");
        Ok(checker.count)
    }

    #[test]
    fn a_wrong_list_is_not_counted() {
        assert_eq!(check(&["bench-0@a", "bench-1@a"]).unwrap(), 2);
        for wrong in [&["bench-0@a", "bench-0@a"][..], &["bench-0@b"], &["bench-0@a", "bench-1@a", "bench-2@a"]] {
            assert!(check(wrong).is_err(), "{wrong:?}");
        }
    }
}
