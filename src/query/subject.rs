//! The values that one item has for a key.

use jiff::Timestamp;

use super::health::HealthCheck;
use super::item::Item;
use super::json_path::{Found, Step, Visit, any_of, select};
use super::tree_size::health_tree_bytes;
use super::{ColumnBinding, Key, Named, QueryLimit, Source, Term, Work};
use crate::api::error::OverBudget;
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
    pub columns: &'a [Option<ColumnBinding>],
    pub now: Timestamp,
}

pub struct Subject<'a> {
    pub item: &'a dyn Item,
    pub context: QueryContext<'a>,
    pub work: &'a Work,
    /// Charges memory that is needed for this item only.
    pub charge: &'a dyn Fn(usize) -> Result<(), OverBudget>,
}

impl Subject<'_> {
    pub fn matches(&self, term: &Term) -> Found {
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

        let QueryContext { group_kind, cluster, columns, .. } = self.context;
        match &key.source {
            Source::Path(path) => self.any_at(path, visit),
            Source::Column(index) => {
                let binding = columns.get(*index).copied().flatten();
                let cell = binding.and_then(|binding| self.item.cell(binding.cell, self.work));
                cell.map_or(Ok(false), |cell| self.offer(&cell, visit))
            }
            Source::Named(named, paths) => self.any_named(*named, paths, visit),
            Source::Cluster => self.offer(cluster, visit),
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
        let any = |visit: &mut Visit<'_>| {
            self.any_summarized(named, visit).unwrap_or_else(|| any_of(paths, |path| self.any_at(path, visit)))
        };
        match named {
            Named::QualifiedName => any(&mut |name| visit(&format!("{name}@{}", self.context.cluster))),
            Named::Health => self.any_summarized(named, visit).unwrap_or_else(|| self.visit_health(visit)),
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

    fn any_summarized(&self, named: Named, visit: &mut Visit<'_>) -> Option<Found> {
        let mut found = Ok(false);
        self.item.any_summarized(named, &mut |value| {
            found = self.offer(value, visit);
            found != Ok(false)
        })?;
        Some(found)
    }

    fn visit_health(&self, visit: &mut Visit<'_>) -> Found {
        let Some(object) = self.item.object_with(None, self.work) else { return Ok(false) };
        if object.len() <= SMALL_OBJECT_BYTES {
            self.work.spend(object.len() * PARSE_FACTOR)?;
        } else {
            self.work.spend(2 * object.len())?;
            let tree_bytes = health_tree_bytes(object);
            self.work.spend(tree_bytes / TREE_BYTES_PER_WORK)?;
            (self.charge)(tree_bytes)?;
        }

        let QueryContext { group_kind, health, now, .. } = self.context;
        visit(health.assess_json(group_kind, object, now, self.work)?.health.name())
    }
}
