//! One pod, and its JSON in each form.

use std::io::Write;
use std::sync::LazyLock;

use jiff::Timestamp;

use super::random::Random;
use super::status::State;
use super::template::{Slot, Values};
use super::workload::Workload;

const REGIONS: [&str; 5] = ["eu-west-1", "eu-central-1", "us-east-2", "us-west-2", "ap-south-1"];
pub const HOUR: usize = 3600;
const DAY: usize = 24 * HOUR;

/// Pods' times count from a year before the simulator's start.
pub const START: usize = 365 * DAY;
static EPOCH: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_second() - START as i64);

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// An item of a list, which names no kind.
    Item,
    Object,
    Row(IncludeObject),
}

#[derive(Clone, Copy, PartialEq)]
pub enum IncludeObject {
    None,
    Metadata,
    Object,
}

pub struct Pod {
    pub state: State,
    pub(super) workload: &'static Workload,
    /// The member, the index, and how many pods had that index before.
    pub(super) identity: [usize; 3],
    pub(super) suffix: [u8; 5],
    pub(super) node: usize,
    pub(super) version: usize,
    pub restarts: usize,
    pub(super) created: usize,
    /// When its first container last ended, if it has restarted.
    pub(super) last_finished: usize,
}

impl Pod {
    pub fn name(&self) -> String {
        format!("{}-{}", self.workload.replica_set, String::from_utf8_lossy(&self.suffix))
    }

    pub fn namespace(&self) -> &'static str {
        &self.workload.namespace
    }

    pub fn replica_set(&self) -> &'static str {
        &self.workload.replica_set
    }

    /// Its cell in the column Status.
    pub fn status(&self) -> &'static str {
        self.state.reason(&self.workload.spec)
    }

    pub fn has_rare_image(&self) -> bool {
        self.workload.has_rare_image
    }

    /// Lists are in the byte order of this.
    pub(super) fn key(&self) -> String {
        format!("{}/{}", self.workload.namespace, self.name())
    }

    pub(super) fn write(&self, form: Form, values: &mut Values, out: &mut Vec<u8>) {
        let templates = self.workload.templates(self.state);
        let random = &mut Random::new("values", &self.identity);
        self.fill(values, random);
        if let Form::Row(_) = form {
            self.write_first_cells(out);
            templates.wide_cells.write(values, random, out);
            out.extend_from_slice(br#"],"object":"#);
        }
        out.extend_from_slice(match form {
            Form::Row(IncludeObject::None) => return out.extend_from_slice(b"null}"),
            Form::Row(IncludeObject::Metadata) => {
                br#"{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":"#
            }
            Form::Row(IncludeObject::Object) | Form::Object => br#"{"kind":"Pod","apiVersion":"v1","metadata":"#,
            Form::Item => br#"{"metadata":"#,
        });
        templates.metadata.write(values, random, out);
        if form != Form::Row(IncludeObject::Metadata) {
            templates.spec_and_status.write(values, random, out);
        }
        out.extend_from_slice(if matches!(form, Form::Row(_)) { b"}}" } else { b"}" });
    }

    fn write_first_cells(&self, out: &mut Vec<u8>) {
        let spec = &self.workload.spec;
        let now = (Timestamp::now().as_second() - *EPOCH) as usize;
        let since = |time: usize| human_duration(now.saturating_sub(time));
        let restarts = match self.state.has_restarted() {
            true => format!("{} ({} ago)", self.restarts, since(self.last_finished)),
            false => "0".to_owned(),
        };
        let name = self.name();
        let reason = self.status();
        let age = since(self.created);
        let ready = self.state.ready_containers(spec);
        let containers = spec.containers.len();
        write!(out, r#"{{"cells":["{name}","{ready}/{containers}","{reason}","{restarts}","{age}","#)
            .expect("a write into memory");
    }

    fn fill(&self, values: &mut Values, random: &mut Random) {
        let member = self.identity[0];
        values.cleared(Slot::Suffix).extend_from_slice(&self.suffix);
        random.write_uid(values.cleared(Slot::Uid));
        Random::new("owner", &[member, self.workload.number]).write_uid(values.cleared(Slot::OwnerUid));
        values.set(Slot::Version, self.version);
        values.set(Slot::Restarts, self.restarts);
        values.set(Slot::VolumeSuffix, random.letters(5));

        let region = REGIONS[member % REGIONS.len()];
        let mut node = Random::new("node", &[member, self.node]);
        let [network, subnet, host] = [member % 128, node.below(256), 2 + node.below(252)];
        values.set(Slot::Cluster, format_args!("{region}-{member}"));
        values.set(Slot::Node, format_args!("ip-10-{network}-{subnet}-{host}.{region}.compute.internal"));
        values.set(Slot::HostIp, format_args!("10.{network}.{subnet}.{host}"));
        values.set(Slot::PodIp, format_args!("10.{}.{}.{}", 128 + network, random.below(256), 2 + random.below(252)));

        let started = self.created + 1 + random.below(20);
        let delay = 1 + random.below(30);
        let run = random.below(HOUR);
        let updated = delay + if self.state.has_restarted() { self.last_finished } else { started };
        let mut set_time = |slot, time: usize| {
            values.set(slot, Timestamp::from_second(*EPOCH + time as i64).expect("a time near the present"));
        };
        set_time(Slot::Created, self.created);
        set_time(Slot::Started, started);
        set_time(Slot::Updated, updated);
        if self.state.has_restarted() {
            set_time(Slot::LastStarted, started.max(self.last_finished - run));
            set_time(Slot::LastFinished, self.last_finished);
        }
    }
}

/// As kube-apiserver prints a time of less than two years.
pub(super) fn human_duration(seconds: usize) -> String {
    let minutes = seconds / 60;
    let hours = seconds / HOUR;
    let days = seconds / DAY;
    let (large, unit, small, small_unit) = match () {
        () if seconds < 120 => (seconds, 's', 0, ' '),
        () if minutes < 10 => (minutes, 'm', seconds % 60, 's'),
        () if hours < 3 => (minutes, 'm', 0, ' '),
        () if hours < 8 => (hours, 'h', minutes % 60, 'm'),
        () if hours < 48 => (hours, 'h', 0, ' '),
        () if days < 8 => (days, 'd', hours % 24, 'h'),
        () => (days, 'd', 0, ' '),
    };
    if small == 0 { format!("{large}{unit}") } else { format!("{large}{unit}{small}{small_unit}") }
}
