//! What a join is asked to do.

use std::path::PathBuf;

use http::Uri;

use crate::admin::hub::HubContext;
use crate::admin::membership::label::LabelEdit;
use crate::admin::membership::rbac::Access;

/// Each is the flag of that name. One that is `None` keeps what an earlier join has set.
pub struct JoinOptions {
    pub name: String,
    pub member_kubeconfig: Option<PathBuf>,
    pub member_context: Option<String>,
    pub member_namespace: Option<String>,
    pub labels: Vec<LabelEdit>,
    pub access: Option<Access>,
    pub with_secrets: Option<bool>,
    pub all_types: Option<bool>,
    pub rotate: bool,
    pub agent: bool,
    pub image: Option<String>,
    pub hub_server: Option<Uri>,
    pub print: bool,
    pub install_namespace: Option<String>,
    pub hub: HubContext,
}
