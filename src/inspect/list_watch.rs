//! A collection of the fleet, and its list page by page.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::client::Client;
use super::error::ReadError;
use super::last_known::take_last_seen;
use super::omissions::Omissions;
use super::scope::Scope;
use super::single_member;
use crate::api::accept::JSON;
use crate::api::field_selector::escape;
use crate::api::outcome::{ClusterOutcome, OUTCOME, Outcome, Reason};
use crate::api::query::Query;
use crate::api::table::Columns;
use crate::workloads::fields::{Fields, UNREADABLE};

pub(super) const PAGE_SIZE: usize = 1000;
const AS_TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

pub(super) struct ListWatch {
    path: String,
    query: Vec<(&'static str, String)>,
    fields: String,
    pub accept: &'static str,
}

pub(super) struct ListMeta {
    pub omissions: Omissions,
    pub resource_version: String,
}

pub(super) struct Page {
    /// Of a Table.
    pub columns: Columns,
    pub items: Vec<Item>,
    pub has_next: bool,
    /// How many items the later pages have, if the server says.
    pub remaining: Option<u64>,
}

#[derive(Clone)]
pub(super) struct Item {
    pub cells: Vec<Value>,
    pub object: Value,
}

#[derive(Deserialize)]
pub(super) struct RawPage {
    pub metadata: Value,
    #[serde(rename = "columnDefinitions")]
    pub columns: Option<Columns>,
    outcome: Option<Outcome>,
    items: Option<Vec<Box<RawValue>>>,
    rows: Option<Vec<RawRow>>,
}

#[derive(Deserialize)]
struct RawRow {
    cells: Option<Vec<Value>>,
    object: Option<Box<RawValue>>,
}

impl RawPage {
    pub fn take_items(&mut self, parse: impl Fn(&RawValue) -> Value) -> Vec<Item> {
        let objects = self.items.take().into_iter().flatten();
        let rows = objects.map(|object| RawRow { cells: None, object: Some(object) });
        let item = |row: RawRow| Item {
            cells: row.cells.unwrap_or_default(),
            object: row.object.as_deref().map(&parse).unwrap_or_default(),
        };
        rows.chain(self.rows.take().into_iter().flatten()).map(item).collect()
    }
}

impl ListWatch {
    pub fn new(path: String) -> Self {
        Self { path, query: vec![(OUTCOME, "true".to_owned())], fields: String::new(), accept: JSON }
    }

    pub fn with(mut self, parameter: &'static str, value: &str) -> Self {
        self.query.push((parameter, value.to_owned()));
        self
    }

    /// Adds terms to the field selector.
    pub fn with_fields(mut self, terms: &str) -> Self {
        self.fields.extend((!self.fields.is_empty() && !terms.is_empty()).then_some(','));
        self.fields += terms;
        self
    }

    /// Selects every copy of one name. It asks for a Table, the only form that kubefan serves while a member is down.
    pub fn named(self, name: &str) -> Self {
        self.with_fields(&format!("metadata.name={}", escape(name))).with("includeObject", "Object").into_table()
    }

    pub fn into_table(self) -> Self {
        Self { accept: AS_TABLE, ..self }
    }

    /// Selects the same with a query. kubefan answers that also if only a missing member might have the name.
    pub fn with_name_query(self, name: &str) -> Self {
        self.with_fields(&format!("name=={}", escape(name)))
    }

    pub async fn for_each(&self, client: &Client, mut visit: impl FnMut(Value)) -> Result<ListMeta, ReadError> {
        let visit_page = |page: Page| {
            page.items.into_iter().for_each(|item| visit(item.object));
            ControlFlow::Continue(())
        };
        self.for_each_page(client, PAGE_SIZE, visit_page).await
    }

