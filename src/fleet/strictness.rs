//! What a request gets while a member is missing, decided from `strict` and the kind of client.

use std::time::Duration;

use super::placeholder;
use crate::api::accept::Form;
use crate::api::client_kind::ClientKind;
use crate::api::error::RequestError;
use crate::api::names::CLUSTER_LABEL;
use crate::api::path::ResourcePath;
use crate::query::list_options::ListOptions;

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
    /// With a member missing, a plain name might be ambiguous whatever `strict` says.
    QualifiedName,
    KubectlFieldSelector,
    /// For a command that takes no field selector.
    KubectlLabelSelector(Place),
    /// A get takes no selector.
    Parameter(Place),
    ParameterOrFieldSelector(Place),
}

#[derive(Clone, Copy)]
pub struct FleetSettings {
    pub strict: Option<bool>,
    pub last_known: Option<Duration>,
    pub place: Place,
}

/// Where the request was sent, which decides what helps a program whose requests cannot be changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    FleetView,
    Mirror,
    LocalMode,
}

impl Strictness {
    pub(super) fn of(fleet: FleetSettings, path: &ResourcePath, options: &ListOptions, form: Form) -> Self {
        if options.is_of_viewer() {
            let has_placeholders = path.name.is_none() && placeholder::exists_for(&path.group, &path.resource);
            return if has_placeholders { Self::Placeholders } else { Self::Partial };
        }

        // `None` is the least, so `true` wins over `false`, and either over no setting.
        match (fleet.strict.max(options.strict), options.client) {
            (Some(true), _) => Self::Strict,
            (Some(false), _) | (None, ClientKind::KubectlReader) => Self::Partial,
            (None, _) => Self::Whole(Remedy::of(fleet.place, path, options, form)),
        }
    }

    /// How old the cached objects may be that stand in for a member that is down.
    pub(super) fn last_known(
        self,
        fleet: FleetSettings,
        options: &ListOptions,
    ) -> Result<Option<Duration>, RequestError> {
        let must_be_fresh = fleet.strict.max(options.strict) == Some(true) || options.is_live;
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
            None if self == Self::Partial => Ok(fleet.last_known),
            Some(false) | None => Ok(None),
        }
    }
}

impl Remedy {
    fn of(place: Place, path: &ResourcePath, options: &ListOptions, form: Form) -> Self {
        let is_get = path.name.is_some();
        let is_by_name = is_get || options.fields.required("metadata.name").is_some();

        match options.client {
            _ if is_by_name && !path.is_shared() && !form.is_table() => Self::QualifiedName,
            ClientKind::KubectlActor { .. } if is_by_name => Self::QualifiedName,
            ClientKind::KubectlActor { takes_field_selector: true } => Self::KubectlFieldSelector,
            ClientKind::KubectlActor { .. } => Self::KubectlLabelSelector(place),
            _ if is_get => Self::Parameter(place),
            _ => Self::ParameterOrFieldSelector(place),
        }
    }

    /// The end of the error's message. `missing` are the members that it names.
    pub(super) fn describe(self, missing: &[&str]) -> String {
        let step = match self {
            Self::QualifiedName => "name the object as NAME@CLUSTER".to_owned(),
            Self::KubectlFieldSelector => "add --field-selector strict=false".to_owned(),
            Self::KubectlLabelSelector(place) => {
                format!("add the term '{CLUSTER_LABEL} notin ({})' to -l{}", missing.join(","), place.alternative())
            }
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
