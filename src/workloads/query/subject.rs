//! The values that one item has for a key.

use jiff::Timestamp;

use super::item::Item;
use crate::api::field_query::{ColumnBinding, Key, Named, Source, Term};
use crate::api::json_path::{Step, any_selected};
use crate::workloads::group_kind::GroupKind;
use crate::workloads::health;

/// What is the same for all of one member's items.
#[derive(Clone, Copy)]
pub struct QueryContext<'a> {
    pub group_kind: GroupKind<'a>,
    pub cluster: &'a str,
    pub columns: &'a [Option<ColumnBinding>],
    pub now: Timestamp,
}

pub struct Subject<'a> {
    pub item: &'a dyn Item,
    pub context: QueryContext<'a>,
}

impl Subject<'_> {
    pub fn matches(&self, term: &Term) -> bool {
        let mut has_value = false;
        let is_met = self.any_value(&term.key, &mut |value| {
            has_value = true;
            term.accepts(value, self.context.cluster)
        });
        (is_met || !has_value && term.accepts_absence()) != term.is_negated
    }

    pub fn for_each_value(&self, key: &Key, mut visit: impl FnMut(&str)) {
        self.any_value(key, &mut |value| {
            visit(value);
            false
        });
    }

    /// Whether `visit` accepts one of the key's values.
    fn any_value(&self, key: &Key, visit: &mut dyn FnMut(&str) -> bool) -> bool {
        let QueryContext { group_kind, cluster, columns, .. } = self.context;
        match &key.source {
            Source::Path(path) => self.any_at(path, visit),
            Source::Column(index) => {
                let binding = columns.get(*index).copied().flatten();
                binding.and_then(|binding| self.item.cell(binding.cell)).is_some_and(|cell| visit(&cell))
            }
            Source::Named(named, paths) => self.any_named(*named, paths, visit),
            Source::Cluster => visit(cluster),
            Source::Kind => visit(group_kind.kind),
            Source::ApiVersion(api_version) => visit(api_version),
            Source::AnyOf(keys) => keys.iter().any(|key| self.any_value(key, visit)),
        }
    }

    fn any_at(&self, path: &[Step], visit: &mut dyn FnMut(&str) -> bool) -> bool {
        let field = match path.first() {
            Some(Step::Fields(names)) if names.len() == 1 => Some(names[0].as_str()),
            _ => None,
        };
        self.item.object_with(field).is_some_and(|object| any_selected(path, object, visit))
    }

    fn any_named(&self, named: Named, paths: &[Vec<Step>], visit: &mut dyn FnMut(&str) -> bool) -> bool {
        let any = |visit: &mut dyn FnMut(&str) -> bool| {
            self.item.any_summarized(named, visit).unwrap_or_else(|| paths.iter().any(|path| self.any_at(path, visit)))
        };
        match named {
            Named::QualifiedName => any(&mut |name| visit(&format!("{name}@{}", self.context.cluster))),
            Named::Health => self.item.any_summarized(named, visit).unwrap_or_else(|| {
                let health =
                    self.item.object_with(None).map(|object| health::assess_json(self.context.group_kind, object));
                health.is_some_and(|health| visit(health.name()))
            }),
            Named::Age => any(&mut |created| {
                let age = created.parse().map(|created| self.context.now.duration_since(created).as_secs().max(0));
                age.is_ok_and(|seconds| visit(&format!("{seconds}s")))
            }),
            Named::Restarts => {
                let mut sum = 0_u64;
                let is_odd = any(&mut |count| count.parse().map(|count| sum = sum.saturating_add(count)).is_err());
                !is_odd && visit(&sum.to_string())
            }
            Named::Name | Named::Namespace | Named::Owner | Named::Image | Named::Ip | Named::Host => any(visit),
        }
    }
}
