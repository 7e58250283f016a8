//! The answer to any query as rows, with one table for each type.

use std::ops::ControlFlow;

use serde_json::Value;

use super::client::{Client, FLEET};
use super::copies::{Selection, read_per_cluster};
use super::error::ReadError;
use super::list_watch::{ListWatch, PAGE_SIZE, Page};
use super::omissions::Omissions;
use super::per_type::{self, Answers, FailedTypes, Progress};
use super::resource_type::ResourceType;
use super::secret_values;
use crate::api::table::Columns;
use crate::query::{self, FieldQuery, NO_VALUE};
use crate::workloads::fields::Fields;

/// Each page of a sorted list costs a whole list, so the server may fill them as far as it will.
const SORTED_PAGE_SIZE: usize = 1_000_000;

pub struct TableRequest<'a> {
    pub types: &'a [String],
    pub selection: Selection<'a>,
    pub fields: &'a str,
    /// Of each type. A count has all its rows.
    pub max_rows: Option<usize>,
}

pub struct Tables {
    pub tables: Vec<Table>,
    pub failed: FailedTypes,
    pub omissions: Omissions,
}

pub struct Table {
    /// As in `deployments.apps`.
    pub type_name: String,
    pub headings: Vec<Heading>,
    /// A cell with no value is null.
    pub rows: Vec<Vec<Value>>,
    pub rest: Rest,
}

#[derive(Clone, Default, PartialEq)]
pub struct Heading {
    /// As a query names it.
    pub key: String,
    pub is_wide: bool,
    pub has_quantities: bool,
}

/// The rows beyond `max_rows`.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    Known(u64),
    Unknown,
}

impl Table {
    fn new(resource: &ResourceType) -> Self {
        Self { type_name: resource.name(), headings: Vec::new(), rows: Vec::new(), rest: Rest::Known(0) }
    }

    /// Clusters of different versions may print different columns.
    fn append(&mut self, other: Self) {
        let new_headings: Vec<_> = other.headings.iter().filter(|it| !self.headings.contains(it)).cloned().collect();
        if !new_headings.is_empty() {
            self.headings.extend(new_headings);
            self.rows.iter_mut().for_each(|row| row.resize(self.headings.len(), Value::Null));
        }

        let position = |heading: &Heading| other.headings.iter().position(|it| it == heading);
        let positions: Vec<_> = self.headings.iter().map(position).collect();
        for row in &other.rows {
            self.rows.push(positions.iter().map(|index| index.map_or(Value::Null, |it| row[it].clone())).collect());
        }
    }
}

impl Tables {
    pub fn is_incomplete(&self) -> bool {
        self.omissions.is_incomplete || !self.failed.is_empty()
    }
}

/// A type that cannot be listed fails no other.
pub async fn read(
    client: &Client,
    request: &TableRequest<'_>,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Tables, ReadError> {
    let discovery = per_type::discover(client).await?;
    let mut requests = Vec::new();
    for resource in per_type::expand(&discovery, request.types.iter().map(String::as_str), request.selection.namespace)?
    {
        requests.push((resource, read_type(client, resource, request)));
    }

    let Answers { answers, failed, without_key } = per_type::read(requests, on_progress).await?;
    let mut omissions =
        Omissions::of_types(answers.iter().map(|(table, omissions)| (table.type_name.clone(), omissions)));
    omissions.add_types_without_key(without_key);
    Ok(Tables { tables: answers.into_iter().map(|(table, _)| table).collect(), failed, omissions })
}

async fn read_type(
    client: &Client,
    resource: &ResourceType,
    request: &TableRequest<'_>,
) -> Result<(Table, Omissions), ReadError> {
    secret_values::check_selector(client, resource, request.fields)?;
    // A selector that cannot be parsed is left for the server to refuse.
    let query = query::parse(request.fields, &resource.resource_path(), false).unwrap_or_default().query;
    let (table, omissions) = list(client, resource, request, &query).await?;
    if !resource.is_merged_by_name() || query.is_aggregate() || omissions.selected.len() < 2 {
        return Ok((table, omissions));
    }

    // That list has one copy of each name, so it only tells which clusters to ask.
    let query = &query;
    let list_cluster = |labels: String| async move {
        let selection = Selection { labels: &labels, ..request.selection };
        list(client, resource, &TableRequest { selection, max_rows: None, ..*request }, query).await
    };
    let (of_clusters, omissions) = read_per_cluster(omissions.selected, request.selection.labels, list_cluster).await;
    let mut table = Table::new(resource);
    of_clusters.into_iter().for_each(|(_, of_cluster)| table.append(of_cluster));
    Ok((table, omissions))
}

