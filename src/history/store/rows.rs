//! Statements about many rows at once.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe};

use super::error::StoreError;

/// SQLite takes time with the square of the number of parameters.
const MAX_ROWS_PER_INSERT: usize = 16;

pub type Statement<'q> = Query<'q, Any, AnyArguments>;

/// About what a row and its index entries take besides their bytes and text.
pub const ROW_BYTES: usize = 130;

/// The text of a list, for `IN`.
pub fn number_list(numbers: impl IntoIterator<Item = i64>) -> String {
    numbers.into_iter().map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

/// `bind` binds one value for each of the `columns`, which are joined by commas.
pub async fn insert_all<T>(
    connection: &mut AnyConnection,
    table: &'static str,
    columns: &'static str,
    mut rows: Vec<T>,
    bind: impl Fn(Statement<'static>, T) -> Statement<'static>,
) -> Result<(), StoreError> {
    let width = columns.split(',').count();
    while !rows.is_empty() {
        // With powers of two, few statements have to be prepared.
        let count = 1 << rows.len().min(MAX_ROWS_PER_INSERT).ilog2();
        let row = |row: usize| Vec::from_iter((1..=width).map(|column| format!("${}", row * width + column))).join(",");
        let values = Vec::from_iter((0..count).map(row)).join("),(");
        let statement = sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} ({columns}) VALUES ({values})")));
        let statement = rows.drain(..count).fold(statement, &bind);
        statement.execute(&mut *connection).await?;
    }
    Ok(())
}
