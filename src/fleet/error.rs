//! Why a request to a fleet fails as a whole.

use std::sync::Arc;

use super::cursor::MAX_MEMBERS;
use crate::api::error::{AuthorizationError, OverBudget, RequestError};
use crate::api::names::FLEETS_CONFIG_MAP;
use crate::api::outcome::ClusterOutcome;
use crate::api::path::type_name;
use crate::members::{Member, MemberError, MemberErrorKind};

const MAX_NAMES: usize = 10;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FleetError {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Authorization(#[from] AuthorizationError),
    /// The caller gets the members' own kind of error. Its message names them.
    #[error("{error}")]
    Members { error: MemberError, causes: Vec<ClusterOutcome> },
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
    /// Members are missing from an answer that must be complete.
    #[error("{message}")]
    Incomplete { message: String, causes: Vec<ClusterOutcome> },
    /// Only `strict` withholds what the other members have answered.
    #[error("a strict request needs every cluster: {message}")]
    Strict { message: String, causes: Vec<ClusterOutcome> },
    #[error("no cluster of this fleet is ready")]
    NoReadyMember,
    #[error("the fleet {name:?} in the ConfigMap {FLEETS_CONFIG_MAP} is malformed: {problem}")]
    MalformedFleet { name: String, problem: String },
    #[error(transparent)]
    NoSuchObject(#[from] NoSuchObject),
    #[error(transparent)]
    UnknownCluster(#[from] UnknownCluster),
    #[error("{0}")]
    NoSuchType(String),
    /// Several members have an object of the plain name that was asked for.
    #[error("{0}")]
    AmbiguousName(String),
    #[error("a request may span {MAX_MEMBERS} clusters, and this one spans {0}: use a named fleet or a selector")]
    TooManyMembers(usize),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{} {name:?} not found{}",
    type_name(group, resource),
    unknown_cluster.as_ref().map(|cluster| format!(", and {cluster}")).unwrap_or_default()
)]
pub struct NoSuchObject {
    pub group: String,
    pub resource: String,
    pub name: String,
    /// The name's suffix, if it looks like a cluster's name.
    pub unknown_cluster: Option<UnknownCluster>,
}

/// The same for a cluster that does not exist and for one that the caller may not use.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct UnknownCluster(Box<str>);

impl UnknownCluster {
    /// `usable` are the fleet's members that the caller may use.
    pub fn new(name: &str, usable: &[Arc<Member>]) -> Self {
        let mut names: Vec<&str> = usable.iter().take(MAX_NAMES).map(|member| member.name()).collect();
        names.extend((usable.len() > MAX_NAMES).then_some("…"));
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Self(format!("this fleet has no cluster {name:?} that you may use (it has {names})").into())
    }
}

impl NoSuchObject {
    pub fn new(group: &str, resource: &str, name: &str) -> Self {
        Self { group: group.to_owned(), resource: resource.to_owned(), name: name.to_owned(), unknown_cluster: None }
    }
}

impl FleetError {
    /// Tells the client to list again.
    pub(super) fn expired(message: impl Into<String>) -> Self {
        RequestError::expired(message).into()
    }

    pub(super) fn cannot_follow(cluster: &str, cause: &str) -> Self {
        Self::expired(format!("cluster {cluster} cannot be followed, so list again: {cause}"))
    }

    pub(super) fn of_member(cluster: &str, error: MemberError) -> Self {
        Self::unless_query_limit(error, |error| {
            let causes = vec![error.outcome_of(cluster)];
            Self::Members { error: error.context(format_args!("cluster {cluster}")), causes }
        })
    }

    /// For an error whose member is not known, or is not at fault.
    pub(super) fn of_any_member(error: MemberError) -> Self {
        Self::Members { error, causes: Vec::new() }
    }

    /// The answer cannot be completed because of this member. `message` names it.
    pub(super) fn lost_member(message: String, cluster: &str, cause: &MemberError) -> Self {
        Self::Incomplete { message, causes: vec![cause.outcome_of(cluster)] }
    }

    /// A query's limit reaches the caller as it is. `describe` gets any other error.
    pub(super) fn unless_query_limit(error: MemberError, describe: impl FnOnce(MemberError) -> Self) -> Self {
        if error.is_query_limit() { Self::of_any_member(error) } else { describe(error) }
    }

    pub fn is_expired(&self) -> bool {
        matches!(self, Self::Request(RequestError::Expired(_))) || self.member_kind() == Some(MemberErrorKind::Expired)
    }

    /// Whether the members cannot give the objects in the form that was asked for.
    pub fn is_form_unsupported(&self) -> bool {
        self.member_kind() == Some(MemberErrorKind::NotAcceptable)
    }

    /// The members that made the request fail.
    pub fn causes(&self) -> &[ClusterOutcome] {
        match self {
            Self::Members { causes, .. } | Self::Incomplete { causes, .. } | Self::Strict { causes, .. } => causes,
            _ => &[],
        }
    }

    fn member_kind(&self) -> Option<MemberErrorKind> {
        if let Self::Members { error, .. } = self { Some(error.kind) } else { None }
    }
}
