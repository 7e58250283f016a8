//! Asks a member, as kubefan itself, how it serves a type and which version it has reached.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::cells::CellRule;
use super::continue_token::MemberToken;
use super::error::{CacheError, parse_version};
use super::object::Row;
use super::summary::SummaryPaths;
use super::type_info::{CrdRevision, ServedType, TypeInfo};
use crate::api::accept::Form;
use crate::api::path::ResourcePath;
use crate::api::table::{Columns, IncludeObject};
use crate::members::MemberError;
use crate::members::reader::{ListHeader, ListRequest, ListStart, MemberReader, ReadRequest, next_item};
use crate::memory::MemoryBudget;
use crate::query::HealthCheck;

/// No caller waits for these requests.
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Described {
    pub info: TypeInfo,
    pub progress: Progress,
}

/// What a list of one object shows of all.
pub struct Progress {
    pub version: u64,
    pub count: Option<usize>,
    pub columns: Columns,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Crd {
    metadata: CrdRevision,
    spec: CrdSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CrdSpec {
    versions: Vec<CrdVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CrdVersion {
    name: String,
    additional_printer_columns: Vec<PrinterColumn>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PrinterColumn {
    json_path: String,
}

/// For a Table with whole objects, which brings the cells and the objects together.
pub fn own_request(path: &ResourcePath) -> ReadRequest {
    ReadRequest {
        user: Arc::default(),
        path: path.clone(),
        form: Form::Table("v1"),
        include_object: IncludeObject::Object,
        timeout: TIMEOUT,
        // Few loads run at once, so what they hold is part of the server's idle size.
        memory: MemoryBudget::new(usize::MAX).open_account("", CancellationToken::new()),
        warnings: Arc::default(),
        freshness: Default::default(),
        sources: Arc::default(),
    }
}

pub async fn describe(
    reader: &dyn MemberReader,
    served: ServedType,
    health: HealthCheck,
) -> Result<Described, CacheError> {
    let path = &served.path;
    let progress = progress(reader, &served).await?;
    let read = ReadRequest { form: Form::Object, ..own_request(path) };
    let (header, _) = list_one(reader, &read).await?;
    let crd = crd(reader, path).await?;
    let cell_rules = match &crd {
        None => CellRule::of_built_in(path, &progress.columns, &served.server_version),
        Some(crd) => crd.spec.versions.iter().find(|version| version.name == path.version).and_then(|version| {
            let paths: Vec<String> = version.additional_printer_columns.iter().map(|it| it.json_path.clone()).collect();
            CellRule::of_custom_resource(&paths, &progress.columns)
        }),
    };

    let info = TypeInfo {
        list_kind: header.kind,
        columns: progress.columns.clone(),
        cell_rules,
        summary: SummaryPaths::of(path),
        crd: crd.map(|crd| crd.metadata),
        warnings: read.warnings.sorted(),
        served,
        health,
    };
    Ok(Described { info, progress })
}

pub async fn has_same_crd(reader: &dyn MemberReader, info: &TypeInfo) -> Result<bool, MemberError> {
    Ok(crd(reader, &info.served.path).await?.map(|crd| crd.metadata) == info.crd)
}

pub async fn progress(reader: &dyn MemberReader, served: &ServedType) -> Result<Progress, CacheError> {
    let (header, first) = list_one(reader, &own_request(&served.path)).await?;
    let columns =
        header.columns.filter(|columns| header.kind.as_deref() == Some("Table") && columns.check_count().is_ok());
    let columns = columns.ok_or(CacheError::Unsupported("it has no usable Table of the type"))?;
    let meta = header.meta.unwrap_or_default();
    let version = parse_version(&meta.resource_version)?;
    let first = first.map(|json| Row::parse(&json, served.is_namespaced).map(|row| row.key)).transpose()?;
    if meta.continue_token.is_empty() {
        return Ok(Progress { version, count: Some(usize::from(first.is_some())), columns });
    }

    if first
        .map(|key| MemberToken::after(&key, version))
        .is_none_or(|own| MemberToken::decode(&meta.continue_token) != Some(own))
    {
        return Err(CacheError::Unsupported("its continue tokens are not those of kube-apiserver"));
    }
    Ok(Progress { version, count: meta.remaining_item_count.map(|count| count as usize + 1), columns })
}

async fn list_one(reader: &dyn MemberReader, read: &ReadRequest) -> Result<(ListHeader, Option<Vec<u8>>), CacheError> {
    let list = ListRequest { selectors: &Arc::default(), start: ListStart::Newest, limit: 1, is_under_way: false };
    let mut page = reader.list(read, list).await?;
    let mut first = Vec::new();
    let has_item = next_item(&mut *page, &mut first).await?;
    if page.has_item().await? {
        return Err(CacheError::Unsupported("it does not list the type in pages"));
    }
    Ok((page.header().clone(), has_item.then_some(first)))
}

/// `None` if there is none, or if kubefan may not read it.
async fn crd(reader: &dyn MemberReader, of: &ResourcePath) -> Result<Option<Crd>, MemberError> {
    if !of.group.contains('.') {
        return Ok(None);
    }
    let path = ResourcePath {
        group: "apiextensions.k8s.io".to_owned(),
        version: "v1".to_owned(),
        resource: "customresourcedefinitions".to_owned(),
        name: Some(of.type_name()),
        ..ResourcePath::default()
    };

    match reader.get(&ReadRequest { form: Form::Object, ..own_request(&path) }).await {
        Ok(json) => Ok(serde_json::from_slice(&json.await?).ok()),
        Err(error) if error.is_transient() => Err(error),
        Err(_) => Ok(None),
    }
}
