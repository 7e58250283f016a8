//! Which members a request is for, and which selectors each gets once kubefan's own terms are taken out.

use std::collections::HashSet;
use std::sync::Arc;

use super::error::{FleetError, UnknownCluster};
use crate::api::field_selector::{FieldSelector, FieldTerm};
use crate::api::label_selector::{LabelSelector, Operator, Requirement};
use crate::api::list_options::ListOptions;
use crate::api::names::{CLUSTER_LABEL, MEMBER_LABEL_PREFIX, is_dns_label};
use crate::api::path::{ResourcePath, check_segment};
use crate::members::Member;
use crate::members::reader::Selectors;

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

#[derive(Clone)]
pub struct Target {
    pub member: Arc<Member>,
    pub selectors: Arc<Selectors>,
}

#[derive(Default)]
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
    pub unknown_suffix: Option<String>,
}

/// A term for every member, or only for the one that `only_on` names.
struct Scoped<'a, T> {
    term: T,
    only_on: Option<&'a str>,
}

struct Router<'a> {
    /// Those that the caller may use. Any other is unknown.
    members: &'a [Arc<Member>],
    named: Vec<&'a str>,
    member_terms: Vec<&'a Requirement>,
    unknown_suffix: Option<String>,
}

impl Route {
    pub fn new(members: &[Arc<Member>], requested: &ResourcePath, options: &ListOptions) -> Result<Self, FleetError> {
        let mut router = Router { members, named: Vec::new(), member_terms: Vec::new(), unknown_suffix: None };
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
        let labels = options.labels.0.iter().filter_map(|term| router.label_term(term).transpose());
        let labels: Vec<_> = labels.collect::<Result<_, _>>()?;
        let fields = options.fields.0.iter().map(|term| router.field_term(term));
        let fields: Vec<_> = fields.collect::<Result<_, _>>()?;

        let required = |field: &str| {
            fields.iter().find(|it| it.term.equal && it.term.field == field).map(|it| it.term.value.as_str())
        };
        let name = path.name.as_deref().or(required(NAME));
        let selectors_for = |member: Option<&Member>| {
            let (labels, fields) = (terms_for(member, &labels), terms_for(member, &fields));
            Arc::new(Selectors { labels: LabelSelector(labels), fields: FieldSelector(fields) })
        };
        let common = selectors_for(None);
        let with_own_terms: HashSet<&str> =
            labels.iter().filter_map(|it| it.only_on).chain(fields.iter().filter_map(|it| it.only_on)).collect();
        let target = |member: &Arc<Member>| Target {
            member: member.clone(),
            selectors: if with_own_terms.contains(member.name()) {
                selectors_for(Some(member))
            } else {
                common.clone()
            },
        };
        Ok(Self {
            targets: members.iter().filter(|member| router.selects(member)).map(target).collect(),
            names_one_member: !router.named.is_empty(),
            name_was_qualified: name != requested.name.as_deref().or(options.fields.required(NAME)),
            namespace_was_qualified: path.namespace != requested.namespace
                || required(NAMESPACE) != options.fields.required(NAMESPACE),
            name: name.map(str::to_owned),
            unknown_suffix: router.unknown_suffix,
            path,
        })
    }

    pub fn has_plain_name(&self) -> bool {
        self.name.is_some() && !self.name_was_qualified
    }

    /// To be called when nothing matched.
    pub fn check_unknown_suffix(&self) -> Result<(), UnknownCluster> {
        self.unknown_suffix.as_deref().map_or(Ok(()), |cluster| Err(UnknownCluster(cluster.to_owned())))
    }
}

impl<'a> Router<'a> {
    fn knows(&self, cluster: &str) -> bool {
        self.members.binary_search_by(|member| member.name().cmp(cluster)).is_ok()
    }

    /// Real names may hold an `@`, so only a known member's name is a suffix.
    fn split(&mut self, value: &'a str) -> (&'a str, Option<&'a str>) {
        match value.rsplit_once('@') {
            Some((real, cluster)) if self.knows(cluster) => return (real, Some(cluster)),
            Some((_, cluster)) if is_dns_label(cluster) => self.unknown_suffix = Some(cluster.to_owned()),
            _ => {}
        }
        (value, None)
    }

    /// For namespaces and label values, which never hold an `@` of their own.
    fn split_strictly(&self, value: &'a str) -> Result<(&'a str, Option<&'a str>), UnknownCluster> {
        match value.rsplit_once('@') {
            Some((real, cluster)) if self.knows(cluster) => Ok((real, Some(cluster))),
            Some((_, cluster)) => Err(UnknownCluster(cluster.to_owned())),
            None => Ok((value, None)),
        }
    }

    /// `None` for a term that chooses members.
    fn label_term(&mut self, term: &'a Requirement) -> Result<Option<Scoped<'a, Requirement>>, UnknownCluster> {
        if term.key == CLUSTER_LABEL || term.key.starts_with(MEMBER_LABEL_PREFIX) {
            let wanted = match &term.operator {
                Operator::Equals(cluster) if term.key == CLUSTER_LABEL => std::slice::from_ref(cluster),
                Operator::In(clusters) if term.key == CLUSTER_LABEL => clusters,
                _ => &[],
            };
            if let Some(unknown) = wanted.iter().find(|cluster| !self.knows(cluster)) {
                return Err(UnknownCluster(unknown.clone()));
            }
            if let [cluster] = wanted {
                self.named.push(cluster);
            }
            self.member_terms.push(term);
            return Ok(None);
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
        Ok(Some(Scoped { term: Requirement { key: term.key.clone(), operator }, only_on }))
    }

    fn field_term(&mut self, term: &'a FieldTerm) -> Result<Scoped<'a, FieldTerm>, UnknownCluster> {
        let earlier_suffix = self.unknown_suffix.clone();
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
        Ok(Scoped { term: FieldTerm { value: real.to_owned(), ..term.clone() }, only_on })
    }

    fn selects(&self, member: &Member) -> bool {
        let value = |key: &str| match key.strip_prefix(MEMBER_LABEL_PREFIX) {
            Some(label) => member.record.labels.get(label).map(String::as_str),
            None => Some(member.name()),
        };
        self.named.iter().all(|cluster| *cluster == member.name())
            && self.member_terms.iter().all(|term| term.operator.matches(value(&term.key)))
    }
}

fn terms_for<T: Clone>(member: Option<&Member>, terms: &[Scoped<'_, T>]) -> Vec<T> {
    let applies =
        |scoped: &&Scoped<'_, T>| scoped.only_on.is_none_or(|cluster| Some(cluster) == member.map(Member::name));
    terms.iter().filter(applies).map(|scoped| scoped.term.clone()).collect()
}
