//! The values that one item has for a key.

use std::cell::Cell;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::health::HealthCheck;
use super::item::{Item, Summarized};
use super::json_path::{Found, Step, Visit, any_of, select};
use super::named::registry_of;
use super::resource_key::ResourceKey;
use super::tree_size::tree_bytes;
use super::uses::{ReferenceFields, Referent};
use super::{ColumnBinding, Key, Named, QueryLimit, Source, Term, Work};
use crate::api::error::OverBudget;
use crate::api::json_parts::exact_to_text;
use crate::workloads::group_kind::GroupKind;

/// Up to this size, an object's tree is too small to be worth measuring, and only one exists on each thread.
const SMALL_OBJECT_BYTES: usize = 16 << 10;
/// Parsing against scanning.
const PARSE_FACTOR: usize = 4;
/// How many bytes of a tree are built in the time that one is read.
const TREE_BYTES_PER_WORK: usize = 8;

/// Charges this many bytes in all, before they are allocated.
pub type ChargeTotal<'a> = dyn FnMut(usize) -> Result<(), OverBudget> + 'a;

/// What is the same for all of one member's items.
#[derive(Clone, Copy)]
pub struct QueryContext<'a> {
    pub group_kind: GroupKind<'a>,
    pub health: &'a HealthCheck,
    pub cluster: &'a str,
    pub cluster_labels: &'a BTreeMap<String, String>,
    pub columns: &'a [Option<ColumnBinding>],
    pub now: Timestamp,
}

pub struct Subject<'a> {
    pub item: &'a dyn Item,
    pub context: QueryContext<'a>,
    pub work: &'a Work,
    /// Charges memory that is needed for this item only.
    pub charge: &'a dyn Fn(usize) -> Result<(), OverBudget>,
    /// When time alone may change a value that has been read.
    pub valid_until: Cell<Option<Timestamp>>,
}

impl<'a> QueryContext<'a> {
    /// For keys that read neither a member's labels nor printed columns.
    pub fn new(group_kind: GroupKind<'a>, health: &'a HealthCheck, cluster: &'a str, now: Timestamp) -> Self {
        static NO_LABELS: BTreeMap<String, String> = BTreeMap::new();
        Self { group_kind, health, cluster, cluster_labels: &NO_LABELS, columns: &[], now }
    }
}

impl<'a> Subject<'a> {
    pub fn new(
        item: &'a dyn Item,
        context: QueryContext<'a>,
        work: &'a Work,
        charge: &'a dyn Fn(usize) -> Result<(), OverBudget>,
    ) -> Self {
        Self { item, context, work, charge, valid_until: Cell::new(None) }
    }

    /// The same item at another time.
    pub(super) fn at(&self, now: Timestamp) -> Self {
        Self::new(self.item, QueryContext { now, ..self.context }, self.work, self.charge)
    }

    pub fn matches(&self, term: &Term) -> Found {
        if let (Source::Uses(fields), Some(used)) = (&term.key.source, term.used_object()) {
            let namespace = exact_to_text(self.item.identity(self.work)[0]).unwrap_or_default();
            let is_used = self.any_referent(fields, &mut |it| Ok(used.is(it, &namespace, self.context.cluster)))?;
            return Ok(is_used != term.is_negated);
        }

        let mut has_value = false;
        let is_met = self.any_value(&term.key, &mut |value| {
            has_value = true;
            Ok(term.accepts(value, self.context.cluster))
        })?;
        Ok((is_met || !has_value && term.accepts_absence()) != term.is_negated)
    }

    pub fn matches_all(&self, terms: &[Term]) -> Found {
        Ok(!any_of(terms, |term| Ok(!self.matches(term)?))?)
    }

    pub fn for_each_value(
        &self,
        key: &Key,
        mut visit: impl FnMut(&str) -> Result<(), QueryLimit>,
    ) -> Result<(), QueryLimit> {
        self.any_value(key, &mut |value| visit(value).map(|()| false)).map(drop)
    }

    /// Whether `visit` accepts one of the key's values.
    fn any_value(&self, key: &Key, visit: &mut Visit<'_>) -> Found {
        self.work.spend(Work::STEP)?;

        let QueryContext { group_kind, cluster, cluster_labels, columns, .. } = self.context;
        match &key.source {
            Source::Path(path) => {
                let summarized = key.label().and_then(|label| self.any_summarized(Summarized::Label(label), visit));
                summarized.unwrap_or_else(|| self.any_at(path, visit))
            }
            Source::Column(index) => {
                let binding = columns.get(*index).copied().flatten();
                let cell = binding.and_then(|binding| self.item.cell(binding.cell, self.work));
                cell.map_or(Ok(false), |cell| self.offer(&cell, visit))
            }
            Source::Named(named, paths) => self.any_named(*named, paths, visit),
            Source::Resource(key) => self.visit_resource(key, visit),
            Source::Uses(fields) => self.any_referent(fields, &mut |referent| visit(&referent.to_string())),
            Source::Cluster => self.offer(cluster, visit),
            Source::ClusterLabel(label) => {
                cluster_labels.get(label).map_or(Ok(false), |value| self.offer(value, visit))
            }
            Source::Kind => self.offer(group_kind.kind, visit),
            Source::ApiVersion(api_version) => self.offer(api_version, visit),
            Source::AnyOf(keys) => any_of(keys, |key| self.any_value(key, visit)),
        }
    }