    pub async fn for_each_page(
        &self,
        client: &Client,
        page_size: usize,
        mut visit: impl FnMut(Page) -> ControlFlow<()>,
    ) -> Result<ListMeta, ReadError> {
        let url = |next: &str| client.narrow_list(self.url(&[("limit", &page_size.to_string()), ("continue", next)]));
        let (mut page, mut headers) = client.get::<RawPage>(&url(""), self.accept).await?;
        let resource_version = page.metadata.text("/resourceVersion").to_owned();
        let mut omissions = Omissions::of(match &client.scope {
            Scope::Fleet(_) => page.outcome.take().ok_or(ReadError::NoOutcome)?,
            Scope::Member { name, .. } => outcome_of_member(client, name, &url("")).await?,
        });

        let parse = parser(client);
        loop {
            omissions.add_warnings(&headers);
            let mut items = page.take_items(&parse);
            // On a current object, the annotation is one that someone has stored.
            for item in items.iter_mut().filter(|item| omissions.last_known.contains_key(item.object.cluster())) {
                take_last_seen(&mut item.object);
            }

            let next = page.metadata.text("/continue");
            let remaining = page.metadata["remainingItemCount"].as_u64();
            let columns = page.columns.unwrap_or_default();
            if visit(Page { columns, items, has_next: !next.is_empty(), remaining }).is_break() || next.is_empty() {
                return Ok(ListMeta { omissions, resource_version });
            }
            (page, headers) = client.get(&url(next), self.accept).await?;
        }
    }

    pub async fn list(&self, client: &Client) -> Result<(Vec<Value>, ListMeta), ReadError> {
        let mut objects = Vec::new();
        let list_meta = self.for_each(client, |object| objects.push(object)).await?;
        Ok((objects, list_meta))
    }

    pub fn is_table(&self) -> bool {
        self.accept == AS_TABLE
    }

    pub fn url(&self, more: &[(&str, &str)]) -> String {
        let pairs = self.query.iter().map(|(name, value)| (*name, value.as_str())).chain(more.iter().copied());
        let pairs = pairs.chain([("fieldSelector", self.fields.as_str())]);
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("{}?{}", self.path, query.extend_pairs(pairs.filter(|(_, value)| !value.is_empty())).finish())
    }
}

/// A member's own API gives no outcome. If it has answered `url` at all, nothing is missing.
async fn outcome_of_member(client: &Client, name: &str, url: &str) -> Result<Outcome, ReadError> {
    let query = Query::parse(url.split_once('?').unwrap_or_default().1);
    let selector = query.get("labelSelector").unwrap_or_default();
    let is_selected = client.single_member(name, selector).await?.is_selected_by(selector)?;
    Ok(is_selected.then(|| ClusterOutcome::new(name, Reason::Answered, "")).into_iter().collect())
}

pub(super) fn parser(client: &Client) -> impl Fn(&RawValue) -> Value + use<> {
    let scope = client.scope.clone();
    move |raw| {
        let mut object = parse(raw);
        if let Scope::Member { name, .. } = &scope {
            single_member::mark(&mut object, name);
        }
        object
    }
}

/// An object that cannot be parsed, such as one nested too deeply, keeps its metadata and does not fail the list.
fn parse(object: &RawValue) -> Value {
    #[derive(Default, Deserialize)]
    struct PartialObject {
        metadata: Metadata,
    }

    #[derive(Default, Deserialize, serde::Serialize)]
    #[serde(default)]
    struct Metadata {
        name: Value,
        namespace: Value,
        labels: Value,
        annotations: Value,
    }

    serde_json::from_str(object.get()).unwrap_or_else(|cause| {
        let named: PartialObject = serde_json::from_str(object.get()).unwrap_or_default();
        json!({"metadata": named.metadata, UNREADABLE: cause.to_string()})
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::resource_type::ResourceType;
    use crate::workloads::health::Health;

    #[test]
    fn an_object_too_deep_to_parse_is_unknown_under_its_own_name() {
        let deep = format!(
            r#"{{"items":[{{"spec":{}{},"metadata":{{"name":"a"}}}}],"metadata":{{}}}}"#,
            "[".repeat(500),
            "]".repeat(500)
        );
        let object = parse(&serde_json::from_str::<RawPage>(&deep).unwrap().items.unwrap()[0]);
        let status = ResourceType::built_in("example.com", "widgets", "Widget").assess(&object);
        assert_eq!((object.real_name(), status.health), ("a", Health::Unknown));
    }
}
