//! Each member's last known types, without which its past could not be named while it is down.

use std::sync::Arc;

use super::compression::{compress_json, decompress_json};
use super::database::{Database, Writer};
use super::error::StoreError;
use crate::api::discovery::catalog::Catalog;
use crate::history::clock::Micros;

impl Database {
    pub async fn catalog(&self, member: &str) -> Result<Option<Arc<Catalog>>, StoreError> {
        let query = sqlx::query_scalar::<_, Vec<u8>>("SELECT groups FROM discovery WHERE member = $1").bind(member);
        let groups = self.read(async |pool| Ok(query.fetch_optional(&pool).await?)).await?;
        groups.map(|groups| Ok(Catalog::interned(decompress_json(&groups)?, Vec::new()))).transpose()
    }
}

impl Writer<'_> {
    pub async fn save_catalog(&self, member: &str, catalog: &Catalog, now: Micros) -> Result<(), StoreError> {
        let save = sqlx::query(
            "INSERT INTO discovery (member, saved, groups) VALUES ($1, $2, $3) \
             ON CONFLICT (member) DO UPDATE SET saved = excluded.saved, groups = excluded.groups",
        );
        let save = save.bind(member).bind(now).bind(compress_json(&catalog.groups)?);
        self.write(async |pool| Ok(save.execute(&pool).await.map(drop)?)).await
    }

    /// Of the members that have no stream.
    pub async fn delete_catalogs(&self, saved_before: Micros) -> Result<(), StoreError> {
        let delete =
            sqlx::query("DELETE FROM discovery WHERE saved < $1 AND member NOT IN (SELECT member FROM streams)");
        self.write(async |pool| Ok(delete.bind(saved_before).execute(&pool).await.map(drop)?)).await
    }
}