    fn offer(&self, value: &str, visit: &mut Visit<'_>) -> Found {
        self.work.spend(Work::VALUE + value.len())?;
        visit(value)
    }

    fn any_at(&self, path: &[Step], visit: &mut Visit<'_>) -> Found {
        let field = match path.first() {
            Some(Step::OrZero { fields, .. }) => fields.first().and_then(Step::field_name),
            first => first.and_then(Step::field_name),
        };
        self.item.object_with(field, self.work).map_or(Ok(false), |object| select(path, object, self.work, visit))
    }

    fn any_named(&self, named: Named, paths: &[Vec<Step>], visit: &mut Visit<'_>) -> Found {
        let summarized = Summarized::Named(if named == Named::Registry { Named::Image } else { named });
        let any = |visit: &mut Visit<'_>| {
            self.any_summarized(summarized, visit).unwrap_or_else(|| any_of(paths, |path| self.any_at(path, visit)))
        };
        match named {
            Named::QualifiedName => any(&mut |name| visit(&format!("{name}@{}", self.context.cluster))),
            Named::Registry => any(&mut |image| visit(registry_of(image))),
            Named::Health => self.any_summarized(summarized, visit).unwrap_or_else(|| self.visit_health(visit)),
            Named::Age => any(&mut |created| {
                let age = created.parse().map(|created| self.context.now.duration_since(created).as_secs().max(0));
                age.map_or(Ok(false), |seconds| visit(&format!("{seconds}s")))
            }),
            Named::Restarts => {
                let mut sum = 0_u64;
                let is_odd = any(&mut |count| Ok(count.parse().map(|count| sum = sum.saturating_add(count)).is_err()))?;
                Ok(!is_odd && visit(&sum.to_string())?)
            }
            Named::Name | Named::Namespace | Named::Owner | Named::Image | Named::Ip | Named::Host => any(visit),
        }
    }

    fn any_summarized(&self, key: Summarized<'_>, visit: &mut Visit<'_>) -> Option<Found> {
        let mut found = Ok(false);
        self.item.any_summarized(key, &mut |value| {
            found = self.offer(value, visit);
            found != Ok(false)
        })?;
        Some(found)
    }

    fn any_referent(&self, fields: &ReferenceFields, visit: &mut dyn FnMut(&Referent<'_>) -> Found) -> Found {
        self.item.object_with(None, self.work).map_or(Ok(false), |object| fields.any_referent(object, self.work, visit))
    }

    fn visit_resource(&self, key: &ResourceKey, visit: &mut Visit<'_>) -> Found {
        let mut has_value = false;
        let mut visit_value = |value: &str| {
            has_value = true;
            visit(value)
        };
        let is_accepted = match self.any_summarized(Summarized::Resource(key), &mut visit_value) {
            Some(found) => found?,
            None => {
                let value = self.object_to_parse()?.and_then(|object| key.value_in(self.context.group_kind, object));
                value.map_or(Ok(false), |value| self.offer(&value, &mut visit_value))?
            }
        };
        Ok(is_accepted || !has_value && key.includes_zero && visit("0")?)
    }

    fn visit_health(&self, visit: &mut Visit<'_>) -> Found {
        let Some(object) = self.object_to_parse()? else { return Ok(false) };
        let QueryContext { group_kind, health, now, .. } = self.context;
        let status = health.assess_json(group_kind, object, now, self.work)?;
        self.valid_until.set(status.valid_until);
        visit(status.health.name())
    }

    /// Counts the work and the memory that parsing its spec and status takes.
    fn object_to_parse(&self) -> Result<Option<&[u8]>, QueryLimit> {
        let Some(object) = self.item.object_with(None, self.work) else { return Ok(None) };
        if object.len() <= SMALL_OBJECT_BYTES {
            self.work.spend(object.len() * PARSE_FACTOR)?;
        } else {
            self.work.spend(2 * object.len())?;
            let tree_bytes = tree_bytes(object);
            self.work.spend(tree_bytes / TREE_BYTES_PER_WORK)?;
            (self.charge)(tree_bytes)?;
        }
        Ok(Some(object))
    }
}
