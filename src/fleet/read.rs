//! One request as it is put to members, and how their failures are told apart.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use http::StatusCode;

use super::gaps::Gaps;
use super::page::Page;
use super::pager::Start;
use super::route::{Route, Target};
use super::splice::Look;
use crate::api::accept::Form;
use crate::api::names::MIRROR_API_VERSION;
use crate::api::path::{ResourcePath, api_version};
use crate::api::query::Query;
use crate::api::status::Status;
use crate::client::RequestClass;
use crate::members::{Access, Caller, JOINED_SOURCE, Member, Reader};

/// How old a member's discovery may be when it decides what a refusal means.
pub const FRESH_DISCOVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Read {
    pub caller: Arc<Caller>,
    pub patience: Duration,
    /// As the members know it.
    pub path: ResourcePath,
    pub api_version: String,
    pub kind: String,
    pub form: Form,
    /// What a Table's rows carry.
    pub include_object: String,
    pub is_mirror: bool,
}

impl Read {
    /// Namespaces and CRDs are shown once, under their plain names.
    pub fn is_shared(&self) -> bool {
        self.path.is("", "namespaces") || self.path.is("apiextensions.k8s.io", "customresourcedefinitions")
    }

    /// The kind and apiVersion of one object, or of a Table, in the answer.
    pub fn type_meta(&self) -> (&str, &str) {
        match self.form {
            Form::Object => (&self.kind, if self.is_mirror { MIRROR_API_VERSION } else { &self.api_version }),
            Form::Table(version) => ("Table", meta_api_version(version)),
            Form::Metadata(version) => ("PartialObjectMetadata", meta_api_version(version)),
        }
    }

    pub fn look(&self, route: &Route, is_plain: bool) -> Look<'_> {
        let is_scale = self.path.subresource.as_deref() == Some("scale");
        let is_table = self.form.is_table();
        Look {
            group: &self.path.group,
            resource: if is_scale { "" } else { &self.path.resource },
            is_shared: self.is_shared(),
            qualify_name: if self.is_shared() { route.name_was_qualified } else { !is_plain },
            qualify_namespace: route.namespace_was_qualified,
            type_meta: (self.is_mirror && self.form == Form::Object).then(|| self.type_meta()),
            mirrored_from: self.is_mirror.then_some(&self.api_version),
            restamp: false,
            is_partial: self.form != Form::Object && !(is_table && self.include_object == "Object"),
            is_table,
        }
    }

    pub async fn fetch(
        &self,
        member: &Member,
        query: Query,
        accept: &str,
        lane: RequestClass,
        patience: Duration,
    ) -> Result<Reader, Status> {
        let query = query.with("includeObject", if self.form.is_table() { &self.include_object } else { "" });
        member.read(&self.caller, &format!("{}{query}", self.path), accept, lane, patience).await
    }

    /// A Table of one named object is a page too.
    pub async fn page(&self, target: &Target, start: &Start, limit: usize, patience: Duration) -> Result<Page, Status> {
        let query = target.selectors.clone().with("limit", limit);
        let query = match (start.position.token.as_str(), start.version.as_str()) {
            _ if self.path.name.is_some() => Query::default(),
            ("", "") => query,
            ("", version) => query.with("resourceVersion", version).with("resourceVersionMatch", "Exact"),
            (token, _) => query.with("continue", token),
        };
        let reader =
            self.fetch(&target.member, query, &self.form.media_type(true), RequestClass::Regular, patience).await?;
        Ok(Page::new(reader, self.form.is_table(), self.patience))
    }

    /// Asks all members at once, and returns the answers in their order. The others are noted in `gaps`.
    pub async fn ask_all<T, F>(&self, targets: &[Target], gaps: &mut Gaps, ask: impl Fn(usize, Target) -> F) -> Vec<T>
    where
        F: Future<Output = Result<T, Status>>,
    {
        let mut attempts = Vec::with_capacity(targets.len());
        for (index, target) in targets.iter().enumerate() {
            let answer = Box::pin(ask(index, target.clone()));
            attempts.push(async move {
                match answer.await {
                    Ok(answer) => Ok(answer),
                    Err(status) => Err(self.explain(&target.member, status).await),
                }
            });
        }
        let mut answers = Vec::new();
        for (target, outcome) in targets.iter().zip(join_all(attempts).await) {
            match outcome {
                Ok(answer) => {
                    gaps.note_answer(target.member.name());
                    answers.push(answer);
                }
                Err(Failure::NoSuchObject) => gaps.note_answer(target.member.name()),
                Err(Failure::NotServed) => {}
                Err(Failure::Missing(cause)) => gaps.note_missing(target.member.name(), cause),
            }
        }
        answers
    }

    /// RBAC runs before routing, so a member that lacks a type may well answer 403. Its discovery decides.
    pub async fn explain(&self, member: &Member, status: Status) -> Failure {
        let is_not_found = status.code == StatusCode::NOT_FOUND;
        if is_not_found && self.path.name.is_some() && self.is_served_by(member) {
            return Failure::NoSuchObject;
        }
        if status.code == StatusCode::FORBIDDEN || (is_not_found && self.is_served_by(member)) {
            member.link.refresh(FRESH_DISCOVERY).await;
        } else if !is_not_found {
            return Failure::Missing(status);
        }
        let Some(catalog) = member.health().catalog.clone() else { return Failure::Missing(status) };
        if self.is_served_by(member) {
            let by_join =
                member.record.source == JOINED_SOURCE && matches!(member.record.access, Access::Viewer { .. });
            return Failure::Missing(match by_join && !is_not_found {
                true => status
                    .within(format!("if the type is newer than the join, repeat `kubefan join {}`", member.name())),
                false => status,
            });
        }
        if catalog.orphans.contains(&self.api_version) {
            return Failure::Missing(Status::unavailable(format!(
                "it lists {} but does not serve it",
                self.api_version
            )));
        }
        match catalog.preferred(&self.path.group, &self.path.resource) {
            None => Failure::NotServed,
            Some((version, _)) => Failure::Missing(Status::not_found(format!(
                "it serves {} as {}, not as {}",
                self.path.type_name(),
                api_version(&self.path.group, version),
                self.api_version
            ))),
        }
    }

    pub fn is_served_by(&self, member: &Member) -> bool {
        let ResourcePath { group, version, resource, .. } = &self.path;
        member.health().catalog.as_ref().is_some_and(|catalog| catalog.resource(group, version, resource).is_some())
    }
}

pub enum Failure {
    NoSuchObject,
    /// The member has none of the type, which is no fault.
    NotServed,
    Missing(Status),
}

fn meta_api_version(version: &str) -> &'static str {
    if version == "v1" { "meta.k8s.io/v1" } else { "meta.k8s.io/v1beta1" }
}
