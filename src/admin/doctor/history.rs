//! Whether the history is being recorded, and whether it has room.

use super::finding::{Finding, count};
use crate::admin::client::ApiClient;
use crate::api::changes::HistoryStatus;
use crate::api::names::{FLEET_OF_ALL, HISTORY, PROXY_PATH};
use crate::api::time::rfc3339_rounded_up;

const SUBJECT: &str = "history";
/// The alert has the same.
const MAX_LAG_SECONDS: u64 = 120;

/// Nothing, if the server has no history or the caller may not read the whole fleet.
pub async fn check(hub: &ApiClient) -> Vec<Finding> {
    let status = hub.get_path(&format!("{PROXY_PATH}/fleets/{FLEET_OF_ALL}/proxy/{HISTORY}")).await;
    status
        .ok()
        .and_then(|status| serde_json::from_value(status).ok())
        .map(|status| findings(&status))
        .unwrap_or_default()
}

fn findings(status: &HistoryStatus) -> Vec<Finding> {
    if let Some(problem) = &status.problem {
        let remedy = "mend the database or free its disk. Live reads go on, and the time until then is a gap";
        return vec![Finding::fault(SUBJECT, problem, remedy)];
    }
    let [bytes, limit] = [status.bytes.unwrap_or(0), status.limit_bytes].map(|bytes| bytes.div_ceil(1 << 20));
    let size = format!("{bytes} of {limit} MiB");
    let mut findings = vec![match status.types.iter().filter_map(|it| it.since).min() {
        Some(start) => {
            let types = count(status.types.len(), "type");
            Finding::ok(
                SUBJECT,
                format!("{types} since {}, {size}, {} s behind", rfc3339_rounded_up(start), status.lag_seconds),
            )
        }
        None => Finding::warning(SUBJECT, "nothing is on record", "see what is said of the cache above"),
    }];

    if status.lag_seconds > MAX_LAG_SECONDS {
        let remedy = "give the database a faster disk, or record fewer types";
        findings.push(Finding::warning(SUBJECT, format!("the recorder is {} s behind", status.lag_seconds), remedy));
    }
    // Retention keeps it at the limit, unless the present objects alone take more.
    if status.bytes.is_some_and(|bytes| bytes > status.limit_bytes) {
        let remedy = "repeat `kubefan install` with a larger --history-size, or record fewer types";
        findings.push(Finding::warning(SUBJECT, format!("it takes {size} with no more than its last minute"), remedy));
    }
    if status.gaps > 0 {
        let state = format!("{} closed since this replica started", count(status.gaps as usize, "gap"));
        findings.push(Finding::ok(SUBJECT, format!("{state}; `kubefan changes -A` names them")));
    }
    findings
}
