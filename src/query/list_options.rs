//! The options of a list or a watch.

use std::sync::Arc;
use std::time::Duration;

use super::{AT, FieldQuery, ParsedSelector, parse};
use crate::api::client_kind::ClientKind;
use crate::api::discovery::catalog::Catalog;
use crate::api::error::RequestError;
use crate::api::field_selector::FieldSelector;
use crate::api::label_selector::LabelSelector;
use crate::api::outcome::{BY_CLUSTER, OUTCOME};
use crate::api::path::ResourcePath;
use crate::api::query::Query;

#[derive(Clone, Debug, Default)]
pub struct ListOptions {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    pub query: Arc<FieldQuery>,
    /// Whether an object that is got by a plain name is answered under its qualified one.
    pub qualify_name: bool,
    /// The whole field selector, as the caller wrote it.
    pub field_selector_text: String,
    pub limit: Option<usize>,
    pub continue_token: Option<String>,
    /// `0` is read as no version: both accept the newest state.
    pub version: Option<String>,
    pub exact: bool,
    pub bookmarks: bool,
    pub send_initial_events: Option<bool>,
    pub timeout: Option<Duration>,
    /// A past moment, as the caller wrote it.
    pub at: Option<String>,
    /// The members must answer, and not the cache.
    pub is_live: bool,
    /// Whether cached objects may stand in for a member that is down. With `None` the fleet's setting decides.
    pub last_known: Option<bool>,
    /// Whether a partial answer is refused. With `None` the fleet's setting decides, or else the kind of client.
    pub strict: Option<bool>,
    /// Whether an object stands for each missing member. With `None` the kind of client decides.
    pub placeholders: Option<bool>,
    /// The answer is to say what each member contributed.
    pub with_outcome: bool,
    /// Copies of one name are not merged, and a watch lists one member again where it would otherwise end with a 410.
    pub by_cluster: bool,
    pub client: ClientKind,
}

impl ListOptions {
    /// With a field selector as kube-apiserver takes it.
    pub fn parse(path: &ResourcePath, query: &Query, watch: bool) -> Result<Self, RequestError> {
        let fields = FieldSelector::parse(query.get("fieldSelector").unwrap_or_default())?;
        Self::with_selector(path, query, watch, ParsedSelector { fields, ..ParsedSelector::default() })
    }

    pub fn parse_for_get(query: &Query) -> Self {
        Self {
            at: query.get(AT).map(str::to_owned),
            is_live: query.flag("live") == Some(true),
            last_known: query.flag("lastKnown"),
            strict: query.flag("strict"),
            placeholders: query.flag("placeholders"),
            with_outcome: query.flag(OUTCOME) == Some(true),
            ..Self::default()
        }
    }

    /// With a field selector that may be a query. `catalogs` gives the types that it may name.
    pub fn parse_for_fleet(
        path: &ResourcePath,
        query: &Query,
        watch: bool,
        catalogs: impl Fn() -> Vec<Arc<Catalog>>,
    ) -> Result<Self, RequestError> {
        let mut selector = parse(query.get("fieldSelector").unwrap_or_default(), path, watch)?;
        selector.query.resolve_types(catalogs)?;
        if selector.query.is_aggregate() && !selector.query.is_sorted_list() && query.get("continue").is_some() {
            return Err(RequestError::malformed(
                "top, countBy and sum answer in one page, so they take no continue token",
            ));
        }
        Self::with_selector(path, query, watch, selector)
    }

    fn with_selector(
        path: &ResourcePath,
        query: &Query,
        watch: bool,
        selector: ParsedSelector,
    ) -> Result<Self, RequestError> {
        let mut labels = LabelSelector::parse(query.get("labelSelector").unwrap_or_default())?;
        let mut fields = selector.fields;
        labels.0.extend(selector.labels);
        if let Some(name) = &path.name {
            fields.require("metadata.name", name);
        }

        let matching = query.get("resourceVersionMatch");
        let of_parameters = Self::parse_for_get(query);
        let options = Self {
            at: selector.at.or(of_parameters.at.clone()),
            is_live: of_parameters.is_live || selector.is_live == Some(true),
            last_known: selector.last_known.or(of_parameters.last_known),
            strict: selector.strict.max(of_parameters.strict),
            labels,
            fields,
            query: Arc::new(selector.query),
            qualify_name: false,
            by_cluster: query.flag(BY_CLUSTER) == Some(true),
            field_selector_text: query.get("fieldSelector").unwrap_or_default().to_owned(),
            limit: query.number("limit")?.filter(|limit| *limit > 0).map(|limit| limit.min(u32::MAX.into()) as usize),
            continue_token: query.get("continue").map(str::to_owned),
            version: query.get("resourceVersion").filter(|version| *version != "0").map(str::to_owned),
            exact: matching == Some("Exact"),
            bookmarks: query.flag("allowWatchBookmarks") == Some(true),
            send_initial_events: query.flag("sendInitialEvents"),
            timeout: query
                .number("timeoutSeconds")?
                .filter(|seconds| *seconds > 0)
                .map(|seconds| Duration::from_secs(seconds.min(u32::MAX.into()))),
            ..of_parameters
        };

        let streams = options.send_initial_events.is_some();
        let problem = match matching {
            _ if options.by_cluster && (!options.with_outcome || options.placeholders == Some(true)) => {
                "byCluster needs outcome=true, and cannot be combined with placeholders"
            }
            _ if streams && !watch => "sendInitialEvents is for watches only",
            Some("NotOlderThan") if streams => return Ok(options),
            _ if streams => "sendInitialEvents needs resourceVersionMatch=NotOlderThan",
            Some(_) if watch => "a watch takes resourceVersionMatch only with sendInitialEvents",
            Some(_) if options.continue_token.is_some() => "resourceVersionMatch cannot be combined with continue",
            Some("Exact") if options.version.is_none() => "resourceVersionMatch=Exact needs a resourceVersion",
            None if options.continue_token.is_some() && options.version.is_some() && !watch => {
                return Err(RequestError::malformed("resourceVersion cannot be combined with continue"));
            }
            None | Some("Exact" | "NotOlderThan") => return Ok(options),
            Some(_) => "resourceVersionMatch must be Exact or NotOlderThan",
        };
        Err(RequestError::Invalid(problem))
    }

    /// Whether an outage is to be shown by placeholders. No count includes them.
    ///
    /// A fleet's `strict` has no say. It is for the fleet's programs, and must neither hide an outage from a viewer nor
    /// empty its screen.
    pub fn is_of_viewer(&self) -> bool {
        let by_default = matches!(self.client, ClientKind::Viewer { .. }) && self.strict.is_none() && !self.by_cluster;
        self.placeholders.unwrap_or(by_default) && self.strict != Some(true) && !self.query.is_count()
    }

    /// Whether a watch begins by sending every object that exists.
    pub fn has_initial_events(&self) -> bool {
        self.send_initial_events.unwrap_or(self.version.is_none())
    }
}
