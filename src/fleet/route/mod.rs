//! Which members a request is for, and which selectors each gets once kubefan's own terms are taken out.

mod member_selector;
mod scoped_selectors;

use std::collections::HashSet;
use std::sync::Arc;

use self::member_selector::MemberSelector;
use self::scoped_selectors::ScopedSelectors;
use super::cursor::MemberOrder;
use super::error::{FleetError, UnknownCluster};
use super::splice::merged_uid;
use crate::api::field_selector::{FieldSelector, FieldTerm};
use crate::api::label_selector::{Operator, Requirement};
use crate::api::names::{CLUSTER_LABEL, MEMBER_LABEL_PREFIX, is_dns_label};
use crate::api::path::{ResourcePath, check_segment};
use crate::members::Member;
use crate::members::reader::Selectors;
use crate::query::list_options::ListOptions;

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

#[derive(Clone)]
pub struct Target {
    pub member: Arc<Member>,
    pub selectors: Arc<Selectors>,
}

#[derive(Clone, Default)]
pub struct Route {
    /// Without `@CLUSTER` suffixes.
    pub path: ResourcePath,
    /// In order of name.
    pub targets: Vec<Target>,
    pub names_one_member: bool,
    /// The one name that was asked for, by path or by selector, without its suffix.
    pub name: Option<String>,
    pub name_was_qualified: bool,
    pub namespace_was_qualified: bool,
    /// An `@` suffix that is no member's name, and so was passed on as part of the value. If nothing matches, the
    /// caller most likely meant a cluster, and gets an error.
    pub unknown_suffix: Option<UnknownCluster>,
}

#[derive(Default)]
struct Router<'a> {
    /// Those that the caller may use. Any other is unknown.
    members: &'a [Arc<Member>],
    named: Vec<&'a str>,
    member_selector: MemberSelector<'a>,
    selectors: ScopedSelectors<'a>,
    unknown_suffix: Option<&'a str>,
}

impl Route {
    pub fn new(members: &[Arc<Member>], requested: &ResourcePath, options: &ListOptions) -> Result<Self, FleetError> {
        let mut router = Router { members, ..Router::default() };
        let mut path = requested.clone();
        if let Some(namespace) = &requested.namespace {
            let (real, cluster) = router.split_strictly(namespace)?;
            router.named.extend(cluster);
            path.namespace = Some(check_segment(real)?.to_owned());
        }

        if let Some(name) = &requested.name {
            let (real, cluster) = router.split(name);
            router.named.extend(cluster);
            path.name = Some(check_segment(real)?.to_owned());
        }
        options.labels.0.iter().try_for_each(|term| router.label_term(term))?;
        let mut for_members = options.fields.0.iter().filter(|term| !is_uid_of_merged_row(term, &options.fields));
        for_members.try_for_each(|term| router.field_term(term))?;

        let fields = &router.selectors.common.fields;
        let name = path.name.as_deref().or(fields.required(NAME)).map(str::to_owned);
        let namespace_was_qualified =
            path.namespace != requested.namespace || fields.required(NAMESPACE) != options.fields.required(NAMESPACE);
        let mut selected = router.selected();
        selected.retain(|member| {
            let labels = Some(&member.record.labels).filter(|_| !member.record.stands_for_unlisted());
            options.query.chooses_cluster(member.name(), labels)
        });
        router.selectors.common.fields.0.extend_from_slice(&options.query.member_fields);
        let targets = selected.iter().zip(router.selectors.for_each_of(&selected)?);
        Ok(Self {
            targets: targets.map(|(member, selectors)| Target { member: Arc::clone(member), selectors }).collect(),
            names_one_member: !router.named.is_empty(),
            name_was_qualified: name.as_deref() != requested.name.as_deref().or(options.fields.required(NAME)),
            namespace_was_qualified,
            name,
            unknown_suffix: router.unknown_suffix.map(|cluster| UnknownCluster::new(cluster, members)),
            path,
        })
    }

    pub fn member_order(&self) -> MemberOrder {
        let joined = |member: &Member| member.record.created.map_or(0, |time| time.as_second().unsigned_abs());
        self.targets.iter().map(|target| (target.member.id, joined(&target.member))).collect()
    }

    pub fn has_plain_name(&self) -> bool {
        self.name.is_some() && !self.name_was_qualified
    }

    /// To be called when nothing matched.
    pub fn check_unknown_suffix(&self) -> Result<(), UnknownCluster> {
        self.unknown_suffix.clone().map_or(Ok(()), Err)
    }
}

