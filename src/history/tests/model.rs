//! A member changes at random while two replicas record it, and fails in every way. Afterwards the list at each moment must
//! be what the member had then, or an error.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::replica::{Replica, only_reading, pods_at};
use crate::cache::tests::fake::FakeMember;
use crate::history::clock::{Clock, Micros, micros};
use crate::history::config::StoreLocation;
use crate::history::retention::{self, MIN_RETENTION};
use crate::history::store::{ChangeFilter, KeyRange};

const NAMES: [&str; 8] = ["a", "a-1", "a.1", "b", "c", "d", "e", "f"];
const ROUNDS: usize = 3;
const CLOCK_STEP: Duration = Duration::from_millis(1100);

#[derive(Clone, Copy, Debug)]
enum Fault {
    WatchEnds,
    Outage,
    Compaction,
    Restore,
    OneReplicaDies,
    BothReplicasDie,
    ClockStepsBack,
}

struct Moment {
    time: Micros,
    objects: Vec<[Value; 3]>,
    /// A recorder has said that its span reaches it.
    is_on_record: bool,
}

struct Model {
    random: fastrand::Rng,
    member: Arc<FakeMember>,
    store: StoreLocation,
    clock: Clock,
    /// How far the clock is behind the system's.
    setback: Arc<AtomicI64>,
    replicas: Vec<Replica>,
    moments: Vec<Moment>,
    /// Retention has deleted what is before it.
    horizon: Micros,
}

fn identity(object: &Value) -> [Value; 3] {
    ["name", "uid", "resourceVersion"].map(|key| object["metadata"][key].clone())
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            sleep(Duration::from_millis(2)).await;
        }
    };
    assert!(timeout(Duration::from_secs(60), wait).await.is_ok(), "{what} never happened");
}

impl Model {
    async fn new(seed: u64, store: StoreLocation) -> Self {
        let setback = Arc::new(AtomicI64::new(0));
        let of_clock = setback.clone();
        let clock =
            Clock(Arc::new(move || Timestamp::now() - SignedDuration::from_micros(of_clock.load(Ordering::SeqCst))));
        let member = Arc::new(FakeMember::default());
        member.put("a", "first");
        let random = fastrand::Rng::with_seed(seed);
        let mut model =
            Self { random, member, store, clock, setback, replicas: Vec::new(), moments: Vec::new(), horizon: 0 };
        model.start_replicas().await;
        model
    }

    async fn start_replicas(&mut self) {
        while self.replicas.len() < 2 {
            self.replicas.push(Replica::start(&self.member, &self.store, &self.clock).await);
        }
    }

    /// A new uid is a name that is deleted and made again.
    fn change(&mut self) {
        let name = NAMES[self.random.usize(..NAMES.len())];
        let uid = self.member.state().objects().get(name).map(|object| object["metadata"]["uid"].clone());
        match (uid, self.random.usize(..4)) {
            (Some(_), 0) => self.member.delete(name),
            (Some(uid), 1 | 2) => self.member.put(name, uid.as_str().unwrap()),
            (uid, _) => {
                uid.iter().for_each(|_| self.member.delete(name));
                self.member.put(name, &self.random.u32(..).to_string());
            }
        }
    }

    /// A change counts from when kubefan receives it, so this waits for that first.
    async fn changes(&mut self, most: usize) {
        for _ in 0..self.random.usize(1..=most) {
            self.change();
            let is_settled = |replica: &Replica| !replica.cache.is_current() || replica.cache.is_equal();
            until("the event's arrival", || self.replicas.iter().all(is_settled)).await;
            self.note_moment().await;
        }
    }

    async fn note_moment(&mut self) {
        sleep(Duration::from_millis(2)).await;
        let objects = self.member.state().objects().into_values().map(identity).collect();
        self.moments.push(Moment { time: self.clock.read().wall, objects, is_on_record: false });
        sleep(Duration::from_millis(2)).await;
    }

    fn set_ready(&self, is_ready: bool) {
        self.replicas.iter().for_each(|replica| replica.cache.health.set_ready(is_ready));
    }

    /// Waits until both replicas follow the member, and notes a moment that must be on record.
    async fn settle(&mut self) {
        self.set_ready(true);
        until("a current cache", || self.replicas.iter().all(|it| it.cache.is_current() && it.cache.is_equal())).await;
        for has_begun in [false, true] {
            self.note_moment().await;
            let time = self.moments.last().unwrap().time;
            until("a span", || {
                self.set_ready(true);
                self.replicas.iter().any(|it| it.history.recordings[0].progress.borrow().until >= time)
            })
            .await;
            self.moments.last_mut().unwrap().is_on_record = has_begun;
        }
    }

    /// The member changes for a while before anything shows that it is gone.
    async fn go_down(&mut self) {
        self.member.put("silent", "first");
        self.settle().await;
        self.member.delete_silently("silent");
        self.note_moment().await;
        self.set_ready(false);
        self.member.end_watches();
        self.changes(4).await;
    }

    async fn inflict(&mut self, fault: Fault) {
        match fault {
            Fault::WatchEnds => self.member.end_watches(),
            Fault::Outage => self.go_down().await,
            Fault::Compaction => {
                self.go_down().await;
                let mut state = self.member.state();
                state.oldest = state.log.len();
            }
            Fault::Restore => {
                let snapshot = self.member.state().log.len();
                self.changes(3).await;
                self.go_down().await;
                self.member.state().log.truncate(snapshot);
                self.changes(12).await;
            }
            Fault::OneReplicaDies => drop(self.replicas.remove(self.random.usize(..2))),
            Fault::BothReplicasDie => self.replicas.clear(),
            Fault::ClockStepsBack => {
                let stepped_at = self.clock.read().wall;
                self.setback.fetch_add(micros(CLOCK_STEP), Ordering::SeqCst);
                // These times have been before, and mean the moments of then.
                let known = self.moments.len();
                while self.clock.read().wall <= stepped_at {
                    self.changes(1).await;
                    self.set_ready(true);
                    sleep(CLOCK_STEP / 10).await;
                }
                self.moments.truncate(known);
            }
        }
    }

