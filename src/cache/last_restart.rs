//! The moment from which a pod's cell RESTARTS counts, as in `2 (5m ago)`.

use jiff::Timestamp;
use serde_json::Value;

use crate::api::json_parts::{any_element, field, seek_field};
use crate::api::json_shape::Shape::{self, Each, Fields, Whole};

const READ_FIELDS: Shape = Fields(&[
    ("spec", Fields(&[("initContainers", Each(&Fields(&[("name", Whole), ("restartPolicy", Whole)])))])),
    ("status", Fields(&[("initContainerStatuses", CONTAINER_STATUSES), ("containerStatuses", CONTAINER_STATUSES)])),
]);
const CONTAINER_STATUSES: Shape = Each(&Fields(&[
    ("name", Whole),
    ("started", Whole),
    ("restartCount", Whole),
    ("state", Fields(&[("terminated", Fields(&[("exitCode", Whole)]))])),
    ("lastState", Fields(&[("terminated", Fields(&[("finishedAt", Whole)]))])),
]));

/// While a pod initializes, its cell is about the init containers up to the first that is unfinished. Afterwards it is about
/// the sidecars and the containers. Releases differ on when that is, so the member's `count` has the last word.
pub fn last_restart(json: &[u8], count: u64, is_of_any_container: bool) -> Option<Timestamp> {
    let pod: Value = serde_json::from_slice(&READ_FIELDS.cut(json)?).ok()?;
    let list = |of: &str, key: &str| pod[of][key].as_array().map_or(&[][..], Vec::as_slice);
    let init_containers = list("spec", "initContainers");
    let init = list("status", "initContainerStatuses");
    let containers = list("status", "containerStatuses");
    let is_sidecar = |status: &Value| {
        init_containers.iter().any(|it| it["name"] == status["name"] && it["restartPolicy"] == "Always")
    };

    let is_done = |status: &Value| {
        let terminated = &status["state"]["terminated"];
        terminated.is_object() && terminated["exitCode"].as_i64().unwrap_or(0) == 0
            || is_sidecar(status) && status["started"] == true
    };

    let unfinished = init.iter().position(|status| !is_done(status));
    let initializing: Vec<&Value> = init[..unfinished.map_or(init.len(), |index| index + 1)].iter().collect();
    let sidecars = initializing.iter().copied().filter(|status| is_sidecar(status));
    let running: Vec<&Value> = sidecars.chain(containers).collect();
    let is_initialized = unfinished.is_none() || has_initialized_condition(json);
    let candidates = if is_initialized { [&running, &initializing] } else { [&initializing, &running] };
    let restarts = |statuses: &[&Value]| {
        statuses.iter().filter_map(|status| status["restartCount"].as_u64()).fold(0, u64::saturating_add)
    };

    let counted = candidates.into_iter().find(|statuses| restarts(statuses) == count)?;
    let uncounted = if is_of_any_container { &initializing[..] } else { &[] };
    let statuses = counted.iter().chain(uncounted);
    statuses.filter_map(|status| status["lastState"]["terminated"]["finishedAt"].as_str()?.parse().ok()).max()
}

fn has_initialized_condition(pod: &[u8]) -> bool {
    let conditions = seek_field(pod, "status").and_then(|status| seek_field(status, "conditions"));
    any_element(conditions.unwrap_or_default(), |condition| {
        field(condition, "type") == Some(br#""Initialized""#) && field(condition, "status") == Some(br#""True""#)
    })
}