async fn list(
    client: &Client,
    resource: &ResourceType,
    request: &TableRequest<'_>,
    query: &FieldQuery,
) -> Result<(Table, Omissions), ReadError> {
    let TableRequest { selection, fields, max_rows, .. } = request;
    let page_size = max_rows.unwrap_or(if query.is_sorted_list() { SORTED_PAGE_SIZE } else { PAGE_SIZE });
    let list = ListWatch::new(resource.path(FLEET, selection.namespace, "")?).into_table();
    let list = list.with("labelSelector", selection.labels).with_fields(fields);

    let mut table = Table::new(resource);
    let add_page = |page: Page| {
        let layout = Layout::new(client, resource, query, &page.columns);
        table.headings = layout.headings(&page.columns, query);
        table.rows.extend(page.items.into_iter().map(|item| layout.row(item.cells, &item.object)));
        if !page.has_next || max_rows.is_none_or(|max_rows| table.rows.len() < max_rows) {
            return ControlFlow::Continue(());
        }
        table.rest = page.remaining.map_or(Rest::Unknown, Rest::Known);
        ControlFlow::Break(())
    };
    let listed = list
        .for_each_page(client, page_size, add_page)
        .await
        .map_err(|error| client.explain_selector(error, fields))?;
    Ok((table, listed.omissions))
}

/// How the server's cells become a row. An object's row begins with its cluster, its namespace and its real name.
struct Layout {
    is_count: bool,
    has_namespace: bool,
    /// It also says how old a last known object is. A member's own API has none.
    cluster_cell: Option<usize>,
    other_cells: Vec<usize>,
}

impl Layout {
    fn new(client: &Client, resource: &ResourceType, query: &FieldQuery, columns: &Columns) -> Self {
        let is_count = query.is_count();
        let cluster_cell = columns.0.len().checked_sub(1).filter(|_| client.scope.has_queries());
        let name_cell = columns.mapping_from(columns).name_cell;
        let is_other = |&(index, name): &(usize, &str)| {
            is_count || ![cluster_cell, name_cell].contains(&Some(index)) && name != "NAMESPACE"
        };
        let other_cells = columns.names().enumerate().filter(is_other).map(|(index, _)| index).collect();
        Self { is_count, has_namespace: resource.namespaced, cluster_cell, other_cells }
    }

    fn headings(&self, columns: &Columns, query: &FieldQuery) -> Vec<Heading> {
        let identity = ["CLUSTER", "NAMESPACE", "NAME"].into_iter();
        let identity = identity.filter(|key| !self.is_count && (self.has_namespace || *key != "NAMESPACE"));
        let names: Vec<&str> = columns.names().collect();
        let heading = |&index: &usize| {
            let is_key = query.keys().any(|(key, _)| key.text == names[index]);
            Heading {
                key: if is_key { names[index].to_owned() } else { names[index].to_uppercase().replace(' ', "_") },
                is_wide: columns.0[index].is_wide(),
                has_quantities: columns.0[index].has_quantities(),
            }
        };
        let identity = identity.map(|key| Heading { key: key.to_owned(), ..Heading::default() });
        identity.chain(self.other_cells.iter().map(heading)).collect()
    }

    fn row(&self, mut cells: Vec<Value>, object: &Value) -> Vec<Value> {
        let mut take =
            |index: usize| cells.get_mut(index).map(Value::take).filter(|cell| cell != NO_VALUE).unwrap_or_default();
        let mut row = Vec::new();
        if !self.is_count {
            row.push(self.cluster_cell.map_or_else(|| object.cluster().into(), &mut take));
            row.extend(self.has_namespace.then(|| object.text("/metadata/namespace").into()));
            row.push(object.real_name().into());
        }
        row.extend(self.other_cells.iter().copied().map(take));
        row
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn table(keys: &[&str], rows: Value) -> Table {
        let headings = keys.iter().map(|key| Heading { key: key.to_string(), ..Heading::default() }).collect();
        let rows = serde_json::from_value(rows).unwrap();
        Table { type_name: String::new(), headings, rows, rest: Rest::Known(0) }
    }

    #[test]
    fn the_cells_of_clusters_with_different_columns_stay_under_their_headings() {
        let mut all = table(&["NAME", "CREATED_AT"], json!([["a", 1]]));
        all.append(table(&["NAME", "SCOPE", "CREATED_AT"], json!([["b", "Cluster", 2]])));
        all.append(table(&["NAME"], json!([["c"]])));

        assert_eq!(Vec::from_iter(all.headings.iter().map(|it| &it.key)), ["NAME", "CREATED_AT", "SCOPE"]);
        assert_eq!(json!(all.rows), json!([["a", 1, null], ["b", 2, "Cluster"], ["c", null, null]]));
    }
}