    async fn trim(&mut self) {
        self.horizon =
            self.moments[self.random.usize(self.moments.len() / 3..self.moments.len() / 2)].time.max(self.horizon);
        let database = &self.replicas[0].history.context.database;
        // With no room at all, only the last minute is kept.
        retention::enforce(database, self.horizon + micros(MIN_RETENTION), MIN_RETENTION * 10, 0).await.unwrap();
    }

    async fn check(&self, seed: u64) {
        let reader = only_reading(&self.store, "west").await;
        let mut gaps = 0;
        for (index, moment) in self.moments.iter().enumerate() {
            match pods_at(&reader, moment.time).await {
                Ok(pods) => {
                    assert_eq!(
                        Vec::from_iter(pods.iter().map(identity)),
                        moment.objects,
                        "seed {seed}, moment {index}"
                    );
                    assert!(moment.time >= self.horizon, "seed {seed}: moment {index} is past its retention");
                }
                Err(error) if error.message.contains("its record begins at") => {
                    assert!(!moment.is_on_record || moment.time < self.horizon, "seed {seed}, moment {index}: {error}");
                }
                Err(error) => {
                    assert!(error.message.contains("has a gap from"), "seed {seed}, moment {index}: {error}");
                    assert!(!moment.is_on_record, "seed {seed}, moment {index}: {error}");
                    gaps += 1;
                }
            }
        }
        assert!(gaps > 0, "seed {seed}");
    }
}

async fn run(seed: u64, store: StoreLocation) {
    use Fault::*;
    let mut model = Model::new(seed, store).await;
    for round in 0..ROUNDS {
        let mut faults = vec![WatchEnds, Outage, Compaction, Restore, OneReplicaDies, OneReplicaDies, BothReplicasDie];
        faults.extend((round == 0).then_some(ClockStepsBack));
        model.random.shuffle(&mut faults);
        for fault in faults {
            model.settle().await;
            model.changes(6).await;
            // The fault may meet a recorder in the midst of a transaction.
            model.change();
            sleep(Duration::from_micros(model.random.u64(..8000))).await;
            model.inflict(fault).await;
            model.changes(3).await;
            model.start_replicas().await;
            model.set_ready(true);
            model.changes(3).await;
        }
        model.settle().await;
        model.check(seed).await;
        model.trim().await;
    }
    model.check(seed).await;
}

/// `KUBEFAN_TEST_SEED` tries another.
fn seed(usual: u64) -> u64 {
    std::env::var("KUBEFAN_TEST_SEED").map_or(usual, |seed| seed.parse().unwrap())
}

fn file() -> StoreLocation {
    StoreLocation::File(xtask::scratch_folder("history").join("history.db"))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_sqlite_a_list_at_any_moment_is_right_or_refused() {
    run(seed(1), file()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_postgresql_a_list_at_any_moment_is_right_or_refused() {
    let postgres = xtask::Postgres::start();
    run(seed(2), StoreLocation::Postgres(postgres.create_database())).await;
}

#[tokio::test]
async fn a_replica_goes_on_with_the_span_of_one_that_dies_and_stores_no_change_twice() {
    let mut model = Model::new(3, file()).await;
    model.settle().await;
    for _ in 0..2 {
        model.replicas.truncate(1);
        model.start_replicas().await;
        model.settle().await;
        model.settle().await;
    }
    let database = &only_reading(&model.store, "west").await.context.database;
    let stream = database.stream("west", "pods").await.unwrap().unwrap();
    let spans = database.spans_from(stream.id, 0).await.unwrap().len();
    let version = model.member.state().log.len();

    model.changes(20).await;
    model.replicas.remove(0);
    model.changes(20).await;
    model.settle().await;
    assert_eq!(database.spans_from(stream.id, 0).await.unwrap().len(), spans);
    let filter = ChangeFilter {
        after: stream.head,
        until: Micros::MAX,
        namespace: None,
        name: None,
        keys: KeyRange::all(),
        with_status: true,
        limit: 1000,
    };
    let made = model.member.state().log.len() - version;
    assert_eq!(database.changes(stream.id, &filter).await.unwrap().len(), made);
}

#[tokio::test]
async fn retention_leaves_only_the_present_objects_and_deletes_the_stream_of_a_member_that_is_long_gone() {
    let mut model = Model::new(4, file()).await;
    model.settle().await;
    let reader = only_reading(&model.store, "west").await;
    let keep_from = async |time: Micros| {
        retention::enforce(&reader.context.database, time + micros(MIN_RETENTION), MIN_RETENTION, 0).await.unwrap()
    };
    let with_one_object = keep_from(model.moments.last().unwrap().time).await;

    for _ in 0..200 {
        model.change();
    }
    NAMES.iter().for_each(|name| model.member.delete(name));
    model.member.put("a", "first");
    model.settle().await;
    assert!(keep_from(0).await > 20 * with_one_object);
    let end = model.moments.last().unwrap().time;
    let left = keep_from(end).await;
    assert!(left.abs_diff(with_one_object) < 500, "{left} {with_one_object}");
    assert_eq!(pods_at(&reader, end).await.unwrap().len(), 1);

    model.replicas.clear();
    assert_eq!(keep_from(end + micros(MIN_RETENTION)).await, 0);
}
