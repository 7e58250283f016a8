//! A pager on a member that, like kube-apiserver, cuts a page which its reader has left unread.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use axum::body::Body;
use futures::stream;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use super::{FirstPage, PageStart, Pager};
use crate::api::accept::Form;
use crate::api::path::Path;
use crate::api::table::IncludeObject;
use crate::client::Endpoint;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::route::Target;
use crate::fleet::splice::Rule;
use crate::members::reader::{
    ListPage, ListRequest, ListStart, MemberReader, PendingObject, ReadRequest, Selectors, StreamedPage, WatchStream,
};
use crate::members::{Access, Health, MemberError, MemberErrorKind, Record, Registry, ResponseBody};
use crate::memory::MemoryBudget;
use crate::query;

const PAUSE: Duration = Duration::from_secs(15);
const EVEN: &str = "spec.n=~[02468]$";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    BuiltIn,
    /// Its metadata comes after its items.
    CustomResource,
    /// It has no versions.
    Metrics,
}

struct FakeMember {
    style: Style,
    /// The numbers of its objects at each version. A version is an index.
    versions: Mutex<Vec<Vec<u32>>>,
    cuts_after: Duration,
    requests: Mutex<Vec<String>>,
}

#[async_trait]
impl MemberReader for FakeMember {
    async fn get(&self, _: &ReadRequest) -> Result<PendingObject, MemberError> {
        unreachable!("a pager only lists")
    }

    async fn watch(&self, _: &ReadRequest, _: &Arc<Selectors>, _: &str) -> Result<WatchStream, MemberError> {
        unreachable!("a pager only lists")
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        self.requests.lock().unwrap().push(format!("{:?}", list.start));
        let deadline = Instant::now() + self.cuts_after;
        let send = move |piece| if Instant::now() < deadline { Ok(piece) } else { Err(io::Error::other("reset")) };
        let body = Body::from_stream(stream::iter(self.pieces(list).into_iter().map(send)));
        Ok(Box::new(StreamedPage::new(ResponseBody::new(http::Response::new(body)), read, list.limit)))
    }
}

impl FakeMember {
    fn with_ten_objects(style: Style, cuts_after: Duration) -> Arc<Self> {
        let versions = Mutex::new(vec![(0..10).collect()]);
        Arc::new(Self { style, versions, cuts_after, requests: Mutex::default() })
    }

