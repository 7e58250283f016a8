//! Turns the sources' records into an immutable snapshot of members, so that requests take no lock.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwap;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::agent::{AgentHistory, AgentTunnels};
use super::cache::Cache;
use super::client::MemberClient;
use super::health::{Health, HealthState, NotReady};
use super::id::id_of;
use super::member::Member;
use super::named_fleet::NamedFleet;
use super::probe::Probe;
use super::reader::{AnyUserReader, MemberReader, OtherUsers};
use super::record::{Access, Connection, JOINED_SOURCE, Record};
use crate::api::interval::Interval;
use crate::api::names::FLEET_OF_ALL;
use crate::client::Transport;

const HUB: &str = "the hub";
const PROBE_INTERVAL: Interval = Interval::from_secs(5);
/// Above this many members, those that are ready are probed half as often.
const LARGE_FLEET: usize = 100;

#[derive(Default)]
pub struct Snapshot {
    /// In order of name.
    pub members: Vec<Arc<Member>>,
    pub fleets: BTreeMap<String, Arc<NamedFleet>>,
}

impl Snapshot {
    pub fn member(&self, name: &str) -> Option<&Arc<Member>> {
        self.members.binary_search_by(|member| member.name().cmp(name)).ok().map(|index| &self.members[index])
    }
}

pub struct Registry {
    /// `None` if no type is cached.
    pub cache: Option<Box<dyn Cache>>,
    pub agent_history: Arc<AgentHistory>,
    snapshot: ArcSwap<Snapshot>,
    /// By source. Its lock also serializes writers of the snapshot.
    records: Mutex<BTreeMap<String, Vec<Record>>>,
    size: Arc<AtomicUsize>,
    membership_change: watch::Sender<()>,
    any_change: watch::Sender<()>,
}

impl Registry {
    pub fn new(cache: Option<Box<dyn Cache>>) -> Arc<Self> {
        let registry = Arc::new(Self {
            cache,
            agent_history: Arc::default(),
            snapshot: ArcSwap::default(),
            records: Mutex::default(),
            size: Arc::default(),
            membership_change: watch::Sender::new(()),
            any_change: watch::Sender::new(()),
        });
        registry.publish_fleets(Vec::new());
        registry
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// Wakes at each new snapshot.
    pub fn membership_changes(&self) -> watch::Receiver<()> {
        self.membership_change.subscribe()
    }

    /// Wakes at each new snapshot, and when a member's health changes.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.any_change.subscribe()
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
        let by_name = all.chunk_by(|a, b| a.name == b.name).filter_map(<[&Record]>::split_first);
        let members: Vec<Arc<Member>> = by_name
            .map(|(record, ignored)| {
                let ignored = ignored.iter().map(|other| other.origin.clone()).collect();
                self.build_member(record, ignored, previous.member(&record.name))
            })
            .collect();
        self.size.store(members.len(), Ordering::Relaxed);
        link_other_users(&members);
        let snapshot = Snapshot { members, fleets: previous.fleets.clone() };

        for old in &previous.members {
            let new = snapshot.member(old.name());
            if !new.is_some_and(|new| Arc::ptr_eq(&new.health_state, &old.health_state)) {
                old.probe.iter().for_each(AbortHandle::abort);
            }

            if let Some(cache) = &old.cache
                && !new.and_then(|new| new.cache.as_ref()).is_some_and(|kept| Arc::ptr_eq(kept, cache))
            {
                cache.stop();
            }
            if new.and_then(|new| new.agent.as_ref()).map(Arc::as_ptr) != old.agent.as_ref().map(Arc::as_ptr) {
                old.agent.iter().for_each(|agent| agent.close());
            }
        }
        self.replace(snapshot);
    }

    pub fn publish_fleets(&self, named: Vec<NamedFleet>) {
        let _writing = self.records.lock().unwrap_or_else(PoisonError::into_inner);
        let mut fleets: BTreeMap<_, _> = named.into_iter().map(|fleet| (fleet.name.clone(), Arc::new(fleet))).collect();
        fleets.entry(FLEET_OF_ALL.to_owned()).or_insert_with(|| Arc::new(NamedFleet::of_all()));
        self.replace(Snapshot { members: self.snapshot().members.clone(), fleets });
    }

    /// Probes the hub, which is not a member, for as long as the process runs.
    pub fn probe_hub(transport: Transport) -> Arc<HealthState> {
        let health = HealthState::new(HUB, Health::unknown(), watch::Sender::new(()));
        let client = MemberClient { transport: Some(transport), health: health.clone(), access: Access::Owner };
        Probe::new(client).spawn(HUB, || PROBE_INTERVAL.get());
        health
    }

    fn replace(&self, snapshot: Snapshot) {
        self.snapshot.store(Arc::new(snapshot));
        self.membership_change.send_replace(());
        self.any_change.send_replace(());
    }

