//! Checks that kubefan's APIServices are registered and available.

use http::StatusCode;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;

use super::finding::{Finding, Report};
use crate::admin::client::ApiClient;
use crate::admin::install::registration::{availability, namespace_of_service};
use crate::api::names;

/// Returns the APIServices that could be read.
pub async fn check(hub: &ApiClient, report: &mut Report) -> Vec<APIService> {
    let mut found = Vec::new();
    for name in names::API_SERVICES {
        let subject = format!("APIService {name}");
        match hub.find(name).await {
            Ok(Some(api_service)) => {
                report.add(check_availability(&subject, &api_service));
                found.push(api_service);
            }
            Ok(None) => report.add(Finding::fault(
                &subject,
                "not registered",
                "run `kubefan install`; if you have, the server is not running or the hub cannot reach it, and its log says which",
            )),
            Err(error) if error.is(StatusCode::FORBIDDEN) => report.add(Finding::warning(
                &subject,
                "not checked, since you may not read it",
                "run doctor as an administrator of the hub",
            )),
            Err(error) => report.add(Finding::fault(&subject, error, "check the hub's own health")),
        }
    }
    found
}

fn check_availability(subject: &str, api_service: &APIService) -> Finding {
    let available = availability(api_service);
    if available.status == "True" {
        return Finding::ok(subject, "available");
    }

    let namespace = namespace_of_service(api_service);
    let reason = available.reason.as_deref().unwrap_or("NotProbedYet");
    let remedy = match reason {
        "ServiceNotFound" | "ServicePortError" => "run `kubefan install` again".to_owned(),
        "EndpointsNotFound" | "MissingEndpoints" => {
            format!("no pod is ready; `kubectl describe pods -n {namespace}` says why")
        }
        _ => "check that `kubefan serve` runs, and that no firewall keeps the hub's kube-apiserver from it; `kubefan \
              install` takes --port and --host-network"
            .to_owned(),
    };

    Finding::fault(
        subject,
        format!(
            "not available, so the hub cannot finish deleting namespaces ({reason}: {})",
            available.message.as_deref().unwrap_or_default()
        ),
        format!("{remedy}; `kubefan uninstall` frees the hub at once"),
    )
}
