//! Turns the sources' records into an immutable snapshot of members, so that requests take no lock.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::fleets::Fleet;
use super::link::Fault;
use super::probe::Probe;
use super::record::JOINED_SOURCE;
use super::{Health, Link, Member, Record};
use crate::api::names::FLEET_OF_ALL;
use crate::client::Transport;

const PROBE_INTERVAL: Duration = Duration::from_secs(5);
/// Above this many members, those that are well are probed half as often.
const LARGE_FLEET: usize = 100;

#[derive(Default)]
pub struct Snapshot {
    /// In order of name.
    pub members: Vec<Arc<Member>>,
    pub fleets: BTreeMap<String, Arc<Fleet>>,
}

impl Snapshot {
    pub fn member(&self, name: &str) -> Option<&Arc<Member>> {
        self.members.binary_search_by(|member| member.name().cmp(name)).ok().map(|index| &self.members[index])
    }
}

pub struct Registry {
    snapshot: ArcSwap<Snapshot>,
    /// By source. Its lock also keeps writers of the snapshot apart.
    records: Mutex<BTreeMap<String, Vec<Record>>>,
    size: Arc<AtomicUsize>,
    membership: watch::Sender<()>,
    anything: watch::Sender<()>,
}

impl Registry {
    pub fn new() -> Arc<Self> {
        let registry = Arc::new(Self {
            snapshot: ArcSwap::default(),
            records: Mutex::default(),
            size: Arc::default(),
            membership: watch::Sender::new(()),
            anything: watch::Sender::new(()),
        });
        registry.publish_fleets(Vec::new());
        registry
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// Wakes at each new snapshot.
    pub fn membership_changes(&self) -> watch::Receiver<()> {
        self.membership.subscribe()
    }

    /// Wakes at each new snapshot, and when a member's health changes.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.anything.subscribe()
    }

    /// Completes once each member has been probed.
    pub async fn settled(&self) {
        let mut changes = self.changes();
        while !self.snapshot().members.iter().all(|member| member.health().is_probed()) {
            let _ = changes.changed().await;
        }
    }

    /// Replaces all the records of one source. Must be called within the runtime.
    pub fn publish(&self, source: &str, records: Vec<Record>) {
        let mut sources = self.records.lock().unwrap_or_else(PoisonError::into_inner);
        if sources.get(source) == Some(&records) {
            return;
        }
        sources.insert(source.to_owned(), records);
        let mut all: Vec<&Record> = sources.values().flatten().collect();
        // A joined member wins a clash of names; otherwise the older record does, so that none can take over a name.
        all.sort_by_key(|record| (&record.name, record.source != JOINED_SOURCE, record.created, &record.origin));
        let previous = self.snapshot();
        let namesakes = all.chunk_by(|a, b| a.name == b.name).filter_map(<[&Record]>::split_first);
        let members: Vec<Arc<Member>> = namesakes
            .map(|(record, rivals)| {
                let rivals = rivals.iter().map(|rival| rival.origin.clone()).collect();
                self.admit(record, rivals, previous.member(&record.name))
            })
            .collect();
        self.size.store(members.len(), Ordering::Relaxed);
        self.replace(Snapshot { members, fleets: previous.fleets.clone() });
    }

    pub fn publish_fleets(&self, named: Vec<Fleet>) {
        let _writing = self.records.lock().unwrap_or_else(PoisonError::into_inner);
        let mut fleets: BTreeMap<_, _> = named.into_iter().map(|fleet| (fleet.name.clone(), Arc::new(fleet))).collect();
        fleets.entry(FLEET_OF_ALL.to_owned()).or_insert_with(|| Arc::new(Fleet::of_all()));
        self.replace(Snapshot { members: self.snapshot().members.clone(), fleets });
    }

    /// Probes a server that is not a member, for as long as the process runs.
    pub fn observe(name: &str, transport: Transport) -> Arc<Link> {
        let link = Link::new(name, Some(transport), Health::unknown(), watch::Sender::new(()));
        tokio::spawn(Probe::new(link.clone(), false).run(|| PROBE_INTERVAL));
        link
    }

    fn replace(&self, snapshot: Snapshot) {
        self.snapshot.store(Arc::new(snapshot));
        self.membership.send_replace(());
        self.anything.send_replace(());
    }

    fn admit(&self, record: &Record, rivals: Vec<String>, previous: Option<&Arc<Member>>) -> Arc<Member> {
        if let Some(unchanged) = previous.filter(|member| member.record == *record && member.rivals == rivals) {
            return unchanged.clone();
        }
        if !rivals.is_empty() {
            tracing::warn!(cluster = record.name, used = record.origin, ignored = ?rivals, "records share a name");
        }
        let id = Member::identify(record);
        let impersonates = record.access.impersonates();
        let same = previous.filter(|member| member.id == id && member.record.access.impersonates() == impersonates);
        if let Some(member) = same.filter(|member| member.record.endpoint == record.endpoint) {
            let (link, probe) = (member.link.clone(), member.probe.clone());
            return Arc::new(Member { record: record.clone(), id, rivals, link, probe });
        }
        // A new credential for the same cluster is trusted until a probe says otherwise, so no request fails.
        let health = same.map_or_else(Health::unknown, |member| (*member.health()).clone());
        let transport = match &record.endpoint {
            Ok(endpoint) => Transport::new(endpoint).map_err(Fault::from),
            Err(problem) => Err(Fault::new("UnreadableRecord", format!("{} cannot be used: {problem}", record.origin))),
        };
        let link = Link::new(&record.name, transport.as_ref().ok().cloned(), health, self.anything.clone());
        let size = self.size.clone();
        let interval = move || PROBE_INTERVAL * if size.load(Ordering::Relaxed) > LARGE_FLEET { 2 } else { 1 };
        let probe = transport.map_err(|fault| link.fail(fault)).ok().map(|_| {
            Arc::new(AbortOnDropHandle::new(tokio::spawn(Probe::new(link.clone(), impersonates).run(interval))))
        });
        Arc::new(Member { record: record.clone(), id, rivals, link, probe })
    }
}
