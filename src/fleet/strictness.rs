//! What a request gets while a member is missing, decided from `strict` and the kind of client.

use std::time::Duration;

use super::placeholder;
use super::view::FleetView;
use crate::api::client_kind::ClientKind;
use crate::api::error::RequestError;
use crate::api::list_options::ListOptions;
use crate::api::names::CLUSTER_LABEL;
use crate::api::path::ResourcePath;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strictness {
    /// The other members' objects, with a Warning.
    Partial,
    /// The same, and a placeholder for each missing member.
    Placeholders,
    /// An error. A watch that has begun goes on, and a member that refuses the caller is only left out.
    Whole(Remedy),
    /// An error, also for a member that refuses the caller. A watch ends.
    Strict,
}

/// How the caller can ask for a partial answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    KubectlFieldSelector,
    KubectlLabelSelector,
    /// A get takes no selector.
    Parameter(Place),
    ParameterOrFieldSelector(Place),
}

/// Where the request was sent, which decides what helps a program whose requests cannot be changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    FleetView,
    Mirror,
    LocalMode,
}

impl Strictness {
    pub(super) fn of(view: &FleetView, path: &ResourcePath, options: &ListOptions) -> Self {
        let is_get = path.name.is_some();
        if options.is_of_viewer() {
            let has_placeholders = !is_get && placeholder::exists_for(&path.group, &path.resource);
            return if has_placeholders { Self::Placeholders } else { Self::Partial };
        }

        let place = match &view.context.hub {
            None => Place::LocalMode,
            Some(_) if view.is_mirror => Place::Mirror,
            Some(_) => Place::FleetView,
        };
        // `None` is the least, so `true` wins over `false`, and either over no setting.
        match (view.strict.max(options.strict), options.client) {
            (Some(true), _) => Self::Strict,
            (Some(false), _) | (None, ClientKind::KubectlReader) => Self::Partial,
            (None, ClientKind::KubectlActor { takes_field_selector: true }) if !is_get => {
                Self::Whole(Remedy::KubectlFieldSelector)
            }
            (None, ClientKind::KubectlActor { .. }) => Self::Whole(Remedy::KubectlLabelSelector),
            (None, _) if is_get => Self::Whole(Remedy::Parameter(place)),
            (None, _) => Self::Whole(Remedy::ParameterOrFieldSelector(place)),
        }
    }

    /// How old the cached objects may be that stand in for a member that is down.
    pub(super) fn last_known(self, view: &FleetView, options: &ListOptions) -> Result<Option<Duration>, RequestError> {
        let must_be_fresh = view.strict.max(options.strict) == Some(true) || options.is_live;
        let is_actor = matches!(options.client, ClientKind::KubectlActor { .. });

        match options.last_known {
            Some(true) if must_be_fresh => {
                Err(RequestError::malformed("lastKnown=true cannot be combined with strict or live=true"))
            }
            Some(true) if is_actor => {
                Err(RequestError::malformed("lastKnown=true is for reading, not for a command that asserts or acts"))
            }
            Some(true) => Ok(Some(Duration::MAX)),
            None if must_be_fresh || is_actor || options.is_of_viewer() => Ok(None),
            // Only a Warning says that the objects are old.
            None if self == Self::Partial => Ok(view.last_known),
            Some(false) | None => Ok(None),
        }
    }
}

impl Remedy {
    /// The end of the error's message. `missing` are the members that it names.
    pub(super) fn describe(self, missing: &[&str]) -> String {
        let step = match self {
            Self::KubectlFieldSelector => "add --field-selector strict=false".to_owned(),
            Self::KubectlLabelSelector => format!(
                "name objects as NAME@CLUSTER, or add the term '{CLUSTER_LABEL} notin ({})' to -l",
                missing.join(",")
            ),
            Self::Parameter(place) => format!("add the parameter strict=false{}", place.alternative()),
            Self::ParameterOrFieldSelector(place) => {
                format!("add strict=false as a parameter or as a field selector term{}", place.alternative())
            }
        };
        format!("To go on with the other clusters, {step}")
    }
}

impl Place {
    fn alternative(self) -> &'static str {
        match self {
            Self::FleetView => ", or use a named fleet that has `strict: false`",
            Self::Mirror => "",
            Self::LocalMode => ", or start kubefan with --strict=false",
        }
    }
}
