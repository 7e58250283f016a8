//! The rows of one consistent list of a type, however many pages they take.

use std::sync::Arc;

use tokio::task::yield_now;

use super::describe::own_request;
use super::error::{CacheError, parse_version};
use super::object::Row;
use super::type_info::TypeInfo;
use crate::members::reader::{ListPage, ListRequest, ListStart, MemberReader, ReadRequest, next_item};

const PAGE: usize = 1000;
/// About a millisecond of work, after which requests get their turn.
const BYTES_PER_TURN: usize = 64 << 10;

pub struct Rows<'a> {
    reader: &'a dyn MemberReader,
    info: &'a TypeInfo,
    read: ReadRequest,
    page: Box<dyn ListPage>,
    is_page_empty: bool,
    json: Vec<u8>,
    last_key: String,
    bytes_in_turn: usize,
    /// The list's version, which is known once `next` has returned `None`.
    pub version: u64,
}

impl<'a> Rows<'a> {
    pub async fn list(reader: &'a dyn MemberReader, info: &'a TypeInfo) -> Result<Self, CacheError> {
        let read = own_request(&info.served.path);
        let page = request_page(reader, &read, ListStart::Newest).await?;
        Ok(Self {
            reader,
            info,
            read,
            page,
            is_page_empty: true,
            json: Vec::new(),
            last_key: String::new(),
            bytes_in_turn: 0,
            version: 0,
        })
    }

    pub async fn next(&mut self) -> Result<Option<Row<'_>>, CacheError> {
        if self.bytes_in_turn >= BYTES_PER_TURN {
            self.bytes_in_turn = 0;
            yield_now().await;
        }
        while !next_item(&mut *self.page, &mut self.json).await? {
            if !self.next_page().await? {
                return Ok(None);
            }
        }
        self.is_page_empty = false;
        self.bytes_in_turn += self.json.len();

        let row = Row::parse(&self.json, self.info.served.is_namespaced)?;
        if self.last_key >= row.key {
            return Err(CacheError::Unsupported("it does not list objects in the order of their names"));
        }
        self.last_key.clone_from(&row.key);
        Ok(Some(row))
    }

    /// To be called at the end of a page. Returns whether there is another.
    async fn next_page(&mut self) -> Result<bool, CacheError> {
        let header = self.page.header();
        if header.columns.as_ref() != Some(&self.info.columns) {
            return Err(CacheError::TypeChanged("its columns have changed"));
        }

        let meta = header.meta.clone().unwrap_or_default();
        if self.version == 0 {
            self.version = parse_version(&meta.resource_version)?;
        }

        if meta.continue_token.is_empty() {
            return Ok(false);
        }
        if self.is_page_empty {
            return Err(CacheError::Unsupported("it sends empty pages"));
        }
        self.page = request_page(self.reader, &self.read, ListStart::Continue(&meta.continue_token)).await?;
        self.is_page_empty = true;
        Ok(true)
    }
}

async fn request_page(
    reader: &dyn MemberReader,
    read: &ReadRequest,
    start: ListStart<'_>,
) -> Result<Box<dyn ListPage>, CacheError> {
    Ok(reader.list(read, ListRequest { selectors: &Arc::default(), start, limit: PAGE, is_under_way: false }).await?)
}
