//! `kubefan grant --list`.

use anyhow::Context;
use http::StatusCode;

use crate::admin::client::ApiClient;
use crate::admin::grants::own::OwnGrants;
use crate::admin::grants::{HeldGrant, Subject};
use crate::api::grant::Grant;
use crate::cli::output::table::{self, cell};
use crate::terminal::{note, print_document, warn};

/// What is `None` leaves out nothing.
pub struct Filter<'a> {
    pub subject: Option<&'a Subject>,
    pub fleet: Option<&'a str>,
    pub namespace: Option<&'a str>,
}

struct Row {
    /// `None` for the caller, who is not told through which of her groups she holds it.
    subject: Option<Subject>,
    grant: Grant,
    is_old: bool,
}

pub async fn run(hub: &ApiClient, filter: &Filter<'_>) -> anyhow::Result<()> {
    let mut rows: Vec<Row> = match HeldGrant::list(hub).await {
        Err(error) if error.is(StatusCode::FORBIDDEN) && filter.subject.is_none() => {
            note("These are your own grants and those of your groups, since you may not read the hub's RBAC.");
            let own = OwnGrants::read(hub).await.context("cannot read your grants")?;
            own.iter().map(|grant| Row { subject: None, grant: grant.clone(), is_old: false }).collect()
        }
        held => {
            let held = held.context("cannot read the grants")?.into_iter();
            held.map(|HeldGrant { subject, grant, is_old }| Row { subject: Some(subject), grant, is_old }).collect()
        }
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

impl Filter<'_> {
    /// A grant of all namespaces is also one of the namespace that is asked for.
    fn keeps(&self, row: &Row) -> bool {
        let has_subject = self.subject.is_none() || self.subject == row.subject.as_ref();
        let has_fleet = self.fleet.is_none_or(|fleet| fleet == row.grant.fleet);
        let has_namespace = self.namespace.zip(row.grant.namespace.as_deref()).is_none_or(|(asked, own)| asked == own);
        has_subject && has_fleet && has_namespace
    }
}
