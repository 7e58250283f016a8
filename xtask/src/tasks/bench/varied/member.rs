//! Which pods a member has after any number of changes.
//!
//! Each index holds one pod at a time, and the indexes are in the order of the pods' keys. Changes come in fours, which
//! replace the pod of one index: it restarts, it is deleted, a pod with a new name is added, and that one starts.
//! Replacements go through all indexes in a scattered order, and then begin again.

use super::pod::{HOUR, Pod, START};
use super::random::{NAME_LETTERS, Random};
use super::status::State;
use super::workload::{WORKLOADS, Workload};

const CHANGES_PER_REPLACEMENT: usize = 4;
const PODS_PER_NODE: usize = 25;
/// A prime, so that its multiples reach every index.
const STRIDE: usize = 1_000_003;

pub struct Member {
    number: usize,
    pub(super) size: usize,
    /// Before any change. Each change adds one.
    pub(super) first_version: usize,
    /// Each workload, and the index after its last pod.
    workloads: Vec<(&'static Workload, usize)>,
    /// Each index's place in the order of replacements.
    turns: Vec<usize>,
}

impl Member {
    pub fn new(number: usize, size: usize) -> Member {
        let random = &mut Random::new("member", &[number]);
        // Most workloads have a few replicas, and a few have many.
        let mut weight = || if random.chance(50) { random.pick(&[1, 2, 2, 3, 3, 4, 6, 10, 16, 40]) } else { 0 };
        let mut sum = 0;
        let mut sums = Vec::new();
        for _ in WORKLOADS.iter() {
            sum += weight();
            sums.push(sum);
        }
        let workloads = WORKLOADS.iter().zip(sums).map(|(workload, so_far)| (workload, size * so_far / sum)).collect();
        let mut turns = vec![0; size];
        (0..size).for_each(|turn| turns[turn * STRIDE % size] = turn);
        Member { number, size, first_version: 10_000_000 + random.below(900_000_000), workloads, turns }
    }

    /// In the order of a list.
    pub fn into_pods(self, changes: usize) -> impl Iterator<Item = Pod> {
        (0..self.size).filter_map(move |index| self.pod(index, changes))
    }

    /// `None` between a deletion and the addition that follows it.
    pub(super) fn pod(&self, index: usize, changes: usize) -> Option<Pod> {
        let (pod, exists) = self.latest_pod(index, changes);
        exists.then_some(pod)
    }

    /// The type and the object of a change's event. The first change has the number 1.
    pub(super) fn event(&self, change: usize) -> (&'static str, Pod) {
        let replacement = (change - 1) / CHANGES_PER_REPLACEMENT;
        let step = (change - 1) % CHANGES_PER_REPLACEMENT;
        let (pod, _) = self.latest_pod(replacement * STRIDE % self.size, change);
        (["MODIFIED", "DELETED", "ADDED", "MODIFIED"][step], pod)
    }

    /// The first index whose key is not before `start`.
    pub(super) fn seek(&self, start: &str, changes: usize) -> usize {
        let indexes: Vec<usize> = (0..self.size).collect();
        indexes.partition_point(|index| self.latest_pod(*index, changes).0.key().as_str() < start)
    }

    /// The index whose pod has been deleted and not yet replaced.
    pub(super) fn vacant_index(&self, changes: usize) -> Option<usize> {
        (changes % CHANGES_PER_REPLACEMENT == 2).then(|| changes / CHANGES_PER_REPLACEMENT * STRIDE % self.size)
    }

    /// Also says whether the pod still exists.
    fn latest_pod(&self, index: usize, changes: usize) -> (Pod, bool) {
        let replacements = changes / CHANGES_PER_REPLACEMENT;
        let turn = self.turns[index];
        let generation = replacements / self.size + usize::from(turn < replacements % self.size);
        let step = if turn == replacements % self.size { changes % CHANGES_PER_REPLACEMENT } else { 0 };
        let version = self.first_version + changes;
        let pod = self.settled_pod(index, generation + usize::from(step == 3));
        let pod = match step {
            0 => pod,
            1 | 2 => {
                let last_finished = time_of_change(changes - step).max(pod.created + 30);
                Pod { state: State::Restarted, restarts: pod.restarts + 1, last_finished, version, ..pod }
            }
            _ => Pod { state: State::Creating, restarts: 0, version, ..pod },
        };
        (pod, step != 2)
    }

    /// The pod as it is between two replacements.
    fn settled_pod(&self, index: usize, generation: usize) -> Pod {
        let identity = [self.number, index, generation];
        let random = &mut Random::new("pod", &identity);
        let position = self.workloads.partition_point(|(_, end)| *end <= index);
        let (workload, end) = self.workloads[position];
        let first = position.checked_sub(1).map_or(0, |before| self.workloads[before].1);
        let (state, restarts) = match random.below(1000) {
            0..12 => (State::CrashLoopBackOff, 3 + random.below(900)),
            12..18 => (State::ImagePullBackOff, 0),
            18..24 => (State::NotReady, 0),
            24..30 => (State::Creating, 0),
            30..180 => (State::Restarted, 1 + random.below(12)),
            _ => (State::Running, 0),
        };
        let (version, created, last_finished) = match generation.checked_sub(1) {
            None => {
                let age = 2 * HOUR + random.below(60 * 24 * HOUR);
                let since_end = match state {
                    State::CrashLoopBackOff => random.below(300),
                    // A pod that restarted only minutes ago would be degraded for a while.
                    _ => random.below(age - HOUR).max(HOUR),
                };
                (self.first_version - random.below(9_000_000), START - age, START - 60 - since_end)
            }
            Some(earlier) => {
                let change = (earlier * self.size + self.turns[index] + 1) * CHANGES_PER_REPLACEMENT;
                (self.first_version + change, time_of_change(change), time_of_change(change) + 30)
            }
        };
        let suffix = suffix(index - first, end - first, random);
        let node = random.below(self.size.div_ceil(PODS_PER_NODE));
        Pod { state, workload, identity, suffix, node, version, restarts, created, last_finished }
    }
}

/// It must not depend on the clock, and must be in the past.
fn time_of_change(change: usize) -> usize {
    START - HOUR + (change / 50).min(HOUR / 2)
}

/// Each replica draws from a range of its own, so that a workload's names are in order with no sorting.
fn suffix(replica: usize, replicas: usize, random: &mut Random) -> [u8; 5] {
    let base = NAME_LETTERS.len();
    let range = base.pow(5) / replicas;
    let number = replica * range + random.below(range);
    [4, 3, 2, 1, 0].map(|place| NAME_LETTERS[number / base.pow(place) % base])
}
