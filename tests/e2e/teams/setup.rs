//! A hub with two named fleets, on which a test may grant.

use serde_json::json;
use xtask::{Client, Record, Server, eventually, eventually_eq};

use crate::configuration::setup::{PODS, fleet};
use crate::exclusive::{ExclusiveHub, exclusive_hub};

pub const PROXY: &str = "/apis/proxy.kubefan.io/v1alpha1";
pub const GRANTED: &str =
    "get clusterroles,clusterrolebindings,rolebindings -A -o name -l app.kubernetes.io/component=grant";

/// East and west are in the strict fleet `prod`, and north is in `dev`. The hub's `view` and `edit` have their usual rules.
pub struct Company {
    pub server: Server,
    pub hub: ExclusiveHub,
}

impl Company {
    pub fn new() -> Company {
        Company::serving("--shorten-intervals 4")
    }

    pub fn serving(flags: &str) -> Company {
        let hub = exclusive_hub();
        let aggregation = hub.run_controllers("clusterrole-aggregation");
        let server = hub.install_and_serve(flags);
        for (member, environment) in fleet().members().into_iter().zip(["prod", "dev", "prod"]) {
            let record = Record::new(member.name(), member).label("env", environment);
            server.write(&record.annotation("kubefan.io/with-secrets", "true"));
            server.wait_until_ready(member.name());
        }
        let data = json!({"prod": "{selector: env=prod, strict: true}", "dev": "selector: env=dev"});
        hub.create(
            "/api/v1/namespaces/kubefan-system/configmaps",
            &json!({"metadata": {"name": "kubefan-fleets"}, "data": data}),
        );
        eventually_eq(|| hub.get(&format!("{PROXY}/fleets")).names(), ["all", "dev", "prod"]);
        for role in ["view", "edit"] {
            eventually("the aggregated rules", || {
                hub.get(&format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}")).text().contains("pods/log")
            });
        }
        drop(aggregation);
        Company { server, hub }
    }

    /// Adds the `impersonate` member `real` to that fleet.
    pub fn add_impersonated(&self, environment: &str) {
        let record = Record::new("real", self.hub.real()).label("env", environment);
        self.server.write(&record.annotation("kubefan.io/access", "impersonate"));
        self.server.wait_until_ready("real");
    }

    /// A user of the group `shop-team`.
    pub fn teammate(&self, name: &str) -> Client {
        self.hub.with_certificate(self.hub.authority().client(name, Some("shop-team")))
    }
}

impl Drop for Company {
    fn drop(&mut self) {
        _ = self.hub.kubectl("delete configmap -n kubefan-system kubefan-fleets");
        _ = self.hub.kubectl(&GRANTED.replace("get", "delete"));
    }
}

/// The pods that the user reads in the namespace `trust` of `prod`, or the status of the refusal.
pub fn pods(user: &Client) -> Result<Vec<String>, u16> {
    let reply = user.named_fleet("prod").get(PODS);
    if reply.status == 200 { Ok(reply.names()) } else { Err(reply.status) }
}
