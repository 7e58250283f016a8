//! `kubefan grant --list`.

use std::collections::BTreeSet;

use anyhow::Context;
use http::StatusCode;

use crate::api::grant::Grant;
use crate::cli::api::{ApiClient, ApiError, text};
use crate::cli::installation::grants::{HubRbac, SELECTOR, Subject, migration, rules_of, subjects_of};
use crate::cli::output::table::{self, cell};
use crate::cli::output::terminal::{note, print_document, warn};
use crate::cli::own_grants::OwnGrants;

/// What is `None` leaves out nothing.
pub struct Filter<'a> {
    pub subject: Option<&'a Subject>,
    pub fleet: Option<&'a str>,
    pub namespace: Option<&'a str>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    /// `None` for the caller, who is not told through which of her groups she holds it.
    subject: Option<Subject>,
    grant: Grant,
    is_old: bool,
}

pub async fn run(hub: &ApiClient, filter: &Filter<'_>) -> anyhow::Result<()> {
    let mut rows = match everyones(hub).await {
        Err(error) if error.is(StatusCode::FORBIDDEN) && filter.subject.is_none() => {
            note("These are your own grants and those of your groups, since you may not read the hub's RBAC.");
            let own = OwnGrants::read(hub).await.context("cannot read your grants")?;
            own.iter().map(|grant| Row { subject: None, grant: grant.clone(), is_old: false }).collect()
        }
        rows => rows.context("cannot read the grants")?,
    };
    rows.retain(|row| filter.keeps(row));
    if rows.is_empty() {
        note("No grants found.");
        return Ok(());
    }

    let mut lines = vec![["KIND", "NAME", "FLEET", "NAMESPACE", "ROLE"].map(cell).to_vec()];
    for Row { subject, grant, is_old } in &rows {
        let kind = subject.as_ref().map_or("-", |subject| &subject.kind);
        let name = subject.as_ref().map_or("(you)", |subject| &subject.name);
        let role = if *is_old { format!("{} (also on the hub)", grant.role) } else { grant.role.clone() };
        lines.push([kind, name, &grant.fleet, grant.namespace.as_deref().unwrap_or("(all)"), &role].map(cell).to_vec());
    }
    print_document(table::render(&lines, false).as_bytes())?;
    if rows.iter().any(|row| row.is_old) {
        warn("some grants are in the old format, which opens the hub's own objects: run `kubefan grant --migrate`");
    }
    Ok(())
}

/// By their rules and not by their labels, as the server finds them.
async fn everyones(hub: &ApiClient) -> Result<BTreeSet<Row>, ApiError> {
    let rbac = HubRbac(hub);
    let bindings = rbac.list("ClusterRoleBinding", "").await?;
    let mut rows = BTreeSet::new();
    for role in rbac.list("ClusterRole", "").await? {
        for grant in Grant::in_rules(&rules_of(&role["rules"])) {
            let subjects = subjects_of(text(&role, "/metadata/name"), &bindings).into_iter();
            rows.extend(subjects.map(|subject| Row { subject: Some(subject), grant: grant.clone(), is_old: false }));
        }
    }
    for old in migration::find(hub, SELECTOR).await? {
        let roles = Some(old.bound_roles()).filter(|roles| !roles.is_empty()).unwrap_or(vec!["unknown"]);
        for grant in roles.into_iter().map(|role| old.target.with_role(role)) {
            let subjects = old.subjects.iter().cloned();
            rows.extend(subjects.map(|subject| Row { subject: Some(subject), grant: grant.clone(), is_old: true }));
        }
    }
    Ok(rows)
}

impl Filter<'_> {
    /// A grant of all namespaces is also one of the namespace that is asked for.
    fn keeps(&self, row: &Row) -> bool {
        let has_subject = self.subject.is_none() || self.subject == row.subject.as_ref();
        let has_fleet = self.fleet.is_none_or(|fleet| fleet == row.grant.fleet);
        let has_namespace = self.namespace.zip(row.grant.namespace.as_deref()).is_none_or(|(asked, own)| asked == own);
        has_subject && has_fleet && has_namespace
    }
}
