//! One server's cache and recorder for a fake member, on a real database.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::api::accept::Form;
use crate::cache::tests::fake::{FakeMember, Reflected, pods_request};
use crate::history::clock::{Clock, Micros, timestamp};
use crate::history::config::StoreLocation;
use crate::history::context::{Context, Pace};
use crate::history::member::MemberHistory;
use crate::history::reader::HistoryReader;
use crate::history::recorder::Recorder;
use crate::history::recording::Recording;
use crate::members::client::MemberClient;
use crate::members::reader::{Freshness, ListRequest, ListStart, MemberReader, ReadRequest, next_item};
use crate::members::{Access, Health, HealthState, MemberError};

const PACE: Pace =
    Pace { round: Duration::from_millis(5), heartbeat: Duration::from_millis(20), silence: Duration::from_millis(150) };

pub struct Replica {
    pub cache: Reflected,
    pub history: Arc<MemberHistory>,
    _recorder: AbortOnDropHandle<()>,
}

impl Replica {
    pub async fn start(member: &Arc<FakeMember>, store: &StoreLocation, clock: &Clock) -> Self {
        let cache = Reflected::in_real_time(member.clone());
        let recording = Recording::new(cache.store.clone());
        let history = open(store, clock, "west", cache.health.clone(), vec![recording.clone()]).await;
        let recorder = tokio::spawn(Recorder::new(history.clone(), recording).run());
        Self { cache, history, _recorder: AbortOnDropHandle::new(recorder) }
    }
}

async fn open(
    store: &StoreLocation,
    clock: &Clock,
    id: &str,
    health: Arc<HealthState>,
    recordings: Vec<Arc<Recording>>,
) -> Arc<MemberHistory> {
    let context = Arc::new(Context::new(store.clone(), clock.clone(), PACE));
    context.database.open().await.unwrap();
    let client = ArcSwap::from_pointee(MemberClient { transport: None, health, access: Access::Owner });
    Arc::new(MemberHistory { context, id: id.to_owned(), client, recordings })
}

/// A server that records nothing, and whose member is down.
pub async fn only_reading(store: &StoreLocation, id: &str) -> Arc<MemberHistory> {
    let health = HealthState::new("west", Health { reason: "Down", ..Health::unknown() }, Default::default());
    open(store, &Clock::default(), id, health, Vec::new()).await
}

pub async fn pods_at(history: &Arc<MemberHistory>, time: Micros) -> Result<Vec<Value>, MemberError> {
    list_at(history, ReadRequest { form: Form::Object, ..pods_request() }, time).await
}

/// In pages of three.
pub async fn list_at(history: &Arc<MemberHistory>, read: ReadRequest, time: Micros) -> Result<Vec<Value>, MemberError> {
    let live = history.client.load_full();
    let reader = HistoryReader { name: "west".into(), member: history.clone(), live: live.clone(), present: live };
    let read = ReadRequest { freshness: Freshness { at: Some(timestamp(time)), ..Freshness::default() }, ..read };

    let mut items = Vec::new();
    let mut token = String::new();
    loop {
        let start = if token.is_empty() { ListStart::Newest } else { ListStart::Continue(&token) };
        let list = ListRequest { selectors: &Arc::default(), start, limit: 3, is_under_way: false };
        let mut page = reader.list(&read, list).await?;
        let mut json = Vec::new();
        while next_item(&mut *page, &mut json).await? {
            items.push(serde_json::from_slice(&json).unwrap());
        }
        token = page.header().meta.clone().unwrap().continue_token;
        if token.is_empty() {
            return Ok(items);
        }
    }
}