    fn change(&self, change: impl FnOnce(&mut Vec<u32>)) {
        let versions = &mut self.versions.lock().unwrap();
        let mut objects = versions.last().unwrap().clone();
        change(&mut objects);
        versions.push(objects);
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// A page, with each item in a piece of its own.
    fn pieces(&self, list: ListRequest<'_>) -> Vec<String> {
        let versions = self.versions.lock().unwrap();
        let [version, from] = match list.start {
            ListStart::Newest | ListStart::NotOlderThan(_) => [versions.len() - 1, 0],
            ListStart::Version(version) => [version.parse().unwrap(), 0],
            ListStart::Continue(token) => serde_json::from_str(token).unwrap(),
        };
        let objects = &versions[version];
        let to = objects.len().min(from + list.limit);
        let metadata = json!({
            "resourceVersion": if self.style == Style::Metrics { String::new() } else { version.to_string() },
            "continue": if to < objects.len() { json!([version, to]).to_string() } else { String::new() },
        });

        let [head, tail] = match self.style {
            Style::CustomResource => [r#"{"items":["#.to_owned(), format!(r#"],"metadata":{metadata}}}"#)],
            Style::BuiltIn | Style::Metrics => [format!(r#"{{"metadata":{metadata},"items":["#), "]}".to_owned()],
        };
        let item = |(index, n): (usize, &u32)| {
            format!("{}{}\n", if index > 0 { ", " } else { "" }, json!({"metadata": {"name": "w"}, "spec": {"n": n}}))
        };
        [head].into_iter().chain(objects[from..to].iter().enumerate().map(item)).chain([tail]).collect()
    }
}

fn usual(style: Style) -> Arc<FakeMember> {
    FakeMember::with_ten_objects(style, PAUSE - Duration::from_secs(1))
}

async fn open(member: &Arc<FakeMember>, selector: &str, start: PageStart, limit: usize) -> Pager {
    let record = Record {
        name: "east".to_owned(),
        source: "test",
        origin: String::new(),
        labels: Default::default(),
        created: None,
        alias_of: None,
        access: Access::Owner,
        connection: Ok(Endpoint::new("https://unused.test".parse().unwrap()).into()),
    };
    let registry = Registry::new(None);
    registry.publish_readers(vec![(record, Health::unknown(), member.clone())]);
    let target = Target { member: registry.snapshot().members[0].clone(), selectors: Arc::default() };

    let path = Path::parse("/apis/example.com/v1/widgets").unwrap().resource().unwrap();
    let memory = MemoryBudget::new(usize::MAX).open_account("", Default::default());
    let read = MemberRequest {
        health: Default::default(),
        selected_columns: None,
        query: Arc::new(query::parse(selector, &path, false).unwrap().query),
        _query_memory: Arc::new(memory.charge(0)),
        filter_lists: Arc::new(Semaphore::new(1)),
        api_version: path.api_version(),
        kind: "Widget".to_owned(),
        is_mirror: false,
        is_viewers_list: false,
        by_cluster: false,
        inner: ReadRequest {
            user: Arc::default(),
            path,
            form: Form::Object,
            include_object: IncludeObject::Metadata,
            timeout: Duration::from_secs(5),
            memory,
            warnings: Arc::default(),
            freshness: Default::default(),
            sources: Arc::default(),
        },
    };
    // With nothing read ahead, as if the page were large.
    Pager::open(Arc::new(read), target, start, FirstPage { limit, max_bytes: 0, count_items: false }).await.unwrap()
}

/// The numbers of up to `count` more items.
async fn read(pager: &mut Pager, count: usize) -> Result<Vec<u64>, MemberError> {
    let mut numbers = Vec::new();
    while numbers.len() < count
        && let Some(item) = pager.next(&Rule::NONE, |item| serde_json::from_slice::<Value>(item.raw())).await?
    {
        numbers.push(item.unwrap()["spec"]["n"].as_u64().unwrap());
    }
    Ok(numbers)
}

/// Reads some items, pauses, and reads the rest.
async fn read_with_pause(pager: &mut Pager, before: usize, meanwhile: impl FnOnce()) -> Result<Vec<u64>, MemberError> {
    let first = read(pager, before).await?;
    sleep(PAUSE).await;
    meanwhile();
    Ok([first, read(pager, usize::MAX).await?].concat())
}

#[tokio::test(start_paused = true)]
async fn a_filtered_list_of_a_custom_resource_is_whole_though_its_page_is_reset_during_a_pause() {
    let member = usual(Style::CustomResource);
    let mut pager = open(&member, EVEN, PageStart::default(), 100).await;
    assert_eq!(read_with_pause(&mut pager, 3, || ()).await, Ok(vec![0, 2, 4, 6, 8]));
    assert_eq!((member.requests(), pager.version()), (vec!["Newest".to_owned(); 2], "0"));
}

#[tokio::test(start_paused = true)]
async fn any_list_is_whole_wherever_its_reader_pauses() {
    for style in [Style::BuiltIn, Style::CustomResource, Style::Metrics] {
        for (selector, whole) in [("", Vec::from_iter(0..10)), (EVEN, vec![0, 2, 4, 6, 8]), ("spec.n>6", vec![7, 8, 9])]
        {
            for limit in [1, 4, 100] {
                for before in 0..=whole.len() {
                    let mut pager = open(&usual(style), selector, PageStart::default(), limit).await;
                    let read = read_with_pause(&mut pager, before, || ()).await;
                    assert_eq!(read.as_ref(), Ok(&whole), "{selector}, pages of {limit}, a pause after {before}");
                }
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_may_be_replaced_more_than_once() {
    let member = usual(Style::CustomResource);
    let mut pager = open(&member, EVEN, PageStart::default(), 100).await;
    for number in [0, 2, 4, 6, 8] {
        assert_eq!(read(&mut pager, 1).await, Ok(vec![number]));
        sleep(PAUSE).await;
    }
    assert_eq!((read(&mut pager, 1).await, member.requests().len()), (Ok(Vec::new()), 6));
}

#[tokio::test(start_paused = true)]
async fn a_page_with_a_version_is_replaced_at_that_version() {
    let member = usual(Style::BuiltIn);
    let mut pager = open(&member, EVEN, PageStart::default(), 100).await;
    let read = read_with_pause(&mut pager, 2, || member.change(Vec::clear)).await;
    assert_eq!(read, Ok(vec![0, 2, 4, 6, 8]));
    assert_eq!(member.requests(), ["Newest", r#"Version("0")"#]);
}

#[tokio::test(start_paused = true)]
async fn a_page_with_no_version_goes_on_at_the_newest_if_only_later_items_have_changed() {
    let member = usual(Style::CustomResource);
    let start = PageStart { not_older_than: Some("0".to_owned()), ..PageStart::default() };
    let mut pager = open(&member, EVEN, start, 100).await;
    let read = read_with_pause(&mut pager, 2, || member.change(|objects| objects[8] = 20)).await;
    assert_eq!((read, pager.version()), (Ok(vec![0, 2, 4, 6, 20]), "1"));
    assert_eq!(member.requests(), [r#"NotOlderThan("0")"#; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_page_with_no_version_fails_if_a_taken_or_a_rejected_item_has_changed() {
    let changes: [fn(&mut Vec<u32>); 3] = [|all| all[0] = 20, |all| all[1] = 20, |all| _ = all.remove(1)];
    for style in [Style::CustomResource, Style::Metrics] {
        for change in changes {
            let member = usual(style);
            let mut pager = open(&member, EVEN, PageStart::default(), 100).await;
            let error = read_with_pause(&mut pager, 2, || member.change(change)).await.unwrap_err();
            assert!(error.message.contains("its list has changed"), "{error}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_that_breaks_while_it_is_being_read_is_not_requested_again() {
    let member = FakeMember::with_ten_objects(Style::BuiltIn, Duration::from_secs(1));
    let mut pager = open(&member, "", PageStart::default(), 100).await;
    sleep(Duration::from_secs(2)).await;
    assert_eq!(read(&mut pager, 10).await.unwrap_err().kind, MemberErrorKind::BadResponse);
    assert_eq!(member.requests().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_list_resumes_where_it_stopped_though_both_parts_are_reset() {
    let member = usual(Style::CustomResource);
    let mut pager = open(&member, EVEN, PageStart::default(), 8).await;
    assert_eq!(read(&mut pager, 2).await, Ok(vec![0, 2]));
    sleep(PAUSE).await;
    let position = pager.stop().await.unwrap().position;
    assert_eq!(position.skip, 3);

    member.change(Vec::clear);
    let start = PageStart { version: pager.version().to_owned(), position, not_older_than: None };
    let mut pager = open(&member, EVEN, start, 4).await;
    assert_eq!(read_with_pause(&mut pager, 1, || ()).await, Ok(vec![4, 6, 8]));
}