    /// Keeps what it can of the previous member of this name: its connections, its tunnels, its probe, its health and its cache.
    fn build_member(
        &self,
        record: &Record,
        ignored_records: Vec<String>,
        previous: Option<&Arc<Member>>,
    ) -> Arc<Member> {
        let is_unchanged =
            |member: &&Arc<Member>| member.record == *record && member.ignored_records == ignored_records;
        if let Some(unchanged) = previous.filter(is_unchanged) {
            return unchanged.clone();
        }

        if !ignored_records.is_empty() {
            tracing::warn!(cluster = record.name, used = record.origin, ignored = ?ignored_records, "records share a name");
        }
        let id = id_of(record);
        let impersonates = record.access.impersonates();
        let same_cluster =
            previous.filter(|member| member.id == id && member.record.access.impersonates() == impersonates);
        let agent = record.agent().map(|recorded| {
            let kept = previous.filter(|member| member.id == id).and_then(|member| member.agent.clone());
            let new = || AgentTunnels::new(&record.name, recorded.clone(), self.agent_history.clone());
            kept.inspect(|kept| kept.use_record(recorded.clone())).unwrap_or_else(new)
        });

        let (client, probe) = match same_cluster {
            Some(member) if member.record.connection == record.connection => {
                (MemberClient { access: record.access.clone(), ..(*member.client).clone() }, member.probe.clone())
            }
            // A new credential for the same cluster is assumed to work until it is probed, so no request fails.
            Some(member) => self.connect(record, agent.clone(), (*member.health()).clone()),
            None => self.connect(record, agent.clone(), Health::unknown()),
        };

        let health_state = client.health.clone();
        let client = Arc::new(client);
        let cache = self.cache.as_ref().filter(|_| record.alias_of.is_none()).map(|cache| {
            let kept = same_cluster.and_then(|member| member.cache.clone()).inspect(|kept| kept.use_client(&client));
            kept.unwrap_or_else(|| cache.start(&record.name, id, &client, &self.any_change))
        });

        let reader: Arc<dyn MemberReader> = match &cache {
            Some(cache) => cache.reader(&record.name, client.clone()),
            None => client.clone(),
        };

        // Open watches hold the previous member, and must learn of later users too.
        let other_users = same_cluster.map_or_else(OtherUsers::default, |member| member.other_users.clone());
        let reader: Arc<dyn MemberReader> = match record.access {
            Access::Owner => Arc::new(AnyUserReader { own: reader, others: other_users.clone() }),
            _ => reader,
        };
        let record = record.clone();
        Arc::new(Member { record, id, ignored_records, health_state, reader, other_users, client, cache, agent, probe })
    }

    /// A client for the record, and its probe unless the record is unusable.
    fn connect(
        &self,
        record: &Record,
        agent: Option<Arc<AgentTunnels>>,
        health: Health,
    ) -> (MemberClient, Option<AbortHandle>) {
        let transport = match (&record.connection, agent) {
            (_, Some(agent)) => Transport::to_agent(agent).map_err(NotReady::from),
            (Ok(Connection::Dialed(endpoint)), None) => Transport::new(endpoint).map_err(NotReady::from),
            (unusable, None) => {
                let problem = unusable.as_ref().err().map_or("", String::as_str);
                Err(NotReady::new("UnreadableRecord", format!("{} cannot be used: {problem}", record.origin)))
            }
        };

        let health = HealthState::new(&record.name, health, self.any_change.clone());
        let transport = transport.map_err(|cause| health.set_not_ready(cause)).ok();
        let client = MemberClient { transport, health, access: record.access.clone() };
        let size = self.size.clone();
        let interval = move || PROBE_INTERVAL.get() * if size.load(Ordering::Relaxed) > LARGE_FLEET { 2 } else { 1 };
        // Only a kubeconfig's contexts can be aliases of each other.
        let probe = Probe::new(client.clone()).identify_cluster(matches!(record.access, Access::Owner));
        let probe = client.transport.is_some().then(|| probe.spawn(&record.name, interval));
        (client, probe.map(|task| task.abort_handle()))
    }

    /// Makes these the members, with no probes.
    #[cfg(test)]
    pub fn publish_readers(&self, readers: Vec<(Record, Health, Arc<dyn MemberReader>)>) {
        let previous = self.snapshot();
        let members = readers.into_iter().map(|(record, health, reader)| {
            previous.member(&record.name).cloned().unwrap_or_else(|| {
                let health_state = HealthState::new(&record.name, health, self.any_change.clone());
                let client =
                    MemberClient { transport: None, health: health_state.clone(), access: record.access.clone() };
                let id = id_of(&record);
                let client = Arc::new(client);
                Arc::new(Member {
                    record,
                    id,
                    ignored_records: Vec::new(),
                    health_state,
                    reader,
                    other_users: OtherUsers::default(),
                    client,
                    cache: None,
                    agent: None,
                    probe: None,
                })
            })
        });
        self.replace(Snapshot { members: members.collect(), fleets: previous.fleets.clone() });
    }
}

/// Gives each member the clients of those of its aliases that have another user.
fn link_other_users(members: &[Arc<Member>]) {
    let mut aliases: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in members {
        if let Some(primary) = &member.record.alias_of {
            aliases.entry(primary).or_default().push(member);
        }
    }

    for member in members {
        let mut users = vec![&**member];
        for alias in aliases.remove(member.name()).unwrap_or_default() {
            if !users.iter().any(|user| have_same_user(&user.record, &alias.record)) {
                users.push(alias);
            }
        }
        member.other_users.store(Arc::new(users[1..].iter().map(|alias| alias.client.clone()).collect()));
    }
}

fn have_same_user(a: &Record, b: &Record) -> bool {
    a.endpoint().zip(b.endpoint()).is_some_and(|(a, b)| {
        a.client_certificate == b.client_certificate
            && a.credential == b.credential
            && a.impersonation == b.impersonation
    })
}
