//! Checks a query's keys against the members that answered. A key is good if any member's type can have it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use tracing::Instrument;

use super::reader::MemberQuery;
use super::schemas::SchemaCache;
use crate::api::error::RequestError;
use crate::api::table::Columns;
use crate::fleet::member_request::MemberRequest;
use crate::members::Member;
use crate::query::schema::Document;
use crate::query::{KeyUse, SchemaCheck, Term, check_columns, check_path, schema_checks};

const MEMBERS_AT_ONCE: usize = 16;

pub struct QueriedMember<'a> {
    pub member: &'a Member,
    pub query: &'a MemberQuery,
    pub columns: &'a Columns,
}

/// Returns warnings about the keys that could not be checked, or that only some members have.
pub async fn check_keys(
    read: &MemberRequest,
    schemas: &SchemaCache,
    members: Vec<QueriedMember<'_>>,
) -> Result<Vec<String>, RequestError> {
    let mut warnings = Vec::new();
    if !read.query.columns.is_empty() {
        warnings = check_columns(&read.query, members.iter().map(|it| (it.member.name(), it.columns)), &read.path)?;
    }

    let refused = refused_by_all(&members);
    let mut open = schema_checks(
        read.query.keys().chain(refused.into_iter().map(|term| (&term.key, KeyUse::Filter(term)))),
        &read.path,
    );
    if open.is_empty() || members.is_empty() {
        return Ok(warnings);
    }

    for document in schemas.known(&read.path) {
        close_checks(&mut open, &document, read).await;
    }
    let Asked { described, unknown } = ask_members(&mut open, &members, read, schemas).await;

    let schema = described.as_ref().and_then(|it| it.of_kind(&read.path.group, &read.path.version, &read.kind));
    for check in open {
        let refusal = match &schema {
            Some(schema) => read.memory.turns.thread().await.run(|| check_path(&check, schema, &read.path).err()),
            None => None,
        };
        warnings.push(match (refusal, &unknown) {
            (Some(refusal), None) => return Err(refusal),
            (Some(refusal), Some(cause)) => format!("{refusal} (not every cluster could be checked: {cause})"),
            (None, cause) => {
                format!("`{}` might be misspelt: {}", check.key.text, cause.as_deref().unwrap_or_default())
            }
        });
    }
    Ok(warnings)
}

/// What the members said of the checks that are still open.
#[derive(Default)]
struct Asked {
    /// The first document that describes the type.
    described: Option<Arc<Document>>,
    /// Why some member's schema is not known.
    unknown: Option<String>,
}

/// Mostly the first member confirms the keys. The others are asked only before a key is refused.
async fn ask_members(
    open: &mut Vec<SchemaCheck<'_>>,
    members: &[QueriedMember<'_>],
    read: &MemberRequest,
    schemas: &SchemaCache,
) -> Asked {
    let mut outcome = Asked::default();
    let mut seen = Vec::new();

    for asked in [&members[..1], &members[1..]] {
        let mut fetches = Vec::new();
        for QueriedMember { member, .. } in asked.iter().filter(|_| !open.is_empty()) {
            fetches
                .push(async move { (member.name(), schemas.of_member(member, read).instrument(member.span()).await) });
        }

        let mut documents = stream::iter(fetches).buffered(MEMBERS_AT_ONCE);
        while !open.is_empty()
            && let Some((cluster, document)) = documents.next().await
        {
            match document {
                Ok(document) if seen.iter().any(|known| Arc::ptr_eq(known, &document)) => {}
                Ok(document) => {
                    if !close_checks(open, &document, read).await {
                        outcome.unknown = Some(format!("cluster {cluster} has no schema of {}", read.kind));
                        continue;
                    }
                    outcome.described.get_or_insert_with(|| document.clone());
                    seen.truncate(MEMBERS_AT_ONCE);
                    seen.push(document);
                }
                Err(error) => outcome.unknown = Some(format!("cluster {cluster}: {error}")),
            }
        }
    }
    outcome
}

/// Removes the checks that pass. Returns whether the document describes the type.
async fn close_checks(open: &mut Vec<SchemaCheck<'_>>, document: &Document, read: &MemberRequest) -> bool {
    let Some(schema) = document.of_kind(&read.path.group, &read.path.version, &read.kind) else { return false };
    if !open.is_empty() {
        // A key with `..`, or one that is wrong, is looked for in the whole schema.
        let thread = read.memory.turns.thread().await;
        thread.run(|| open.retain(|check| check_path(check, &schema, &read.path).is_err()));
    }
    true
}

/// A field by which some member can select is good, whatever the schema says.
fn refused_by_all<'a>(members: &[QueriedMember<'a>]) -> Vec<&'a Term> {
    let mut refused: HashMap<&str, &Term> = HashMap::new();
    for term in members.iter().flat_map(|it| &it.query.refused_terms) {
        refused.entry(&term.text).or_insert(term);
    }

    if !refused.is_empty() {
        let accepted = members.iter().flat_map(|it| &it.query.selectors.fields.0);
        let accepted: HashSet<&str> = accepted.map(|term| term.field.as_str()).collect();
        refused.retain(|_, term| !accepted.contains(term.key.text.as_str()));
    }
    let mut terms: Vec<&Term> = refused.into_values().collect();
    terms.sort_by_key(|term| &term.text);
    terms
}