/// `kubectl describe` asks for events by the name and the uid that it was shown, and no member knows a merged row's uid.
fn is_uid_of_merged_row(term: &FieldTerm, selector: &FieldSelector) -> bool {
    let name = term.field.strip_suffix(".uid").and_then(|object| selector.required(&format!("{object}.name")));
    term.equal && name.is_some_and(|name| term.value == merged_uid(name))
}

impl<'a> Router<'a> {
    fn knows(&self, cluster: &str) -> bool {
        self.members.binary_search_by(|member| member.name().cmp(cluster)).is_ok()
    }

    /// Real names may hold an `@`, so only a known member's name is a suffix.
    fn split(&mut self, value: &'a str) -> (&'a str, Option<&'a str>) {
        match value.rsplit_once('@') {
            Some((real, cluster)) if self.knows(cluster) => return (real, Some(cluster)),
            Some((_, cluster)) if is_dns_label(cluster) => self.unknown_suffix = Some(cluster),
            _ => {}
        }
        (value, None)
    }

    /// For namespaces and label values, which never hold an `@` of their own.
    fn split_strictly(&self, value: &'a str) -> Result<(&'a str, Option<&'a str>), UnknownCluster> {
        match value.rsplit_once('@') {
            Some((real, cluster)) if self.knows(cluster) => Ok((real, Some(cluster))),
            Some((_, cluster)) => Err(UnknownCluster::new(cluster, self.members)),
            None => Ok((value, None)),
        }
    }

    fn label_term(&mut self, term: &'a Requirement) -> Result<(), UnknownCluster> {
        if term.key == CLUSTER_LABEL || term.key.starts_with(MEMBER_LABEL_PREFIX) {
            let wanted = match &term.operator {
                Operator::Equals(cluster) if term.key == CLUSTER_LABEL => std::slice::from_ref(cluster),
                Operator::In(clusters) if term.key == CLUSTER_LABEL => clusters,
                _ => &[],
            };

            if let Some(unknown) = wanted.iter().find(|cluster| !self.knows(cluster)) {
                return Err(UnknownCluster::new(unknown, self.members));
            }
            if let [cluster] = wanted {
                self.named.push(cluster);
            }
            self.member_selector.add(term);
            return Ok(());
        }

        let (operator, only_on) = match &term.operator {
            Operator::Equals(value) => {
                let (real, cluster) = self.split_strictly(value)?;
                self.named.extend(cluster);
                (Operator::Equals(real.to_owned()), None)
            }
            Operator::NotEquals(value) => {
                self.split_strictly(value).map(|(real, on)| (Operator::NotEquals(real.to_owned()), on))?
            }
            other => (other.clone(), None),
        };
        self.selectors.on(only_on).labels.0.push(Requirement { key: term.key.clone(), operator });
        Ok(())
    }

    fn field_term(&mut self, term: &'a FieldTerm) -> Result<(), UnknownCluster> {
        let earlier_suffix = self.unknown_suffix;
        let (real, cluster) = match term.field.as_str() {
            NAMESPACE | "spec.nodeName" => self.split_strictly(&term.value)?,
            _ => self.split(&term.value),
        };

        if term.equal {
            self.named.extend(cluster);
        } else {
            self.unknown_suffix = earlier_suffix;
        }
        let only_on = cluster.filter(|_| !term.equal);
        self.selectors.on(only_on).fields.0.push(FieldTerm { value: real.to_owned(), ..term.clone() });
        Ok(())
    }

    /// Each cluster once. An alias is selected only by its name, here or in the fleet's own selector, and only if its
    /// cluster is not selected otherwise.
    fn selected(&self) -> Vec<&'a Arc<Member>> {
        let matches = |member: &&Arc<Member>| {
            self.named.iter().all(|cluster| *cluster == member.name()) && self.member_selector.matches(&member.record)
        };
        let mut selected: Vec<_> = self.members.iter().filter(matches).collect();
        let is_by_name = !self.named.is_empty() || self.member_selector.lists_names();
        let mut clusters: HashSet<&str> = selected.iter().copied().map(|member| member.name()).collect();
        let mut stands_for = |primary: &'a String| (is_by_name || !self.knows(primary)) && clusters.insert(primary);
        selected.retain(|&member| member.record.alias_of.as_ref().is_none_or(&mut stands_for));
        selected
    }
}
