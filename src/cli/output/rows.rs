//! The tables of several types as one: for a terminal, a spreadsheet or a script.

use indexmap::IndexSet;
use serde_json::{Map, Number, Value};

use crate::inspect::tables::{Heading, Table};
use crate::query::NO_VALUE;
use crate::terminal::escape_controls;
use crate::workloads::quantity::Quantity;

/// The column of each row's type. Several types have a column TYPE of their own.
const RESOURCE: &str = "RESOURCE";
/// A spreadsheet takes a cell that begins with one of these for a formula. Some also take the wide forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// By the keys of the headings.
pub type Record = Map<String, Value>;

/// One block of lines for each run of types that have the same columns, each with its headings first. As in kubectl, the
/// wide columns and the types that have no rows are left out.
pub fn blocks(tables: &[Table]) -> Vec<Vec<Vec<String>>> {
    let has_type = tables.len() > 1;
    let with_rows: Vec<&Table> = tables.iter().filter(|table| !table.rows.is_empty()).collect();
    let block = |alike: &[&Table]| {
        let headings = &alike[0].headings;
        let line = |type_name: &str, cells: &mut dyn Iterator<Item = String>| {
            let shown = headings.iter().zip(cells).filter(|(heading, _)| !heading.is_wide).map(|(_, cell)| cell);
            has_type.then(|| type_name.to_owned()).into_iter().chain(shown).collect::<Vec<_>>()
        };

        let mut lines = vec![line(RESOURCE, &mut headings.iter().map(|heading| heading.key.clone()))];
        for table in alike {
            let cells =
                |row| line(&table.type_name, &mut Vec::as_slice(row).iter().map(|cell| text_of(cell, NO_VALUE)));
            lines.extend(table.rows.iter().map(cells));
        }
        lines
    };
    with_rows.chunk_by(|table, next| table.headings == next.headings).map(block).collect()
}

/// Each row with its type. A quantity is a plain number, so that it can be added up.
pub fn records(tables: &[Table]) -> impl Iterator<Item = Record> {
    tables.iter().flat_map(|table| {
        let keys = distinct_keys(&table.headings);
        table.rows.iter().map(move |row| {
            let cells = table.headings.iter().zip(row).map(|(heading, cell)| as_number(heading, cell));
            keys.iter().cloned().zip([table.type_name.as_str().into()].into_iter().chain(cells)).collect()
        })
    })
}

/// With the columns of every type.
pub fn csv(tables: &[Table]) -> anyhow::Result<Vec<u8>> {
    let keys: IndexSet<String> = tables.iter().flat_map(|table| distinct_keys(&table.headings)).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(keys.iter().map(|key| as_text(key)))?;
    for record in records(tables) {
        writer.write_record(keys.iter().map(|key| match record.get(key).unwrap_or_default() {
            Value::Number(number) => number.to_string(),
            cell => as_text(&text_of(cell, "")),
        }))?;
    }
    Ok(writer.into_inner()?)
}

/// `RESOURCE`, and then each heading's key. One that is taken gets a number.
fn distinct_keys(headings: &[Heading]) -> IndexSet<String> {
    let mut keys = IndexSet::from([RESOURCE.to_owned()]);
    for Heading { key, .. } in headings {
        let numbered = (2..).map(|number| format!("{key}_{number}"));
        let free = [key.clone()].into_iter().chain(numbered).find(|key| !keys.contains(key));
        keys.extend(free);
    }
    keys
}

fn text_of(cell: &Value, no_value: &str) -> String {
    match cell {
        Value::Null => no_value.to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn as_number(heading: &Heading, cell: &Value) -> Value {
    let quantity = cell.as_str().filter(|_| heading.has_quantities).and_then(Quantity::parse);
    let number = quantity.and_then(|quantity| quantity.without_suffix().to_string().parse::<Number>().ok());
    number.map_or_else(|| cell.clone(), Value::Number)
}

/// An apostrophe makes a spreadsheet show the rest as it is.
fn as_text(cell: &str) -> String {
    let text = escape_controls(cell);
    let is_negative_number = text.starts_with('-') && text.parse::<Number>().is_ok();
    if text.trim_start().starts_with(FORMULA_STARTS) && !is_negative_number { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::inspect::tables::Rest;

    fn table(type_name: &str, keys: &[&str], rows: Value) -> Table {
        let heading = |key: &&str| Heading { key: key.to_string(), is_wide: false, has_quantities: key.contains('.') };
        let headings = keys.iter().map(heading).collect();
        Table {
            type_name: type_name.to_owned(),
            headings,
            rows: serde_json::from_value(rows).unwrap(),
            rest: Rest::Known(0),
        }
    }

    fn csv_of(tables: &[Table]) -> String {
        String::from_utf8(csv(tables).unwrap()).unwrap()
    }

    #[test]
    fn a_cell_that_a_spreadsheet_would_run_stays_text() {
        for (cell, written) in [
            ("=1+1", "'=1+1"),
            ("+1", "'+1"),
            ("-1+A1", "'-1+A1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            (" =1", "' =1"),
            ("＝1", "'＝1"),
            ("\t=1", r"\t=1"),
            ("a\r\n=1", r"a\r\n=1"),
            ("a,=\"b\"", r#""a,=""b""""#),
            ("-1.5", "-1.5"),
            ("a=b", "a=b"),
        ] {
            assert_eq!(csv_of(&[table("pods", &["=A"], json!([[cell]]))]), format!("RESOURCE,'=A\npods,{written}\n"));
        }
    }

    #[test]
    fn several_types_share_their_columns_and_quantities_are_numbers() {
        let pods =
            table("pods", &["NAME", "requests.cpu", "limits.memory"], json!([["a", "1250m", "1Ki"], ["b", null, "?"]]));
        let services = table("services", &["NAME", "RESOURCE"], json!([["c", "NodePort"]]));
        let wanted = "RESOURCE,NAME,requests.cpu,limits.memory,RESOURCE_2\npods,a,1.25,1024,\npods,b,,?,\nservices,c,,,NodePort\n";
        assert_eq!(csv_of(&[pods, services]), wanted);
    }
}
