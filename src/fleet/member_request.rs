//! A request as each member gets it, and how the members' objects are to be rewritten.

use std::ops::Deref;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::route::Route;
use super::splice::RewriteOptions;
use crate::api::accept::Form;
use crate::api::item_form::ItemForm;
use crate::api::names::MIRROR_API_VERSION;
use crate::api::path::ResourcePath;
use crate::api::table::{CellMapping, Columns, IncludeObject};
use crate::api::time::Elapsed;
use crate::members::Member;
use crate::members::reader::ReadRequest;
use crate::memory::Charge;
use crate::query::{FieldQuery, HealthCheck};

#[derive(Clone)]
pub struct MemberRequest {
    pub inner: ReadRequest,
    pub api_version: String,
    pub kind: String,
    pub is_mirror: bool,
    /// A viewer asks for more than one name, so its watch has a `Viewer`.
    pub is_viewers_list: bool,
    pub by_cluster: bool,
    pub query: Arc<FieldQuery>,
    /// With `select`, the columns that take the place of the members' own.
    pub selected_columns: Option<Columns>,
    pub health: HealthCheck,
    pub _query_memory: Arc<Charge>,
    /// Bounds how many members a filtered watch lists at once to learn which objects match.
    pub filter_lists: Arc<Semaphore>,
}

impl Deref for MemberRequest {
    type Target = ReadRequest;

    fn deref(&self) -> &ReadRequest {
        &self.inner
    }
}

impl MemberRequest {
    pub fn with_form(&self, form: Form) -> Self {
        Self { inner: ReadRequest { form, ..self.inner.clone() }, ..self.clone() }
    }

    pub fn item_form(&self) -> ItemForm {
        ItemForm::of(self.form, self.include_object)
    }

    pub fn with_item_form(&self, item_form: ItemForm) -> Self {
        let form = item_form.to_request(self.form.meta_version());
        let include_object = item_form.object;
        Self { inner: ReadRequest { form, include_object, ..self.inner.clone() }, ..self.clone() }
    }

    /// Metadata alone is asked for as it is.
    pub fn selects(&self) -> bool {
        !self.query.select.is_empty() && !matches!(self.form, Form::Metadata(_))
    }

    pub fn is_shared(&self) -> bool {
        self.path.is_shared()
    }

    /// Whether the answer has one row for each name, however many members have it.
    pub fn is_merged(&self, route: &Route) -> bool {
        self.is_shared() && !route.names_one_member && !self.by_cluster
    }

    /// Copies are merged by their metadata, so members are asked for it even if the caller wants only cells.
    pub fn needs_more_than_cells(&self) -> bool {
        self.is_shared() && self.item_form().object == IncludeObject::None
    }

    /// The kind and apiVersion of one object, or of a Table, in the answer.
    pub fn type_meta(&self) -> (&str, &str) {
        match self.form {
            Form::Object => (&self.kind, if self.is_mirror { MIRROR_API_VERSION } else { &self.api_version }),
            Form::Table(version) => ("Table", meta_api_version(version)),
            Form::Metadata(version) => ("PartialObjectMetadata", meta_api_version(version)),
        }
    }

    pub fn rewrite_options(&self, route: &Route, is_plain: bool) -> RewriteOptions<'_> {
        let is_scale = self.path.subresource.as_deref() == Some("scale");
        let is_table = self.form.is_table();
        RewriteOptions {
            group: if is_scale { "autoscaling" } else { &self.path.group },
            version: &self.path.version,
            resource: if is_scale { "scale" } else { &self.path.resource },
            is_shared: self.is_shared(),
            is_merged: self.is_merged(route),
            qualify_name: if self.is_shared() { route.name_was_qualified } else { !is_plain },
            qualify_namespace: route.namespace_was_qualified,
            type_meta: (self.is_mirror && self.form == Form::Object).then(|| self.type_meta()),
            mirrored_from: self.is_mirror.then_some(&self.api_version),
            replace_version: false,
            is_partial: self.form != Form::Object && !(is_table && self.include_object == IncludeObject::Object),
            is_selected: self.selects(),
            is_table,
            drop_row_objects: self.needs_more_than_cells(),
        }
    }

    /// How a member's rows go under the united columns.
    pub fn cell_mapping(&self, united: &Columns, of_member: &Columns, cluster: &str) -> CellMapping {
        let last_seen = self.freshness.last_known.and_then(|_| self.sources.last_seen(cluster));
        let remark = last_seen.map(|last_seen| format!(" ({} ago)", Elapsed::between(last_seen, Timestamp::now())));
        let of_member = self.selected_columns.as_ref().unwrap_or(of_member);
        CellMapping { cluster_remark: remark.unwrap_or_default(), ..united.mapping_from(of_member) }
    }

    pub fn is_served_by(&self, member: &Member) -> bool {
        let ResourcePath { group, version, resource, .. } = &self.path;
        member.health().catalog.as_ref().is_some_and(|catalog| catalog.resource(group, version, resource).is_some())
    }
}

fn meta_api_version(version: &str) -> &'static str {
    if version == "v1" { "meta.k8s.io/v1" } else { "meta.k8s.io/v1beta1" }
}
